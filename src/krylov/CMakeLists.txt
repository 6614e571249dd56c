target_sources(foxgrid_core PRIVATE
  convergence_test.cpp
  driver.cpp
  evidence.cpp
  lanczos.cpp
  methods.cpp
  reviewer.cpp
  spectrum.cpp
  state.cpp
  verdict.cpp
  workspace.cpp)
