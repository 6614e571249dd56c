// The banner, comments and size line of a Matrix Market file.
#pragma once

#include <cstdint>
#include <string>

#include "io/matrices/entry_source.hpp"
#include "io/stream/text_stream.hpp"

namespace foxgrid::detail {

// What a comment of the form "%%AMGX 3 3 diagonal rhs" adds to the format.
struct AmgxKeywords {
  std::int64_t block_size = 1;
  bool base0 = false;
  // What follows the entries, in this order.
  bool diagonal = false;  // the blocks on it, which the entries then leave out
  bool rhs = false;
  bool solution = false;

  [[nodiscard]] bool change_layout() const { return base0 || diagonal || rhs || solution; }
};

struct MarketHeader {
  Shape shape;
  bool pattern = false;
  Symmetry symmetry = Symmetry::general;
  std::int64_t entries = 0;  // lines of data
  std::int64_t lines = 0;    // of the header
  AmgxKeywords amgx;
};

// Whether a text has a banner, even a damaged one, among its first lines.
bool has_market_banner(std::string_view start);

// Leaves the stream at the first line after the sizes.
MarketHeader read_market_header(TextStream& text, const std::string& name);

}  // namespace foxgrid::detail
