#include "mpi/delivery.hpp"

#include <algorithm>
#include <map>

namespace foxgrid::detail {

// Hoefler, Siebert and Lumsdaine's non-blocking consensus: a rank joins a barrier once its
// synchronous sends have been taken, and listens until the barrier completes.
std::vector<Parcel> announce(const Communicator& comm, std::span<const Parcel> outgoing) {
  constexpr int tag = static_cast<int>(Tag::counts);
  std::vector<std::int64_t> counts(outgoing.size());
  std::vector<MPI_Request> sends(outgoing.size());
  for (std::size_t i = 0; i < outgoing.size(); ++i) {
    counts[i] = outgoing[i].items.size();
    comm.meter().count(sizeof counts[i], 0);
    check_mpi(MPI_Issend(&counts[i], 1, MPI_INT64_T, outgoing[i].rank, tag, comm.get(), &sends[i]));
  }

  std::map<int, std::int64_t> heard;
  const auto listen_until_done = [&](std::vector<MPI_Request>& requests) {
    for (int done = 0; done == 0;) {
      int arrived = 0;
      MPI_Status status;
      check_mpi(MPI_Iprobe(MPI_ANY_SOURCE, tag, comm.get(), &arrived, &status));
      if (arrived != 0) {
        check_mpi(MPI_Recv(&heard[status.MPI_SOURCE], 1, MPI_INT64_T, status.MPI_SOURCE, tag,
                           comm.get(), MPI_STATUS_IGNORE));
        comm.meter().bytes_received += sizeof(std::int64_t);
      }
      check_mpi(MPI_Testall(static_cast<int>(requests.size()), requests.data(), &done,
                            MPI_STATUSES_IGNORE));
    }
  };
  comm.meter().wait_for([&] {
    listen_until_done(sends);
    std::vector<MPI_Request> barrier(1);
    check_mpi(MPI_Ibarrier(comm.get(), barrier.data()));
    listen_until_done(barrier);
  });

  std::vector<Parcel> incoming;
  std::int64_t first = 0;
  for (const auto& [rank, count] : heard) {
    incoming.push_back({rank, {first, first + count}});
    first += count;
  }
  return incoming;
}

}  // namespace foxgrid::detail
