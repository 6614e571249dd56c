target_sources(foxgrid_core PRIVATE
  colouring.cpp
  dissection.cpp
  matching.cpp
  metis.cpp
  orderings.cpp
  whole_graph.cpp)
