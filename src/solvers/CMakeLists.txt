target_sources(foxgrid PRIVATE
  driver.cpp
  host_vectors.cpp
  judge.cpp
  solve.cpp
  state.cpp
  system.cpp)
