# foxgrid::fortran, for a project that has enabled Fortran. A module file suits one compiler alone,
# so the project compiles the module's source itself.
if(CMAKE_Fortran_COMPILER_LOADED AND NOT TARGET foxgrid::fortran)
  find_package(MPI QUIET COMPONENTS Fortran)
endif()
if(TARGET MPI::MPI_Fortran AND NOT TARGET foxgrid::fortran)
  add_library(foxgrid_fortran STATIC EXCLUDE_FROM_ALL ${FOXGRID_FORTRAN_SOURCE})
  add_library(foxgrid::fortran ALIAS foxgrid_fortran)
  set_target_properties(foxgrid_fortran PROPERTIES
    POSITION_INDEPENDENT_CODE ON
    Fortran_MODULE_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/foxgrid_modules)
  target_include_directories(foxgrid_fortran INTERFACE ${CMAKE_CURRENT_BINARY_DIR}/foxgrid_modules)
  target_link_libraries(foxgrid_fortran INTERFACE $<LINK_ONLY:foxgrid::foxgrid> MPI::MPI_Fortran)
endif()
