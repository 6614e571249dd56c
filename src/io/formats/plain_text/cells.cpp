#include "io/formats/plain_text/cells.hpp"

#include <algorithm>
#include <array>

#include "io/stream/tokens.hpp"

namespace foxgrid::detail {

bool is_missing_value(std::string_view text) {
  constexpr std::array marks{"na",   "n/a",     "null",    "none",  "?",     "-",     "missing",
                             "#n/a", "#div/0!", "#value!", "#ref!", "#num!", "#name?"};
  const auto words =
      lower_case_words(text.substr(0, std::min<std::size_t>(text.find_first_of(",; \t"), 16)));
  return !words.empty() && std::find(marks.begin(), marks.end(), words[0]) != marks.end();
}

bool starts_comment(std::string_view text) {
  return text.starts_with('%') || (text.starts_with('#') && !is_missing_value(text));
}

void split_cells(std::string_view line, char separator, std::vector<Cell>& cells) {
  cells.clear();
  const auto ends_cell = [&](char c) { return separator == ' ' ? is_blank(c) : c == separator; };
  while (!(line = without_blanks(line)).empty() && !starts_comment(line)) {
    const std::size_t closing = line[0] == '"' ? line.find('"', 1) : std::string_view::npos;
    std::size_t length = closing == std::string_view::npos ? 0 : closing;
    while (length < line.size() && !ends_cell(line[length])) {
      if (is_blank(line[length]) && starts_comment(line.substr(length + 1)))
        line = line.substr(0, length + 1);
      ++length;
    }
    Cell cell{without_blanks(line.substr(0, length))};
    if (closing != std::string_view::npos && closing + 1 == cell.text.size()) {
      cell = {without_blanks(cell.text.substr(1, closing - 1)), true};
    }
    cells.push_back(cell);
    line.remove_prefix(std::min(length + 1, line.size()));
  }
  while (!cells.empty() && cells.back().text.empty()) cells.pop_back();
}

std::optional<double> to_real(const Cell& cell, bool decimal_comma) {
  if (cell.text.starts_with(unicode_minus)) {
    std::string with_hyphen(cell.text);
    with_hyphen.replace(0, unicode_minus.size(), 1, '-');
    return to_real(Cell{with_hyphen, cell.is_quoted}, decimal_comma);
  }
  const std::size_t comma = cell.text.find(',');
  if (comma == std::string_view::npos || !(decimal_comma || cell.is_quoted))
    return to_real(cell.text);
  std::string with_point(cell.text);
  with_point[comma] = '.';
  return to_real(with_point);
}

}  // namespace foxgrid::detail
