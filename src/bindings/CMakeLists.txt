target_sources(foxgrid PRIVATE
  c_context.cpp
  c_matrix.cpp
  c_solver.cpp
  option_text.cpp)
