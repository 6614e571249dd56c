#include "io/stream/decimal.hpp"

#include <algorithm>
#include <cmath>

#include "io/stream/tokens.hpp"

namespace foxgrid::detail {

std::optional<WholeBounds> whole_bounds(std::string_view word) {
  const std::optional<double> real = to_real(word);
  if (!real || std::isnan(*real)) return std::nullopt;
  if (std::abs(*real) > 0x1p65) {
    const auto far = static_cast<Int128>(std::copysign(0x1p65, *real));
    return WholeBounds{far, far};
  }
  if (word[0] == '-' || word[0] == '+') word.remove_prefix(1);
  const std::size_t e = std::min(word.find_first_of("eEdD"), word.size());
  const std::string_view digits = word.substr(0, e);
  // With an exponent beyond these, the number can only be zero or tiny.
  const std::int64_t limit = std::ssize(word) + 40;
  const std::int64_t exponent =
      e < word.size() ? std::clamp(to_integer(word.substr(e + 1)).value_or(-limit), -limit, limit)
                      : 0;
  std::int64_t whole_digits =
      static_cast<std::int64_t>(std::min(digits.find('.'), digits.size())) + exponent;
  Int128 whole = 0;
  bool has_fraction = false;
  for (const char c : digits) {
    if (c == '.') continue;
    if (whole_digits-- > 0) {
      whole = 10 * whole + (c - '0');
    } else if (c != '0') {
      has_fraction = true;
    }
  }
  for (; whole_digits > 0; --whole_digits) whole *= 10;
  const Int128 next = whole + (has_fraction ? 1 : 0);
  return std::signbit(*real) ? WholeBounds{-next, -whole} : WholeBounds{whole, next};
}

}  // namespace foxgrid::detail
