// Joins the ranks' parts of a list. Only for what may grow with the global size, such as the graph
// that an ordering is made from.
#pragma once

#include <algorithm>
#include <span>
#include <vector>

#include "kernels/base/large_lists.hpp"
#include "mpi/agreement.hpp"
#include "mpi/row_partition.hpp"

namespace foxgrid::detail {

// Collective. All the parts in the order of the ranks, on rank 0 alone.
template <class V>
std::vector<V> on_first_rank(const Communicator& comm, std::vector<V> own) {
  if (comm.size() == 1) return own;
  const RowPartition parts = RowPartition::gather(comm, std::ssize(own));
  const RowPartition first = RowPartition::gather(comm, comm.rank() == 0 ? parts.total() : 0);
  std::vector<V> all;
  agree(comm, [&] { resize_large(all, first.of(comm.rank()).size()); });
  repartition<V>(comm, parts, own, first, all);
  return all;
}

// Collective. Gives all ranks the list that rank 0 has.
template <class V>
void share_from_first_rank(const Communicator& comm, std::vector<V>& list) {
  std::size_t size = list.size();
  comm.broadcast(size, 0);
  agree(comm, [&] { resize_large(list, size); });
  comm.broadcast(std::as_writable_bytes(std::span(list)), 0);
}

// Collective. All the parts, on every rank.
template <class V>
std::vector<V> on_all_ranks(const Communicator& comm, std::vector<V> own) {
  std::vector<V> all = on_first_rank(comm, std::move(own));
  share_from_first_rank(comm, all);
  return all;
}

}  // namespace foxgrid::detail
