// A caller's vectors on their way to and from the device: checked, resplit, reordered and scaled.
#pragma once

#include <functional>
#include <span>
#include <string_view>
#include <vector>

#include "solvers/system.hpp"

namespace foxgrid::detail {

template <class T>
class HostVectors {
 public:
  // Collective. All zeros, to be handed back in the split that `length` values on this rank
  // imply. `what` names the vectors in errors.
  HostVectors(const System<T>& system, std::size_t length, std::int64_t columns,
              std::string_view what);

  // Is called on all ranks with each column, while that is in the system's `given_rows`.
  using Visitor = std::function<void(std::int64_t column, std::span<T> values)>;
  // Collective. Takes the caller's values, and refuses NaN and Inf.
  void take(std::span<const T> values, const Visitor& visit = {});
  // Collective.
  void hand_back(std::span<T> values, const Visitor& visit = {});

  [[nodiscard]] std::span<T> column(std::int64_t c) {
    return std::span(values_).subspan(c * rows_, rows_);
  }
  // Collective. The largest magnitude in a column, times the rows' weights if there are any.
  [[nodiscard]] T largest(std::int64_t c, std::span<const T> weights = {});
  // Multiplies a column by 2^exponent.
  void scale(std::int64_t c, int exponent);

 private:
  // Collective. Where a column lies in the user's order.
  std::span<T> in_given_order(std::int64_t c, std::vector<T>& room);
  const System<T>& system_;
  std::string_view what_;
  std::int64_t rows_;
  std::int64_t columns_;
  Split given_;
  std::vector<T> values_;
};

}  // namespace foxgrid::detail
