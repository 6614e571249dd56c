#pragma once

#include <array>
#include <bit>
#include <cmath>
#include <cstdint>
#include <limits>

namespace foxgrid::detail {

// A sum of doubles with no rounding: a fixed-point number that spans the whole double range.
// It is a plain array of integers, and two sums are added word by word. So threads, atomics and
// an integer allreduce give one result in any order. All words zero is the empty sum.
//
// Word w counts units of 2^(32w - 1074). A term adds less than 2^32 to a word, so carries can
// wait until the end for up to 2^31 terms.
struct ExactSum {
  static constexpr int digits = 67;
  static constexpr int word_count = digits + 1;  // the last counts terms that were Inf or NaN

  std::array<std::int64_t, word_count> words;

  void add(double term) {
    const auto bits = std::bit_cast<std::uint64_t>(term);
    const auto exponent = static_cast<unsigned>(bits >> 52U) & 0x7ffU;
    if (exponent == 0x7ffU) {
      ++words[digits];
      return;
    }
    const std::uint64_t hidden_bit = std::uint64_t{1} << 52U;
    const std::uint64_t mantissa = (bits & (hidden_bit - 1)) | (exponent > 0 ? hidden_bit : 0);
    const unsigned position = exponent > 0 ? exponent - 1 : 0;
    const unsigned word = position / 32;
    const unsigned shift = position % 32;
    const std::uint64_t upper = mantissa >> (32 - shift);
    const std::int64_t sign = std::signbit(term) ? -1 : 1;
    words[word] += sign * static_cast<std::int64_t>((mantissa << shift) & digit_mask);
    words[word + 1] += sign * static_cast<std::int64_t>(upper & digit_mask);
    words[word + 2] += sign * static_cast<std::int64_t>(upper >> 32U);
  }

  void add(const ExactSum& other) {
    for (int w = 0; w < word_count; ++w) words[w] += other.words[w];
  }

  // The nearest double, Inf on overflow, or NaN if a term was not finite.
  [[nodiscard]] double value() const {
    if (words[digits] != 0) return std::numeric_limits<double>::quiet_NaN();
    int low = 0;
    while (low < digits && words[low] == 0) ++low;
    if (low == digits) return 0;
    int high = digits - 1;
    while (words[high] == 0) --high;
    ++high;  // room for the carry

    // Three zero digits below the lowest let the rounding read past it.
    std::array<std::uint64_t, digits + 4> digit;
    digit[low] = digit[low + 1] = digit[low + 2] = 0;
    const auto carry_out = [&](std::int64_t sign) {
      std::int64_t carry = 0;
      for (int w = low; w <= high; ++w) {
        carry += w < high ? sign * words[w] : 0;
        digit[w + 3] = static_cast<std::uint64_t>(carry) & digit_mask;
        carry >>= 32;
      }
      return carry;
    };
    const bool negative = carry_out(1) < 0;
    if (negative) carry_out(-1);

    int top = high + 3;
    while (top >= low + 3 && digit[top] == 0) --top;
    if (top < low + 3) return 0;

    // The leading 64 bits. Setting the last when any later bit is set makes one rounding right.
    const int zeros = std::countl_zero(digit[top]) - 32;
    const std::uint64_t tail = digit[top - 2] << zeros;
    std::uint64_t leading = (((digit[top] << 32U) | digit[top - 1]) << zeros) | (tail >> 32U);
    std::uint64_t rest = tail & digit_mask;
    for (int w = low; w < top - 2; ++w) rest |= digit[w];
    leading |= rest != 0 ? 1U : 0U;
    const double magnitude =
        std::ldexp(static_cast<double>(leading), 32 * (top - 4) - zeros - 1074);
    return negative ? -magnitude : magnitude;
  }

  // The value, leaving the sum empty for its next use.
  double take() {
    const double result = value();
    words.fill(0);
    return result;
  }

 private:
  static constexpr std::uint64_t digit_mask = 0xffffffffU;
};

}  // namespace foxgrid::detail
