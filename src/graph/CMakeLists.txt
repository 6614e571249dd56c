target_sources(foxgrid_core PRIVATE
  colouring.cpp
  orderings.cpp)
