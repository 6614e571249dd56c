// The data lines of a Matrix Market file.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "io/formats/matrix_market/market_header.hpp"
#include "io/stream/text_rounds.hpp"

namespace foxgrid::detail {

struct MarketLines {
  std::vector<Entry> entries;       // an array's have no row and column yet
  std::vector<std::int64_t> lines;  // one for each entry
};

// Appends a piece's entries. At a bad line it throws, and keeps those before it.
void parse_market_lines(const TextPiece& piece, const MarketHeader& header, const std::string& name,
                        MarketLines& to);

}  // namespace foxgrid::detail
