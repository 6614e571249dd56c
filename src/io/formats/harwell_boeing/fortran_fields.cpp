#include "io/formats/harwell_boeing/fortran_fields.hpp"

#include <fmt/core.h>

#include <charconv>
#include <string>

#include "io/stream/tokens.hpp"

namespace foxgrid::detail {
namespace {

// Removes a number of up to four digits from the front, if there is one.
std::optional<int> take_small_number(std::string_view& text) {
  int number = 0;
  const auto [stop, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc() || number < -9999 || number > 9999) return std::nullopt;
  text.remove_prefix(stop - text.data());
  return number;
}

bool take_letter(std::string_view& text, std::string_view letters) {
  if (text.empty() || letters.find(text[0]) == std::string_view::npos) return false;
  text.remove_prefix(1);
  return true;
}

}  // namespace

std::optional<FortranFormat> parse_fortran_format(std::string_view text) {
  std::string joined;
  for (const std::string& word : lower_case_words(text)) joined += word;
  std::string_view rest = joined;
  FortranFormat format;
  bool in_group = false;
  int padding = 0;
  while (!rest.empty()) {
    if (take_letter(rest, "(),")) continue;
    const int number = take_small_number(rest).value_or(1);
    if (take_letter(rest, "p")) {
      format.scale = number;
      continue;
    }
    if (number < 1) return std::nullopt;
    if (take_letter(rest, "x")) {
      (in_group ? padding : format.indent) += format.width == 0 || in_group ? number : 0;
      if (padding + format.indent > 9999) return std::nullopt;
      continue;
    }
    if (format.width > 0 || (format.per_line *= number) > 9999) return std::nullopt;
    if (take_letter(rest, "(")) {
      in_group = true;
      continue;
    }
    format.integer = rest.starts_with('i');
    if (!take_letter(rest, "iefdg")) return std::nullopt;
    take_letter(rest, "sn");
    format.width = take_small_number(rest).value_or(0);
    if (take_letter(rest, ".")) format.decimals = take_small_number(rest).value_or(-1);
    if (take_letter(rest, "e")) take_small_number(rest);
    if (format.width < 1 || format.decimals < 0) return std::nullopt;
  }
  if (format.width == 0) return std::nullopt;
  format.width += padding;
  return format;
}

bool cut_fields(std::string_view line, const FortranFormat& format, int count,
                std::vector<std::string_view>& fields) {
  const auto start = [&](int field) {
    return std::size_t{1} * format.indent + std::size_t{1} * field * format.width;
  };
  fields.clear();
  // Some writers, SciPy among them, keep to the format's count but not to its width.
  if (line.size() != start(count)) {
    std::string_view rest = line;
    for (auto word = take_word(rest); !word.empty(); word = take_word(rest)) fields.push_back(word);
    if (std::ssize(fields) == count) return true;
    fields.clear();
  }
  for (int field = 0; field < count; ++field) {
    fields.push_back(
        without_blanks(line.substr(std::min(start(field), line.size()), format.width)));
  }
  // Columns 73 to 80 of a punched card hold its number.
  constexpr std::size_t card_number = 72;
  const std::size_t more = line.find_first_not_of(' ', start(format.per_line));
  return more == std::string_view::npos ||
         (more >= card_number && start(format.per_line) <= card_number && line.size() == 80);
}

std::optional<std::int64_t> fortran_integer(std::string_view field) {
  if (field.starts_with('+') && !field.starts_with("+-")) field.remove_prefix(1);
  std::int64_t value = 0;
  const auto [stop, error] = std::from_chars(field.data(), field.data() + field.size(), value);
  if (error != std::errc() || stop != field.data() + field.size()) return std::nullopt;
  return value;
}

std::optional<double> fortran_real(std::string_view field, const FortranFormat& format) {
  if (format.integer) return fortran_integer(field) ? to_real(field) : std::nullopt;
  const bool has_point = field.find('.') != std::string_view::npos;
  if (has_point && format.scale == 0) {
    if (const std::optional<double> plain = to_real(field)) return plain;
  }
  std::string_view exponent = field;
  take_letter(exponent, "+-");
  if (take_letter(exponent, "nNiI")) return to_real(field);
  while (take_letter(exponent, "0123456789.")) continue;
  const std::string_view digits = field.substr(0, field.size() - exponent.size());
  std::optional<std::int64_t> power = -format.scale;
  if (!exponent.empty()) {
    // The letter may be left out before a sign, and a blank after it stands for a plus.
    if (take_letter(exponent, "eEdDqQ")) take_letter(exponent, " ");
    power = fortran_integer(exponent);
  }
  if (!power || *power < -99999 || *power > 99999) return std::nullopt;
  return to_real(fmt::format("{}e{}", digits, *power - (has_point ? 0 : format.decimals)));
}

}  // namespace foxgrid::detail
