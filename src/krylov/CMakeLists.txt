target_sources(foxgrid_core PRIVATE
  convergence_test.cpp
  driver.cpp
  lanczos.cpp
  methods.cpp
  spectrum.cpp
  state.cpp
  workspace.cpp)
