// The numbers in one piece of a text without a banner.
#pragma once

#include <cstdint>
#include <limits>
#include <string>
#include <vector>

#include "io/formats/plain_text/dialect.hpp"
#include "io/formats/plain_text/parsed_numbers.hpp"
#include "io/stream/text_rounds.hpp"

namespace foxgrid::detail {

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
  // The first line that is a comment, and reads like the title of a matrix or a vector.
  [[nodiscard]] std::int64_t first_title() const { return first_title_; }

 private:
  void parse_with_care(std::string_view text, std::int64_t line, std::vector<double>& numbers);

  std::string name_;
  Dialect dialect_;
  bool finite_;
  DecimalMarks marks_;
  std::int64_t first_title_ = std::numeric_limits<std::int64_t>::max();
  std::vector<Cell> cells_;
};

}  // namespace foxgrid::detail
