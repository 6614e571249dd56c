// Refuses an input that is far larger than its use allows, before all of it is unpacked or parsed.
#pragma once

#include <cstdint>
#include <string>

#include "foxgrid/io.hpp"
#include "kernels/base/failure.hpp"

namespace foxgrid::detail {

struct SizeLimit {
  // An input that is too large by no more values than this is read, so that the message can give
  // its exact size.
  static constexpr std::int64_t slack = std::int64_t{1} << 20;

  // As in InputOptions, and 0 if there is no such limit.
  std::int64_t vector_length = 0;
  std::int64_t most_values = 0;

  static SizeLimit of(const InputOptions& options) {
    return {options.vector_length, options.most_values};
  }

  // For the number of values so far.
  void check_count(const std::string& name, double values) const {
    if (most_values == 0 || values <= static_cast<double>(most_values + slack)) return;
    throw bad_input("size mismatch: {} has far more than the {} values that it may have", name,
                    most_values);
  }

  // For the sides that a header declares.
  void check_sides(const std::string& name, std::int64_t rows, std::int64_t cols) const {
    const double values = static_cast<double>(rows) * static_cast<double>(cols);
    check_count(name, values);
    const bool fits = vector_length == 0 || rows == vector_length ||
                      (rows == 1 && cols == vector_length) || values <= slack;
    if (fits) return;
    throw bad_input("size mismatch: the matrix has {} rows, but {} has {} values{}", vector_length,
                    name, rows == 1 ? cols : rows, rows == 1 || cols == 1 ? "" : " in a column");
  }
};

}  // namespace foxgrid::detail
