// Words and numbers in a line of text. Nothing here depends on the locale.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace foxgrid::detail {

constexpr bool is_blank(char c) { return c == ' ' || c == '\t' || c == '\r' || c == '\n'; }

// Removes the next word from `line`, and returns it. Empty if there is none.
inline std::string_view take_word(std::string_view& line) {
  std::size_t first = 0;
  while (first < line.size() && is_blank(line[first])) ++first;
  std::size_t last = first;
  while (last < line.size() && !is_blank(line[last])) ++last;
  const std::string_view word = line.substr(first, last - first);
  line.remove_prefix(last);
  return word;
}

std::vector<std::string> lower_case_words(std::string_view line);

// The parts between separators, empty ones too.
std::vector<std::string_view> split_at(std::string_view text, char separator);

// Also reads +1., Fortran's 1D+03, NaN and Inf. Empty for a number beyond the range of double.
std::optional<double> to_real(std::string_view word);

// Why to_real() gave nothing, for a message.
std::string why_not_real(std::string_view word);

// Also reads a real that is a whole number, as NumPy's savetxt writes indices.
std::optional<std::int64_t> to_integer(std::string_view word);

// A word in quotes, cut short and made printable, for a message.
std::string in_quotes(std::string_view word);

inline std::string_view without_blanks(std::string_view text) {
  while (!text.empty() && is_blank(text.front())) text.remove_prefix(1);
  while (!text.empty() && is_blank(text.back())) text.remove_suffix(1);
  return text;
}

}  // namespace foxgrid::detail
