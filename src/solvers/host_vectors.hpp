// A caller's vectors on their way to and from the device: resplit into leaves, checked and scaled.
#pragma once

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

  // Collective. Takes the caller's values, and refuses NaN and Inf.
  void take(std::span<const T> values);
  // Collective.
  void hand_back(std::span<T> values);

  [[nodiscard]] std::span<T> column(std::int64_t c) {
    return std::span(values_).subspan(c * rows_, rows_);
  }
  // Collective. The largest magnitude in a column, times the rows' weights if there are any.
  [[nodiscard]] T largest(std::int64_t c, std::span<const T> weights = {});
  // Multiplies a column by 2^exponent.
  void scale(std::int64_t c, int exponent);

 private:
  const System<T>& system_;
  std::string_view what_;
  std::int64_t rows_;
  std::int64_t columns_;
  Split given_;
  std::vector<T> values_;
};

}  // namespace foxgrid::detail
