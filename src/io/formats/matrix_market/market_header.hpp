// The banner, comments and size line of a Matrix Market file.
#pragma once

#include <cstdint>
#include <string>

#include "io/matrices/entry_source.hpp"
#include "io/stream/text_stream.hpp"

namespace foxgrid::detail {

struct MarketHeader {
  Shape shape;
  bool pattern = false;
  Symmetry symmetry = Symmetry::general;
  std::int64_t entries = 0;  // lines of data
  std::int64_t lines = 0;    // of the header
};

// Whether a text has a banner, even a damaged one, among its first lines.
bool has_market_banner(std::string_view start);

// Leaves the stream at the first line after the sizes.
MarketHeader read_market_header(TextStream& text, const std::string& name);

}  // namespace foxgrid::detail
