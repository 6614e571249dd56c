#include "io/stream/tokens.hpp"

#include <fast_float/fast_float.h>
#include <fmt/core.h>

#include <charconv>
#include <cmath>

namespace foxgrid::detail {

std::vector<std::string> lower_case_words(std::string_view line) {
  std::vector<std::string> words;
  for (auto word = take_word(line); !word.empty(); word = take_word(line)) {
    for (char& c : words.emplace_back(word)) {
      if (c >= 'A' && c <= 'Z') c = static_cast<char>(c - 'A' + 'a');
    }
  }
  return words;
}

std::vector<std::string_view> split_at(std::string_view text, char separator) {
  std::vector<std::string_view> parts;
  while (true) {
    const std::size_t end = text.find(separator);
    parts.push_back(text.substr(0, end));
    if (end == std::string_view::npos) return parts;
    text.remove_prefix(end + 1);
  }
}

std::optional<double> to_real(std::string_view word) {
  if (word.size() > 1 && word[0] == '+' && word[1] != '-' && word[1] != '+') word.remove_prefix(1);
  const char* end = word.data() + word.size();
  double value = 0;
  const auto [stop, error] = fast_float::from_chars(word.data(), end, value);
  if (error == std::errc::invalid_argument) return std::nullopt;
  if (stop != end) {
    if ((*stop != 'd' && *stop != 'D') || word.find_first_of("eE") != std::string_view::npos) {
      return std::nullopt;
    }
    std::string with_e(word);
    with_e[stop - word.data()] = 'e';
    return to_real(with_e);
  }
  if (std::isinf(value) && word.find_first_of("iI") == std::string_view::npos) return std::nullopt;
  return value;
}

std::string why_not_real(std::string_view word) {
  const bool is_complex = word.find_first_of("0123456789") != std::string_view::npos &&
                          word.find_first_of("ij") != std::string_view::npos &&
                          word.find_first_not_of("0123456789.eE+-()ijm") == std::string_view::npos;
  return in_quotes(word) + (is_complex ? " is complex, and complex values are not supported"
                                       : " is not a number that double precision can hold");
}

std::optional<std::int64_t> to_integer(std::string_view word) {
  const char* end = word.data() + word.size();
  std::int64_t value = 0;
  const auto [stop, error] = std::from_chars(word.data(), end, value);
  if (error == std::errc() && stop == end) return value;
  const std::optional<double> real = to_real(word);
  if (!real || !(std::abs(*real) < 0x1p53) || *real != std::trunc(*real)) return std::nullopt;
  return static_cast<std::int64_t>(*real);
}

std::string in_quotes(std::string_view word) {
  constexpr std::size_t longest = 40;
  std::string text(word.substr(0, longest));
  for (char& c : text) {
    if (c < ' ' || c > '~') c = '?';
  }
  return fmt::format("'{}{}'", text, word.size() > longest ? "..." : "");
}

}  // namespace foxgrid::detail
