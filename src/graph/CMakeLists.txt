target_sources(foxgrid_core PRIVATE
  bisection.cpp
  cell_order.cpp
  colouring.cpp
  dissection.cpp
  matching.cpp
  metis.cpp
  orderings.cpp
  strip_order.cpp
  whole_graph.cpp)
