// How a text without a banner writes its numbers.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "io/formats/plain_text/cells.hpp"
#include "io/stream/text_stream.hpp"

namespace foxgrid::detail {

struct Dialect {
  char separator = ' ';        // a comma, a semicolon, or this for any blanks
  bool decimal_comma = false;  // an unquoted comma may be a decimal mark
  bool has_labels = false;     // the first cell of each line names its row
  bool starts_bare = false;    // the first two numbers are digits alone, as sizes and indices are
  bool may_cut_lines = false;  // they are long, and nothing stands in the way
  std::int64_t lines = 0;      // before the first numbers
};

// Looks at the start of a text, and takes the lines before its first numbers off the stream.
// `vector_length` is as in InputOptions.
Dialect read_dialect(TextStream& text, const std::string& name, std::int64_t vector_length,
                     std::vector<std::string>& notes);

}  // namespace foxgrid::detail
