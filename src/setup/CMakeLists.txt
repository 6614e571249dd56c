target_sources(foxgrid_core PRIVATE
  caller_vectors.cpp
  checkpoint.cpp
  choice.cpp
  dense_system.cpp
  factor_choice.cpp
  matrix_free.cpp
  matrix_properties.cpp
  names.cpp
  nodes.cpp
  options.cpp
  reordering.cpp
  reuse_policy.cpp
  scaling.cpp
  solve.cpp
  sparse_system.cpp
  supports.cpp
  system.cpp)
