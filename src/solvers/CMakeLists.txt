target_sources(foxgrid PRIVATE
  driver.cpp
  host_vectors.cpp
  judge.cpp
  root_factor.cpp
  solve.cpp
  state.cpp
  system.cpp)
