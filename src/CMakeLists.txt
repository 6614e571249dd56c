foxgrid_add_library(foxgrid STATIC)
target_include_directories(foxgrid PUBLIC ${CMAKE_CURRENT_SOURCE_DIR} ${PROJECT_SOURCE_DIR})
target_compile_definitions(foxgrid PRIVATE FOXGRID_VERSION="${PROJECT_VERSION}")
target_link_libraries(foxgrid
  PUBLIC MPI::MPI_CXX
  PRIVATE foxgrid_mpi HDF5::HDF5 ZLIB::ZLIB LibArchive::LibArchive FastFloat::fast_float)

add_subdirectory(amg)
add_subdirectory(api)
add_subdirectory(bindings)
add_subdirectory(cli)
add_subdirectory(dense)
add_subdirectory(inspect)
add_subdirectory(io)
add_subdirectory(primitives)
add_subdirectory(scalapack)
add_subdirectory(solvers)
add_subdirectory(sparse)
