// Tries a factor on a load whose solution is random, and so learns whether its pivots were good.
#pragma once

#include <algorithm>
#include <cmath>
#include <limits>

#include "linalg/preconditioner.hpp"
#include "linalg/vector.hpp"
#include "mpi/scatter.hpp"
#include "precond/direct/equilibration.hpp"

namespace foxgrid::detail {

// Collective. The largest |b - Ax| / (|A||x| + |b|) of any row, for `factor` times the matrix.
template <class T>
double backward_error_of(Preconditioner<T>& solves, Runtime& runtime, const RowMatrix<T>& a,
                         T factor, const Equilibration& scaling) {
  const Communicator& comm = runtime.comm();
  const Range own = a.partition.of(comm.rank());
  // Row i of A times the vector whose entries at(local column) gives, and the same of magnitudes.
  const auto row_times = [&](std::int32_t i, const auto& at) {
    std::pair<double, double> sums;
    for (std::int64_t e = a.starts[i]; e < a.starts[i + 1]; ++e) {
      const double term = double{factor} * a.values[e] * at(a.columns[e]);
      sums = {sums.first + term, sums.second + std::abs(term)};
    }
    return sums;
  };
  std::vector<T> b;
  std::vector<T> x;
  Vector<T> vectors;
  agree(comm, [&] {
    const auto random = [&](std::int32_t column) {
      const std::int64_t j = a.numbering.global(column);
      return (1 + static_cast<double>(scramble(j) >> 44U) * 0x1p-20) *
             power_of_two(scaling.column_exponents[j]);
    };
    for (std::int32_t i = 0; i < own.size(); ++i)
      b.push_back(static_cast<T>(row_times(i, random).first));
    x.resize(b.size());
    vectors = {runtime, leaves_of(a.partition, comm.rank()), 2};
    solves.reserve(1);
  });
  vectors.set(0, b);
  solves.apply(vectors.view().columns(0, 1), vectors.view().columns(1, 1), {}, runtime.compute());
  vectors.get(1, x);
  const std::vector<T> ghosts =
      ScatterPlan(comm, a.partition, a.numbering.ghosts()).template forward<T>(x);

  double largest = 0;
  for (std::int32_t i = 0; i < own.size(); ++i) {
    const auto [product, size] = row_times(i, [&](std::int32_t column) {
      return a.numbering.owns(column) ? x[column] : ghosts[a.numbering.ghost_index(column)];
    });
    const double error = b[i] == product ? 0 : std::abs(b[i] - product) / (size + std::abs(b[i]));
    largest = std::max(largest, std::isnan(error) ? 1 : error);
  }
  return comm.reduced(largest, MPI_MAX);
}

}  // namespace foxgrid::detail
