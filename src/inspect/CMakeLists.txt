target_sources(foxgrid PRIVATE
  inspect.cpp
  pattern.cpp
  png.cpp)
