# Objects of their own, so that the tests can also link them with the stand-in GPU.
foxgrid_add_library(foxgrid_pgemm OBJECT arguments.cpp grid_state.cpp pgemm.cpp)
target_link_libraries(foxgrid_pgemm PUBLIC foxgrid_multiply)

# The BLACS are left undefined, and are found in the program. They are bound lazily, so that a
# launcher or a script that inherits LD_PRELOAD still starts.
foxgrid_add_library(foxgrid_scalapack SHARED)
add_library(foxgrid::scalapack ALIAS foxgrid_scalapack)
target_link_libraries(foxgrid_scalapack PRIVATE foxgrid_pgemm foxgrid_multiply)
target_link_options(foxgrid_scalapack PRIVATE
  LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map LINKER:-z,lazy)
# A program may reach p?gemm only through ScaLAPACK's other routines.
target_link_options(foxgrid_scalapack INTERFACE LINKER:--no-as-needed)
set_target_properties(foxgrid_scalapack PROPERTIES
  EXPORT_NAME scalapack
  VERSION ${PROJECT_VERSION}
  SOVERSION ${PROJECT_VERSION_MAJOR}
  LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/exports.map
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
