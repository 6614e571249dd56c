target_sources(foxgrid PRIVATE
  market_header.cpp
  market_lines.cpp
  market_reader.cpp)
