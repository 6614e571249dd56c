target_sources(foxgrid_core PRIVATE
  amg/aggregation.cpp
  amg/coarsest.cpp
  amg/hierarchy.cpp
  amg/multigrid.cpp
  amg/prolongator.cpp
  amg/scalar_smoothing.cpp
  direct/dense_cholesky.cpp
  sweeps.cpp)
