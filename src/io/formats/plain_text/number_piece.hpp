// The numbers in one piece of a text without a banner.
#pragma once

#include <cstdint>
#include <limits>
#include <string>
#include <vector>

#include "io/formats/plain_text/dialect.hpp"
#include "io/stream/text_rounds.hpp"

namespace foxgrid::detail {

// Lines with equally many numbers.
struct LineRun {
  std::int64_t line = 0;  // the first
  std::int64_t width = 0;
  std::int64_t count = 0;
};

// The first line that has each of these.
struct DecimalMarks {
  static constexpr std::int64_t none = std::numeric_limits<std::int64_t>::max();
  std::int64_t point = none;
  std::int64_t comma = none;
  std::int64_t sure_comma = none;  // one that cannot be between thousands
};

class NumberParser {
 public:
  NumberParser(std::string name, const Dialect& dialect, bool finite)
      : name_(std::move(name)), dialect_(dialect), finite_(finite) {}

  // Replaces the numbers, and returns their lines. The first and the last line are runs of their
  // own, since they may be parts of longer ones.
  std::vector<LineRun> parse(const TextPiece& piece, std::vector<double>& numbers);
  [[nodiscard]] const DecimalMarks& marks() const { return marks_; }

 private:
  void parse_with_care(std::string_view text, std::int64_t line, std::vector<double>& numbers);

  std::string name_;
  Dialect dialect_;
  bool finite_;
  DecimalMarks marks_;
  std::vector<Cell> cells_;
};

}  // namespace foxgrid::detail
