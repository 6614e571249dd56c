#include "sparse/row_order.hpp"

#include <numeric>

#include "mpi/ghosts.hpp"

namespace foxgrid::detail {

template <class T>
RowMatrix<T> permuted(const Runtime& runtime, const RowMatrix<T>& a,
                      const std::vector<std::int64_t>& targets,
                      const std::optional<RowPartition>& rows) {
  const Communicator& comm = runtime.comm();
  WithGhosts<std::int64_t> renamed;
  agree(comm, [&] {
    renamed = {a.numbering, 0};
    std::copy(targets.begin(), targets.end(), &renamed[0]);
  });
  renamed.fill(comm, HaloPlan(runtime, a.partition, a.numbering));
  std::vector<Triplet<T>> entries;
  agree(comm, [&] {
    entries.reserve(a.values.size());
    for (std::int32_t row = 0; row < a.local_rows(); ++row) {
      for (std::int64_t e = a.starts[row]; e < a.starts[row + 1]; ++e) {
        entries.push_back({renamed[row], renamed[a.columns[e]], a.values[e]});
      }
    }
  });
  Csr<T> csr = assemble_rows(runtime, std::move(entries),
                             rows.value_or(even_leaves(a.partition.total(), comm.size())));
  return rows ? number_columns(runtime, std::move(csr), *rows, *rows)
              : distribute_rows(runtime, std::move(csr));
}

template RowMatrix<float> permuted(const Runtime&, const RowMatrix<float>&,
                                   const std::vector<std::int64_t>&,
                                   const std::optional<RowPartition>&);
template RowMatrix<double> permuted(const Runtime&, const RowMatrix<double>&,
                                    const std::vector<std::int64_t>&,
                                    const std::optional<RowPartition>&);

RowOrder::RowOrder(const Communicator& comm, RowPartition given, std::vector<std::int64_t> targets,
                   RowPartition rows)
    : comm_(&comm),
      given_(std::move(given)),
      rows_(std::move(rows)),
      targets_(std::move(targets)),
      plan_(std::in_place, comm, rows_, targets_) {}

std::vector<std::int64_t> RowOrder::user_rows() const {
  return to_solver(own_numbers(*comm_, given_));
}

ScatterPlan RowOrder::plan_to(std::span<const std::int64_t> user_rows) const {
  if (is_natural()) return {*comm_, rows_, user_rows};
  return {*comm_, rows_, ScatterPlan(*comm_, given_, user_rows).forward<std::int64_t>(targets_)};
}

ScatterPlan RowOrder::plan_to(const RowPartition& user_rows) const {
  if (is_natural()) return {*comm_, rows_, user_rows};
  return {*comm_, rows_, ScatterPlan(*comm_, given_, user_rows).forward<std::int64_t>(targets_)};
}

}  // namespace foxgrid::detail
