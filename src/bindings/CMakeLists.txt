target_sources(foxgrid PRIVATE
  c/c_assembler.cpp
  c/c_context.cpp
  c/c_matrix.cpp
  c/c_solver.cpp
  c/option_text.cpp)

add_subdirectory(scalapack)
