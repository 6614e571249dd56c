target_sources(foxgrid PRIVATE
  checkpoint.cpp
  driver.cpp
  findings.cpp
  host_vectors.cpp
  judge.cpp
  matrix_free.cpp
  nodes.cpp
  preconditioning.cpp
  root_factor.cpp
  solve.cpp
  spectrum.cpp
  state.cpp
  supports.cpp
  sweeps.cpp
  system.cpp)
