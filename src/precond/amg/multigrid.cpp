#include "precond/amg/multigrid.hpp"

#include <algorithm>

#include "krylov/spectrum.hpp"

namespace foxgrid::detail {
namespace {

// Collective. A row that is held, by a penalty or by having no neighbours, does not move with them.
template <class T>
Modes finest_modes(const ScaledMatrix<T>& a, const RowPartition& by_nodes) {
  const Communicator& comm = a.runtime().comm();
  const Range own = a.on_device->own_rows();
  const auto count = static_cast<int>(a.modes.empty() ? a.block : a.modes.size());
  std::vector<double> values;
  Modes result{count, {}};
  agree(comm, [&] {
    values.resize(own.size() * count);
    result.values.resize(by_nodes.of(comm.rank()).size() * count);
  });
  for (std::int64_t row = 0; row < own.size(); ++row) {
    if (a.largest_other[row] == 0 || (!a.weights.empty() && a.weights[row] <= 0x1p-16)) continue;
    for (int mode = 0; mode < count; ++mode) {
      values[row * count + mode] =
          a.modes.empty() ? ((own.first + row) % count == mode ? 1 : 0) : a.modes[mode][row];
    }
  }
  repartition_bytes(comm, a.entries.rows(), std::as_bytes(std::span(values)), by_nodes,
                    std::as_writable_bytes(std::span(result.values)),
                    count * std::int64_t{sizeof(double)});
  return result;
}

}  // namespace

template <class T>
double Multigrid<T>::largest_eigenvalue(const ScaledMatrix<T>& a) {
  if (!a.may_be_definite()) return 0;
  return estimate_spectrum(*a.on_device, a.inverse_diagonal, lanczos_steps).highest;
}

template <class T>
void Multigrid<T>::build(const ScaledMatrix<T>& a, Transfers kept, double largest) {
  Runtime& runtime = a.runtime();
  const Communicator& comm = runtime.comm();
  FineLevel<T> fine{to_blocks(runtime, a.entries.sparse_rows(), a.block, a.factor),
                    a.entries.rows(),
                    a.entries.is_sparse() ? a.on_device : nullptr,
                    &a.entries.sparse_rows(),
                    a.factor,
                    a.exactly_symmetric,
                    a.may_be_definite(),
                    may_round_ && a.gains_from_float(),
                    largest,
                    {}};
  if (kept.empty()) fine.modes = finest_modes(a, rows_of(fine.a.rows, a.block, comm.size()));
  hierarchy_ = build_hierarchy(runtime, std::move(fine), std::move(kept));
}

template class Multigrid<float>;
template class Multigrid<double>;

}  // namespace foxgrid::detail
