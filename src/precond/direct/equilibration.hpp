// What is done to a matrix before it is factored, so that pivots can be found near its diagonal.
#pragma once

#include <bit>
#include <cstdint>
#include <vector>

#include "kernels/direct/front_kernels.hpp"
#include "sparse/row_matrix.hpp"

namespace foxgrid::detail {

// In a symmetric matrix, an unknown with a weak diagonal has a partner. It is eliminated after that
// one, which fills its diagonal, or with it as a 2 x 2 pivot if both are weak.
struct Partnership {
  std::int32_t weak;
  std::int32_t partner;
  bool are_both_weak;

  bool operator==(const Partnership&) const = default;
};

// What the order of elimination must respect.
struct PivotHints {
  std::vector<std::int32_t> row_targets;  // of an LU; empty if the rows stay where they are
  std::vector<Partnership> partnerships;

  bool operator==(const PivotHints&) const = default;
};

// The lists are whole on every rank.
struct Equilibration {
  // Powers of two that bring the largest entries near 1.
  std::vector<std::int16_t> row_exponents;
  std::vector<std::int16_t> column_exponents;
  PivotHints hints;
};

// Refuses more rows than 32-bit positions can number.
void require_factorable(std::int64_t rows);

enum class Preparation {
  diagonal,  // the rows stay in place, and their diagonal gives the scale
  matching,  // for which rank 0 gathers the sizes of all entries
};

// Collective. The one to try first.
template <class T>
Preparation likely_preparation(const Communicator& comm, const RowMatrix<T>& a, Pivoting pivoting);

// Collective. Of `factor` times the matrix.
template <class T>
Equilibration equilibrate(const Runtime& runtime, const RowMatrix<T>& a, T factor,
                          Pivoting pivoting, Preparation how);

inline double power_of_two(int exponent) {
  return std::bit_cast<double>(static_cast<std::uint64_t>(exponent + 1023) << 52U);
}

}  // namespace foxgrid::detail
