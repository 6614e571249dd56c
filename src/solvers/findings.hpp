// What the checks of a matrix found.
#pragma once

#include <algorithm>
#include <cmath>
#include <optional>

#include "solvers/operator.hpp"

namespace foxgrid::detail {

template <class T>
struct Findings {
  Survey<T> survey;
  std::optional<std::int64_t> negative_row = {};  // the first with a negative diagonal
  std::int64_t nonzeros = 0;
  bool symmetric = false;  // to rounding
  bool exactly_symmetric = false;
};

// Collective. Refuses a matrix that the method cannot work on.
template <class T>
Findings<T> examine(const Communicator& comm, const SystemMatrix<T>& matrix, Method method);

// A penalty is at least 2^this times the rest of its row, and the typical diagonal entry. Even a
// mild one would let an error of that many times the tolerance pass.
inline constexpr int penalty_bits = 8;

template <class T>
bool dwarfs_its_row(const Survey<T>& survey, std::size_t row) {
  return std::abs(survey.diagonal[row]) / (1 << penalty_bits) >= survey.largest_other[row];
}

// Collective. The first global row whose value passes the test.
template <class T, class Test>
std::optional<std::int64_t> first_row_where(const Communicator& comm, const Split& rows,
                                            const std::vector<T>& diagonal, const Test& test) {
  const auto found = std::find_if(diagonal.begin(), diagonal.end(), test);
  const std::int64_t own = rows.of(comm.rank()).first + (found - diagonal.begin());
  const std::int64_t first = comm.reduced(found == diagonal.end() ? rows.total() : own, MPI_MIN);
  return first < rows.total() ? std::optional(first) : std::nullopt;
}

}  // namespace foxgrid::detail
