target_sources(foxgrid PRIVATE
  blocks.cpp
  inspect.cpp
  pattern.cpp
  png.cpp)
