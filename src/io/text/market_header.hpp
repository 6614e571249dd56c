// The banner, comments and size line of a Matrix Market file.
#pragma once

#include <cstdint>
#include <string>

#include "io/source.hpp"
#include "io/text_stream.hpp"

namespace foxgrid::detail {

enum class Symmetry { general, symmetric, skew };

struct MarketHeader {
  Shape shape;
  bool pattern = false;
  Symmetry symmetry = Symmetry::general;
  std::int64_t entries = 0;  // lines of data
  std::int64_t lines = 0;    // of the header
};

// Leaves the stream at the first line after the sizes. Says what a file is, if it is no matrix.
MarketHeader read_market_header(TextStream& text, const std::string& name);

}  // namespace foxgrid::detail
