#include "io/arrays/number_lines.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <charconv>
#include <cmath>

#include "io/arrays/item_types.hpp"
#include "io/stream/decimal.hpp"
#include "io/stream/tokens.hpp"
#include "kernels/base/failure.hpp"

namespace foxgrid::detail {
namespace {

using Kind = Number::Kind;

bool is_digit(char c) { return c >= '0' && c <= '9'; }

std::string_view trimmed(std::string_view text) {
  while (!text.empty() && is_blank(text.front())) text.remove_prefix(1);
  while (!text.empty() && is_blank(text.back())) text.remove_suffix(1);
  return text;
}

std::string_view unquoted(std::string_view word) {
  const bool has_quotes = word.size() > 2 && word.front() == '"' && word.back() == '"';
  return has_quotes ? word.substr(1, word.size() - 2) : word;
}

// Whether a word such as 1,5 or 1,234,567 or 1.234,5 may be one number.
bool may_be_one_number(std::string_view word) {
  const std::vector<std::string_view> parts = split_at(word, ',');
  if (parts.size() < 2) return false;
  for (std::size_t p = 1; p < parts.size(); ++p) {
    const std::string_view before = parts[p - 1];
    const std::string_view part = parts[p];
    if (before.empty() || part.empty() || !is_digit(before.back()) || !is_digit(part[0]))
      return false;
    if (parts.size() > 2 && std::min(part.find('.'), part.size()) != 3) return false;
  }
  return parts[0].find('.') == std::string_view::npos ||
         parts[1].find('.') == std::string_view::npos;
}

}  // namespace

std::string_view content_of(std::string_view line) {
  // A spreadsheet's #N/A or #DIV/0! stands for a value, so it is no comment.
  constexpr std::array<std::string_view, 7> errors{"#N/A",   "#DIV/0!", "#VALUE!", "#REF!",
                                                   "#NAME?", "#NUM!",   "#NULL!"};
  line = trimmed(line);
  if (line.starts_with('%')) return {};
  const std::size_t hash = line.find('#');
  if (hash == std::string_view::npos) return line;
  const bool in_word = hash > 0 && line[hash - 1] == '.';  // 1.#INF
  const bool is_error = std::any_of(errors.begin(), errors.end(), [&](std::string_view error) {
    return line.substr(hash).starts_with(error);
  });
  return in_word || is_error ? line : trimmed(line.substr(0, hash));
}

bool is_heading(std::string_view content) {
  constexpr std::array<std::string_view, 7> values{"na",  "n/a",  "null", "none",
                                                   "nil", "true", "false"};
  std::string text(content);
  std::replace_if(
      text.begin(), text.end(), [](char c) { return c == ',' || c == ';' || c == '"'; }, ' ');
  const std::vector<std::string> words = lower_case_words(text);
  if (words.empty() || words[0][0] < 'a' || words[0][0] > 'z') return false;
  return std::none_of(words.begin(), words.end(), [&](const std::string& word) {
    return to_real(word) || std::find(values.begin(), values.end(), word) != values.end();
  });
}

void NumberLines::parse(std::string_view text, std::int64_t line, std::vector<Number>& to) {
  line_ = line;
  text = content_of(text);
  const std::size_t before = to.size();
  if (std::any_of(text.begin(), text.end(), [](char c) { return c == ',' || c == ';'; })) {
    parse_fields(text, to);
  } else {
    if (text.find("\t\t") != std::string_view::npos) fail("a value is missing between tabs");
    if (text.find('\t') != std::string_view::npos) see(seen_.tabbed);
    for (auto word = take_word(text); !word.empty(); word = take_word(text)) {
      to.push_back(parse_number(word));
    }
  }
  if (to.size() > before) ++lines_with_numbers_;
  most_on_a_line_ = std::max(most_on_a_line_, static_cast<std::int64_t>(to.size() - before));
  if (to.size() > before + 1) see(seen_.several);
}

void NumberLines::parse_fields(std::string_view text, std::vector<Number>& to) {
  if (text.back() == ',' || text.back() == ';') text = trimmed(text.substr(0, text.size() - 1));
  const char separator = text.find(';') != std::string_view::npos ? ';' : ',';
  if (may_be_one_number(text) && std::none_of(text.begin(), text.end(), is_blank)) {
    fail(in_quotes(text) +
         " may be one number or several; write a decimal point, no thousands separators, and "
         "blanks between numbers");
  }
  const std::vector<std::string_view> fields = split_at(text, separator);
  for (const std::string_view field : fields) {
    if (trimmed(field).empty()) fail("a value is missing between separators");
    to.push_back(parse_number(trimmed(field)));
  }
  if (fields.size() > 1) see(seen_.separated);
}

Number NumberLines::parse_number(std::string_view word) {
  word = unquoted(word);
  if (type_) return parse_as(*type_, word);
  const bool negative = word[0] == '-';
  const char* first = word.data() + (negative || word[0] == '+' ? 1 : 0);
  const char* end = word.data() + word.size();
  std::uint64_t magnitude = 0;
  const auto [stop, error] = std::from_chars(first, end, magnitude);
  constexpr std::uint64_t sign_bit = std::uint64_t{1} << 63U;
  if (error == std::errc() && stop == end && (!negative || magnitude <= sign_bit)) {
    if (negative && magnitude > 0) see(seen_.negative);
    if (!negative && magnitude >= sign_bit) see(seen_.past_i64);
    return {magnitude, negative ? Kind::negative : Kind::natural};
  }
  see(stop == end ? seen_.past_64_bits : seen_.real);
  return parse_as(ItemType::f64, word);
}

Number NumberLines::parse_as(ItemType type, std::string_view word) const {
  const std::optional<double> real = to_real(word);
  if (word == "\"\"") fail("a value is missing");
  if (!real) fail(in_quotes(word) + " is not a number that can be read; start a comment with #");
  const std::optional<Number> number = visit_type(type, [&]<class T>(T) -> std::optional<Number> {
    if constexpr (std::is_integral_v<T>) {
      const std::optional<WholeBounds> whole = whole_bounds(word);
      if (!whole || whole->floor != whole->ceiling ||
          whole->floor != static_cast<T>(whole->floor)) {
        return std::nullopt;
      }
      return Number{static_cast<std::uint64_t>(whole->floor), Kind::natural};
    } else {
      if (std::isinf(static_cast<T>(*real)) && !std::isinf(*real)) return std::nullopt;
      return Number{std::bit_cast<std::uint64_t>(*real), Kind::real};
    }
  });
  if (!number) fail(fmt::format("{} cannot hold {}", name_of(type), in_quotes(word)));
  return *number;
}

void NumberLines::fail(const std::string& cause) const {
  throw bad_input("{}, line {}: {}", name_, line_, cause);
}

}  // namespace foxgrid::detail
