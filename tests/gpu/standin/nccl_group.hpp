// How the stand-in of NCCL runs one group of calls.
#pragma once

#include <mpi.h>

#include <cstddef>
#include <functional>
#include <memory>
#include <vector>

namespace foxgrid::standin {

// What queued work needs of a communicator.
struct NcclLink {
  // Collective over those ranks.
  explicit NcclLink(const std::vector<int>& world_ranks);
  NcclLink(const NcclLink&) = delete;
  NcclLink& operator=(const NcclLink&) = delete;
  ~NcclLink();

  MPI_Comm comm = MPI_COMM_NULL;
  bool has_stalled = false;
  bool is_aborted = false;
};

struct NcclCall {
  enum class Kind { send, receive, broadcast, allreduce, allgather };

  Kind kind;
  const void* from;  // null if this rank reads nothing
  void* to;          // null if it writes nothing
  std::size_t bytes;
  int peer;  // or the root

  [[nodiscard]] bool is_pairwise() const { return kind == Kind::send || kind == Kind::receive; }
  [[nodiscard]] std::size_t bytes_in(int ranks) const {
    return kind == Kind::allgather ? bytes * ranks : bytes;
  }
};

// Work for queue_nccl().
std::function<bool()> nccl_work(std::shared_ptr<NcclLink> link, std::vector<NcclCall> calls);

}  // namespace foxgrid::standin
