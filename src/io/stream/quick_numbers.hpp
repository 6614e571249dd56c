// Numbers as programs write them, read at speed. What is turned down here goes to tokens.hpp.
// Each function returns where the number ends, or null.
#pragma once

#include <fast_float/fast_float.h>

#include <bit>
#include <cmath>
#include <cstdint>
#include <cstring>

namespace foxgrid::detail {

// At most 15 digits. The text must end in a character that is no digit.
inline const char* quick_digits(const char* at, const char* end, std::int64_t& value) {
  const char* const first = at;
  value = 0;
  if (std::endian::native == std::endian::little && end - at >= 8) {
    // Eight characters at once, so that the length of an index costs no branch.
    constexpr std::uint64_t ones = 0x0101010101010101;
    std::uint64_t word = 0;
    std::memcpy(&word, at, sizeof word);
    word ^= '0' * ones;
    const int digits = std::countr_zero(((word + 0x76 * ones) | word) & 0x80 * ones) / 8;
    if (digits == 0) return nullptr;
    word <<= 64U - 8U * digits;
    word = (word * 10 + (word >> 8U)) & 0x00ff00ff00ff00ff;
    word = (word * 100 + (word >> 16U)) & 0x0000ffff0000ffff;
    value = static_cast<std::int64_t>((word * 10000 + (word >> 32U)) & 0xffffffff);
    at += digits;
  }
  for (; *at >= '0' && *at <= '9'; ++at) {
    if (at - first == 15) return nullptr;
    value = value * 10 + (*at - '0');
  }
  return at == first ? nullptr : at;
}

// A finite one.
inline const char* quick_real(const char* at, const char* end, double& value) {
  const auto [stop, error] = fast_float::from_chars(at, end, value);
  return error == std::errc() && std::isfinite(value) ? stop : nullptr;
}

}  // namespace foxgrid::detail
