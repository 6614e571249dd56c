// The cells of a line in a table.
#pragma once

#include <optional>
#include <string_view>
#include <vector>

namespace foxgrid::detail {

inline constexpr std::string_view unicode_minus = "\xe2\x88\x92";

struct Cell {
  std::string_view text;  // without blanks and quotes
  bool is_quoted = false;
};

// Without a comment, and without the empty cells at the end.
void split_cells(std::string_view line, char separator, std::vector<Cell>& cells);

// Also with a decimal comma, if that is allowed or the cell is quoted.
std::optional<double> to_real(const Cell& cell, bool decimal_comma);

// What spreadsheets and statistics programs put in place of a number.
bool is_missing_value(std::string_view text);

bool starts_comment(std::string_view text);

}  // namespace foxgrid::detail
