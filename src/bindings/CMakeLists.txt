target_sources(foxgrid PRIVATE
  c/c_assembler.cpp
  c/c_context.cpp
  c/c_matrix.cpp
  c/c_solver.cpp
  c/option_text.cpp)

add_subdirectory(scalapack)

# A sanitized library cannot be loaded into a program that is not.
if(FOXGRID_PETSC AND NOT FOXGRID_SANITIZE)
  add_subdirectory(petsc)
endif()
if((FOXGRID_PYTHON OR FOXGRID_TESTS OR FOXGRID_BENCHMARKS) AND NOT FOXGRID_SANITIZE)
  add_subdirectory(python)
endif()
