target_sources(foxgrid PRIVATE
  array_files.cpp
  assembler.cpp
  context.cpp
  dense_matrix.cpp
  gemm.cpp
  input.cpp
  job_files.cpp
  matrix_files.cpp
  output.cpp
  primitives.cpp
  solver.cpp
  sparse_matrix.cpp)
