target_sources(foxgrid PRIVATE
  aggregation.cpp
  multigrid.cpp
  prolongator.cpp
  scalar_smoothing.cpp)
