#include "precond/amg/multigrid.hpp"

#include <cmath>

#include "kernels/primitives/host_lists.hpp"
#include "krylov/spectrum.hpp"
#include "sparse/block_matrix.hpp"

namespace foxgrid::detail {
namespace {

// By a penalty, or by having no neighbours. A hub's diagonal dwarfs each of its links too, but not
// their sum.
template <class T>
bool is_held(const ScaledMatrix<T>& a, const RowMatrix<T>& entries, std::int64_t row) {
  if (a.largest_other[row] == 0) return true;
  if (a.weights.empty() || a.weights[row] > 0x1p-16) return false;
  double sum = 0;
  for (std::int64_t e = entries.starts[row]; e < entries.starts[row + 1]; ++e)
    sum += std::abs(a.factor * entries.values[e]);
  return sum * std::abs(a.inverse_diagonal[row]) < 1.5;
}

// Collective. A row that is held does not move with the modes.
template <class T>
std::vector<double> finest_modes(const ScaledMatrix<T>& a, int count) {
  const Communicator& comm = a.runtime().comm();
  const RowPartition& rows = a.entries.rows();
  const Range own = rows.of(comm.rank());
  const RowMatrix<T>& entries = a.entries.sparse_rows();
  std::vector<double> values;
  agree(comm, [&] { resize_large(values, own.size() * count); });
  a.runtime().host_lists().share(own.size(), std::ssize(values) * 16, [&](Range some) {
    for (std::int64_t row = some.first; row < some.last; ++row) {
      if (is_held(a, entries, row)) continue;
      if (a.modes.empty()) values[row * count + (count > 1 ? (own.first + row) % count : 0)] = 1;
      for (std::size_t mode = 0; mode < a.modes.size(); ++mode)
        values[row * count + mode] = a.modes[mode][row];
    }
  });
  const RowPartition by_nodes = rows_of(nodes_of(rows, a.block, comm.size()), a.block, comm.size());
  if (by_nodes == rows) return values;
  std::vector<double> moved;
  agree(comm, [&] { moved.resize(by_nodes.of(comm.rank()).size() * count); });
  repartition_bytes(comm, rows, std::as_bytes(std::span(values)), by_nodes,
                    std::as_writable_bytes(std::span(moved)), count * std::int64_t{sizeof(double)});
  return moved;
}

}  // namespace

template <class T>
void Multigrid<T>::setup(const ScaledMatrix<T>& a) {
  setup(a, a.may_be_definite()
               ? estimate_spectrum(*a.on_device, a.inverse_diagonal, lanczos_steps).highest
               : 0);
}

template <class T>
void Multigrid<T>::build(const ScaledMatrix<T>& a, const LevelPlans* kept, double largest,
                         bool may_share) {
  const auto mode_count = static_cast<int>(a.modes.empty() ? a.block : a.modes.size());
  hierarchy_ = build_hierarchy<T>(
      a.runtime(),
      {.given = a.entries.sparse_rows(),
       .factor = a.factor,
       .block = a.block,
       .on_device = may_share && a.entries.is_sparse() ? a.on_device : nullptr,
       .exactly_symmetric = a.exactly_symmetric,
       .may_be_definite = a.may_be_definite(),
       .in_single_precision = may_round_ && a.gains_from_float(),
       .largest = largest,
       .mode_count = mode_count,
       .modes = kept == nullptr ? finest_modes(a, mode_count) : std::vector<double>()},
      kept);
}

template class Multigrid<float>;
template class Multigrid<double>;

}  // namespace foxgrid::detail
