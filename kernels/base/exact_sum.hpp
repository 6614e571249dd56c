#pragma once

#include <cmath>
#include <cstdint>
#include <cstring>

#include "kernels/base/portable.hpp"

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

  std::int64_t words[word_count];

  // What a term adds to three consecutive words.
  struct Parts {
    int first_word;
    std::int64_t amounts[3];
  };

  FOXGRID_HOST_DEVICE static Parts split(double term) {
    std::uint64_t bits = 0;
    std::memcpy(&bits, &term, sizeof bits);
    const auto exponent = static_cast<unsigned>(bits >> 52U) & 0x7ffU;
    if (exponent == 0x7ffU) return {digits - 2, {0, 0, 1}};
    const std::uint64_t hidden_bit = std::uint64_t{1} << 52U;
    const std::uint64_t mantissa = (bits & (hidden_bit - 1)) | (exponent > 0 ? hidden_bit : 0);
    const unsigned position = exponent > 0 ? exponent - 1 : 0;
    const auto word = static_cast<int>(position / 32);
    const unsigned shift = position % 32;
    const std::uint64_t upper = mantissa >> (32 - shift);
    const std::int64_t sign = bits >> 63U != 0 ? -1 : 1;
    return {word,
            {sign * static_cast<std::int64_t>((mantissa << shift) & digit_mask),
             sign * static_cast<std::int64_t>(upper & digit_mask),
             sign * static_cast<std::int64_t>(upper >> 32U)}};
  }

  void add(double term) {
    const Parts parts = split(term);
    for (int i = 0; i < 3; ++i) words[parts.first_word + i] += parts.amounts[i];
  }

  void add(const ExactSum& other) {
    for (int w = 0; w < word_count; ++w) words[w] += other.words[w];
  }

  // The nearest double, Inf on overflow, or NaN if a term was not finite. It keeps no array of
  // digits, which a GPU would have to hold in memory.
  [[nodiscard]] FOXGRID_HOST_DEVICE double value() const {
    if (words[digits] != 0) return NAN;
    const auto [low, high] = words_in_use();
    std::int64_t carry = 0;
    for (int w = low; w <= high; ++w) carry = (carry + words[w]) >> 32;
    const std::int64_t sign = carry < 0 ? -1 : 1;

    // The magnitude's digits, from the lowest up to one for the last carry.
    Window latest{};
    Window top{};
    carry = 0;
    for (int w = low; w <= high + 1; ++w) {
      carry += w <= high ? sign * words[w] : 0;
      latest = {w, static_cast<std::uint64_t>(carry) & digit_mask, latest.first, latest.second,
                latest.third | latest.rest};
      if (latest.first != 0) top = latest;
      carry >>= 32;
    }
    return top.first == 0 ? 0 : static_cast<double>(sign) * top.rounded();
  }

  FOXGRID_HOST_DEVICE void clear() {
    for (std::int64_t& word : words) word = 0;
  }

  // The value, leaving the sum empty for its next use.
  FOXGRID_HOST_DEVICE double take() {
    const double result = value();
    clear();
    return result;
  }

 private:
  static_assert(word_count % 4 == 0);
  static constexpr std::uint64_t digit_mask = 0xffffffffU;

  struct Span {
    int low;
    int high;  // inclusive
  };

  // In whole fours.
  [[nodiscard]] FOXGRID_HOST_DEVICE Span words_in_use() const {
    int low = digits;
    int high = -1;
    for (int w = 0; w < word_count; w += 4) {
      if ((words[w] | words[w + 1] | words[w + 2] | words[w + 3]) == 0) continue;
      low = low < w ? low : w;
      high = w + 3;
    }
    return {low, high};
  }

  // Biased, of a positive number.
  FOXGRID_HOST_DEVICE static int exponent_of(double value) {
    std::uint64_t bits = 0;
    std::memcpy(&bits, &value, sizeof bits);
    return static_cast<int>(bits >> 52U);
  }

  // A digit, the two below it, and whether any further one is set.
  struct Window {
    int word;
    std::uint64_t first;
    std::uint64_t second;
    std::uint64_t third;
    std::uint64_t rest;

    // Takes the leading 64 bits. Setting the last when any later bit is set makes one rounding
    // right.
    [[nodiscard]] FOXGRID_HOST_DEVICE double rounded() const {
      const int zeros = 31 - (exponent_of(static_cast<double>(first)) - 1023);
      const std::uint64_t tail = third << zeros;
      const std::uint64_t leading = (((first << 32U) | second) << zeros) | (tail >> 32U);
      const std::uint64_t inexact = ((tail & digit_mask) | rest) != 0 ? 1U : 0U;
      const auto whole = static_cast<double>(leading | inexact);
      const int exponent = 32 * (word - 1) - zeros - 1074;
      if (exponent < -1022 || exponent > 1023) return std::ldexp(whole, exponent);
      const std::uint64_t power = static_cast<std::uint64_t>(exponent + 1023) << 52U;
      double factor = 0;
      std::memcpy(&factor, &power, sizeof factor);
      return whole * factor;
    }
  };
};

}  // namespace foxgrid::detail
