#include "io/arrays/comparison.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>

#include "io/stream/decimal.hpp"
#include "io/stream/tokens.hpp"
#include "mpi/agreement.hpp"

namespace foxgrid::detail {
namespace {

enum class Relation { gt, ge, lt, le, eq, ne, finite };

// The values nearest to a constant, on a line from `bottom` to `top`.
template <class Value>
struct Neighbours {
  Value bottom, below, at_most, at_least, above, top;
};

template <class Value>
std::pair<Value, Value> bounds(Relation relation, const Neighbours<Value>& near) {
  if (relation == Relation::gt) return {near.above, near.top};
  if (relation == Relation::ge) return {near.at_least, near.top};
  if (relation == Relation::lt) return {near.bottom, near.below};
  if (relation == Relation::le) return {near.bottom, near.at_most};
  return {near.at_least, near.at_most};
}

template <class T>
Interval interval(T low, T high, bool outside) {
  Interval result{.outside = outside};
  std::memcpy(&result.low, &low, sizeof low);
  std::memcpy(&result.high, &high, sizeof high);
  return result;
}

template <class T>
Interval integer_interval(Relation relation, WholeBounds constant) {
  constexpr T min = std::numeric_limits<T>::min();
  constexpr T max = std::numeric_limits<T>::max();
  if (relation == Relation::finite) return interval(min, max, false);
  const auto [floor, ceiling] = constant;
  const auto ends = bounds<Int128>(relation, {min, ceiling - 1, floor, ceiling, floor + 1, max});
  const Int128 low = std::max<Int128>(ends.first, min);
  const Int128 high = std::min<Int128>(ends.second, max);
  const bool outside = relation == Relation::ne;
  if (low > high) return interval(min, max, !outside);
  return interval(static_cast<T>(low), static_cast<T>(high), outside);
}

template <class T>
Interval real_interval(Relation relation, double constant) {
  constexpr T max = std::numeric_limits<T>::max();
  constexpr T inf = std::numeric_limits<T>::infinity();
  if (relation == Relation::finite) return interval(-max, max, false);
  const auto nearest = static_cast<T>(constant);
  // Nothing lies beyond an infinity. NaN is outside every interval, so only an empty one will do.
  if ((relation == Relation::gt && nearest == inf && std::isinf(constant)) ||
      (relation == Relation::lt && nearest == -inf && std::isinf(constant))) {
    return interval(inf, -inf, false);
  }
  const bool overflows = std::isinf(nearest) && !std::isinf(constant);
  const T at_most = overflows && constant > 0 ? max : nearest;
  const T at_least = overflows && constant < 0 ? -max : nearest;
  const auto ends = bounds<T>(relation, {-inf, std::nextafter(at_least, -inf), at_most, at_least,
                                         std::nextafter(at_most, inf), inf});
  return interval(ends.first, ends.second, relation == Relation::ne);
}

}  // namespace

Interval interval_for(const std::string& test, ItemType type) {
  constexpr std::array<std::string_view, 6> names{"gt:", "ge:", "lt:", "le:", "eq:", "ne:"};
  const auto relation = static_cast<Relation>(
      std::find(names.begin(), names.end(), test.substr(0, 3)) - names.begin());
  if (relation == Relation::finite && test != "finite") {
    throw refusal("{} is not a test; write gt:V, ge:V, lt:V, le:V, eq:V, ne:V or finite",
                  in_quotes(test));
  }
  const std::string constant = relation == Relation::finite ? "0" : test.substr(3);
  const std::optional<WholeBounds> whole = whole_bounds(constant);
  if (!whole) {
    throw refusal("the test {} needs a number to compare with; to drop NaN and Inf, use finite",
                  in_quotes(test));
  }
  return visit_type(type, [&]<class T>(T) {
    if constexpr (std::is_integral_v<T>) {
      return integer_interval<T>(relation, *whole);
    } else {
      return real_interval<T>(relation, *to_real(constant));
    }
  });
}

}  // namespace foxgrid::detail
