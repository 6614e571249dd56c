// The lines of a text that holds an array.
#pragma once

#include <cstdint>
#include <cstring>
#include <limits>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "kernels/primitives/builtins.hpp"

namespace foxgrid::detail {

// A number as it was written, kept until the whole text has shown which type it needs.
struct [[gnu::packed]] Number {
  enum class Kind : std::uint8_t { natural, negative, real };

  std::uint64_t bits;  // a whole number's magnitude, or a double
  Kind kind;

  // An integer type must hold it.
  template <class T>
  [[nodiscard]] T as() const {
    const std::uint64_t word = bits;
    if constexpr (std::is_integral_v<T>) {
      return static_cast<T>(kind == Kind::negative ? 0 - word : word);
    } else {
      auto value = static_cast<double>(word);
      if (kind == Kind::real) std::memcpy(&value, &word, sizeof value);
      return static_cast<T>(kind == Kind::negative ? -value : value);
    }
  }
};

// The first line on which each thing was seen.
struct Sightings {
  static constexpr std::int64_t never = std::numeric_limits<std::int64_t>::max();

  std::int64_t real = never;
  std::int64_t negative = never;
  std::int64_t past_i64 = never;  // a whole number that only u64 holds
  std::int64_t past_64_bits = never;
  std::int64_t several = never;    // more than one number
  std::int64_t tabbed = never;     // with a tab between them
  std::int64_t separated = never;  // by commas or semicolons
};

class NumberLines {
 public:
  // With a type, a number that it cannot hold is an error.
  NumberLines(std::string name, std::optional<ItemType> type)
      : name_(std::move(name)), type_(type) {}

  // Appends the line's numbers. Throws if it holds anything else.
  void parse(std::string_view text, std::int64_t line, std::vector<Number>& to);

  [[nodiscard]] const Sightings& seen() const { return seen_; }
  [[nodiscard]] std::int64_t lines_with_numbers() const { return lines_with_numbers_; }
  [[nodiscard]] std::int64_t most_on_a_line() const { return most_on_a_line_; }

 private:
  void parse_fields(std::string_view text, std::vector<Number>& to);
  Number parse_number(std::string_view word);
  [[nodiscard]] Number parse_as(ItemType type, std::string_view word) const;
  void see(std::int64_t& first) const { first = std::min(first, line_); }
  [[noreturn]] void fail(const std::string& cause) const;

  std::string name_;
  std::optional<ItemType> type_;
  Sightings seen_;
  std::int64_t line_ = 0;
  std::int64_t lines_with_numbers_ = 0;
  std::int64_t most_on_a_line_ = 0;
};

// A line without its comment, and the blanks around it.
std::string_view content_of(std::string_view line);

// Whether a line's content is a name or a title, and cannot be meant as a value.
bool is_heading(std::string_view content);

}  // namespace foxgrid::detail
