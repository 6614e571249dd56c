target_sources(foxgrid PRIVATE
  cells.cpp
  dialect.cpp
  length_guard.cpp
  market_header.cpp
  market_lines.cpp
  market_reader.cpp
  number_piece.cpp
  number_text.cpp
  plain_layouts.cpp
  plain_sources.cpp
  triplets.cpp)
