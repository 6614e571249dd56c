// A prefix over the ranks in log2(ranks) rounds, where a gather would grow with the ranks.
#pragma once

#include <array>
#include <vector>

#include "mpi/agreement.hpp"

namespace foxgrid::detail {

// Collective. Returns the lower ranks' values joined in order, or on rank 0 `nothing`, which a join
// must ignore. join(left, right) is associative, returns a value of the same size, and may throw.
template <class Join>
std::vector<std::byte> joined_before(const Communicator& comm, const std::vector<std::byte>& own,
                                     std::vector<std::byte> nothing, const Join& join) {
  std::vector<std::byte> before = std::move(nothing);
  std::vector<std::byte> through = own;
  std::vector<std::byte> arrived(own.size());
  std::exception_ptr error;
  // After a round, `through` covers this rank and the 2 * distance - 1 below it.
  for (std::int64_t distance = 1; distance < comm.size(); distance *= 2) {
    const std::array up{Outgoing{static_cast<int>(comm.rank() + distance), through}};
    const std::array from_below{Incoming{static_cast<int>(comm.rank() - distance), arrived}};
    const bool receives = distance <= comm.rank();
    comm.exchange(std::span(up).first(comm.rank() + distance < comm.size() ? 1 : 0),
                  std::span(from_below).first(receives ? 1 : 0));
    try {
      if (!receives || error) continue;
      before = join(arrived, before);
      through = join(arrived, through);
    } catch (...) {
      error = std::current_exception();  // the other ranks are still exchanging
    }
  }
  share_error(comm, error);
  return before;
}

}  // namespace foxgrid::detail
