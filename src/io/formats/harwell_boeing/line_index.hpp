#pragma once

#include <cstdint>
#include <functional>
#include <string_view>
#include <vector>

#include "io/stream/binary_file.hpp"

namespace foxgrid::detail {

// A line that is not blank, without the blanks at its end.
struct Card {
  std::string_view text;
  std::int64_t line = 0;  // from 1, blank lines counted
  bool ended = true;      // by a newline
};

// Lets each reader go to any card of a text with short lines.
class LineIndex {
 public:
  // Collective. The cards start at byte `first`, which follows `lines_before` lines.
  LineIndex(const BinaryFile& file, std::int64_t first, std::int64_t lines_before, char newline);

  [[nodiscard]] std::int64_t cards() const { return cards_before_.back(); }
  // `wanted` counts cards from 0.
  void visit(Range wanted, const std::function<void(const Card&)>& take) const;

 private:
  // Visits the cards that start in a range of bytes, and returns the number of lines that do.
  std::int64_t scan(Range bytes, std::int64_t lines_before,
                    const std::function<void(const Card&)>& take) const;

  const BinaryFile& file_;
  std::int64_t first_;
  char newline_;
  Blocks blocks_;  // of the bytes from first_ on
  std::vector<std::int64_t> cards_before_{0};
  std::vector<std::int64_t> lines_before_;
};

}  // namespace foxgrid::detail
