#include "sparse/given_matrix.hpp"

#include <algorithm>
#include <numeric>

#include "kernels/primitives/host_lists.hpp"

namespace foxgrid::detail {
namespace {

// Collective.
std::uint64_t hash_of_pattern(const Communicator& comm, const RowPattern& a) {
  std::uint64_t hash = 0;
  for (std::int32_t row = 0; row < a.local_rows(); ++row) {
    std::uint64_t of_row = a.numbering.global(row);
    for (auto e = a.starts[row]; e < a.starts[row + 1]; ++e)
      of_row = of_row * 0x9e3779b97f4a7c15U + a.numbering.global(a.columns[e]);
    hash += scramble(of_row);
  }
  return comm.reduced(hash, MPI_SUM);
}

// Sorts and merges the rows, and returns where each entry went, or nothing if none had to move.
template <class T>
std::vector<std::int64_t> sort_and_locate(const HostLists& lists, Csr<T>& csr) {
  if (csr.is_sorted()) return {};
  const std::vector<std::int64_t> starts = csr.starts;
  std::vector<std::int64_t> places = csr.columns;
  sort_and_merge(lists, csr);
  for (std::int64_t row = 0; row < csr.rows(); ++row) {
    const auto first = csr.columns.begin() + csr.starts[row];
    const auto last = csr.columns.begin() + csr.starts[row + 1];
    for (std::int64_t e = starts[row]; e < starts[row + 1]; ++e)
      places[e] = std::lower_bound(first, last, places[e]) - csr.columns.begin();
  }
  return places;
}

}  // namespace

template <class T>
GivenMatrix<T>::GivenMatrix(const Runtime& runtime, Csr<T> csr,
                            std::shared_ptr<const OwnedRows> owned)
    : owned_(std::move(owned)) {
  const Communicator& comm = runtime.comm();
  auto route = std::make_shared<Route>();
  route->given_entries = std::ssize(csr.values);
  agree(comm, [&] {
    runtime.device().kernels<T>();  // a device without solver kernels says so here, on all ranks
    route->sorted_places = sort_and_locate(runtime.host_lists(), csr);
  });
  route->sorted = RowPartition::gather(comm, std::ssize(csr.values));
  rows_ = owned_ ? deal_out_owned(runtime, std::move(csr), *route)
                 : distribute_rows(runtime, std::move(csr));
  route->held = partition_of_entries(comm, rows_);
  route_ = std::move(route);
  pattern_hash_ = hash_of_pattern(comm, rows_);
}

// The rows' lengths go first, and tell each entry its number in the whole matrix.
template <class T>
RowMatrix<T> GivenMatrix<T>::deal_out_owned(const Runtime& runtime, Csr<T> csr,
                                            Route& route) const {
  const Communicator& comm = runtime.comm();
  std::vector<std::int64_t> lengths;
  agree(comm, [&] { lengths.resize(csr.rows()); });
  for (std::int64_t row = 0; row < csr.rows(); ++row)
    lengths[row] = csr.starts[row + 1] - csr.starts[row];
  const auto starts_from = [&](const ScatterPlan& to_owners) {
    std::vector<std::int64_t> starts = to_owners.backward<std::int64_t>(lengths);
    agree(comm, [&] { starts.insert(starts.begin(), 0); });
    std::partial_sum(starts.begin(), starts.end(), starts.begin());
    return starts;
  };
  const RowPartition even = even_leaves(owned_->positions().total(), comm.size());
  const RowPartition partition =
      balance_leaves(comm, even, starts_from(ScatterPlan(comm, even, owned_->numbers())));
  const ScatterPlan to_owners(comm, partition, owned_->numbers());
  Csr<T> held{starts_from(to_owners), {}, {}};

  const RowPartition entries = RowPartition::gather(comm, held.starts.back());
  std::vector<std::int64_t> firsts;
  std::vector<std::int64_t> numbers;
  agree(comm, [&] {
    firsts.assign(held.starts.begin(), held.starts.end() - 1);
    numbers.resize(csr.values.size());
  });
  for (std::int64_t& first : firsts) first += entries.of(comm.rank()).first;
  firsts = to_owners.forward<std::int64_t>(firsts);
  for (std::int64_t row = 0; row < csr.rows(); ++row)
    std::iota(numbers.begin() + csr.starts[row], numbers.begin() + csr.starts[row + 1],
              firsts[row]);
  const ScatterPlan& plan = route.to_owned.emplace(comm, entries, numbers);
  held.columns = plan.backward<std::int64_t>(csr.columns);
  held.values = plan.backward<T>(csr.values);
  return number_columns(runtime, std::move(held), partition, partition);
}

template <class T>
void GivenMatrix<T>::set_values(const Communicator& comm, std::span<const T> values) {
  const Route& route = *route_;
  agree(comm, [&] {
    if (std::ssize(values) != route.given_entries) {
      throw bad_input("size mismatch: rank {} gave {} entries of the matrix, but now {} values",
                      comm.rank(), route.given_entries, values.size());
    }
    if (route.sorted_places.empty()) return;
    sorted_values_.assign(route.sorted.of(comm.rank()).size(), -T{0});  // adding to it is exact
    for (std::size_t e = 0; e < values.size(); ++e)
      sorted_values_[route.sorted_places[e]] += values[e];
    values = sorted_values_;
  });
  if (route.to_owned) return route.to_owned->backward(values, std::span(rows_.values), room_);
  repartition<T>(comm, route.sorted, values, route.held, rows_.values);
}

template class GivenMatrix<float>;
template class GivenMatrix<double>;

}  // namespace foxgrid::detail
