# The plug-in is built if there is a PETSc that suits it. One that does not must not stop the build.
list(PREPEND CMAKE_PREFIX_PATH $ENV{PETSC_DIR}/$ENV{PETSC_ARCH})
pkg_search_module(PLUGIN_PETSC QUIET IMPORTED_TARGET GLOBAL PETSc>=3.18 petsc>=3.18)
if(NOT PLUGIN_PETSC_FOUND)
  return()
endif()

include(CheckCSourceCompiles)
set(CMAKE_REQUIRED_LIBRARIES PkgConfig::PLUGIN_PETSC MPI::MPI_C)
set(CMAKE_REQUIRED_QUIET ON)
check_c_source_compiles([[
  #include <petscsys.h>
  #if defined(PETSC_USE_COMPLEX) || !defined(PETSC_USE_REAL_DOUBLE)
  #error
  #endif
  int main(void) { return 0; }]] FOXGRID_PETSC_SUITS)
if(NOT FOXGRID_PETSC_SUITS)
  message(NOTICE "foxgrid is built without its PETSc plug-in, as the PETSc in "
    "${PLUGIN_PETSC_PREFIX} has another MPI, or scalars that are not real doubles.")
  return()
endif()

foxgrid_add_library(foxgrid_petsc MODULE
  ksp.cpp
  matrix_copy.cpp
  pc.cpp
  registration.cpp
  settings.cpp
  system.cpp)
foxgrid_hide_symbols(foxgrid_petsc)
target_include_directories(foxgrid_petsc PRIVATE ${PROJECT_SOURCE_DIR}/src ${PROJECT_SOURCE_DIR})
target_link_libraries(foxgrid_petsc PRIVATE foxgrid_shared PkgConfig::PLUGIN_PETSC)
target_compile_options(foxgrid_petsc PRIVATE -O1)  # the work is done in the libraries
# PetscFinalize closes its plug-ins, while OpenMP's threads still wait in that library's code.
target_link_options(foxgrid_petsc PRIVATE LINKER:-z,nodelete)
set_target_properties(foxgrid_petsc PROPERTIES
  UNITY_BUILD ON
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib
  INSTALL_RPATH $ORIGIN
  INSTALL_RPATH_USE_LINK_PATH ON)
if(FOXGRID_INSTALL)
  install(TARGETS foxgrid_petsc LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR})
endif()
