# The algorithms, which know no file format.
foxgrid_add_library(foxgrid_core STATIC)
target_include_directories(foxgrid_core PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_compile_definitions(foxgrid_core PRIVATE FOXGRID_VERSION="${PROJECT_VERSION}")
target_link_libraries(foxgrid_core PUBLIC foxgrid_mpi PRIVATE foxgrid_metis)
add_subdirectory(primitives)
add_subdirectory(dense)
add_subdirectory(sparse)
add_subdirectory(graph)
add_subdirectory(krylov)
add_subdirectory(precond)
add_subdirectory(setup)

add_subdirectory(io)

# The public classes and the C API.
foxgrid_add_library(foxgrid STATIC)
target_include_directories(foxgrid PUBLIC ${CMAKE_CURRENT_SOURCE_DIR} ${PROJECT_SOURCE_DIR})
target_link_libraries(foxgrid PUBLIC MPI::MPI_CXX PRIVATE foxgrid_io foxgrid_core)
add_subdirectory(api)
add_subdirectory(bindings)

if(FOXGRID_HAVE_COMMAND)
  add_subdirectory(cli)
endif()
