// The calls of NCCL that foxgrid makes, on MPI. A communicator is in progress after every call that
// may leave it so, and its work reaches the stream only when a poll ends that.
#include <mpi.h>
#include <nccl.h>
#include <sched.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <memory>
#include <set>
#include <utility>
#include <vector>

#include "gpu/standin/library.hpp"
#include "gpu/standin/nccl_group.hpp"
#include "kernels/cpu/host.hpp"

using foxgrid::standin::NcclCall;

// NCCL's header declares these types and functions.
// NOLINTBEGIN(readability-identifier-naming, readability-inconsistent-declaration-parameter-name)

struct ncclComm {
  int rank = 0;
  int size = 0;
  int gpu = 0;
  std::shared_ptr<foxgrid::standin::NcclLink> link = nullptr;
  int polls_left = 2;
  ncclResult_t outcome = ncclSuccess;
  bool is_finalized = false;
  bool has_run = false;
  std::vector<NcclCall> calls = {};  // of the open group, or of the one in progress
  cudaStream_t stream = nullptr;
  std::shared_ptr<void> held_by_graphs = std::make_shared<char>();
};

namespace foxgrid::standin {
namespace {

struct Id {
  int maker;  // in MPI_COMM_WORLD
  int tag;
};

int ids_made = 0;
int group_depth = 0;
std::set<ncclComm_t> communicators;
std::set<ncclComm_t> in_group;

int world_rank() {
  int rank = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  return rank;
}

ncclComm& alive(ncclComm_t comm) {
  if (!communicators.contains(comm)) fail("an NCCL communicator that is null or gone");
  return *comm;
}

ncclComm& ready(ncclComm_t comm) {
  if (alive(comm).polls_left > 0) fail("an NCCL communicator was used while in progress");
  if (comm->outcome != ncclSuccess) fail("an NCCL communicator was used after its error");
  return *comm;
}

// The members meet at the maker of the id. Returns the world rank and the GPU of each.
std::vector<std::array<int, 2>> meet(Id id, int rank, int size) {
  std::vector<std::array<int, 2>> members(size);
  std::array own{rank, world_rank(), current_gpu()};
  if (world_rank() != id.maker) {
    MPI_Send(own.data(), 3, MPI_INT, id.maker, id.tag, MPI_COMM_WORLD);
    MPI_Recv(members.data(), 2 * size, MPI_INT, id.maker, id.tag, MPI_COMM_WORLD,
             MPI_STATUS_IGNORE);
    return members;
  }
  for (int i = 0; i < size; ++i) {
    if (i > 0) {
      MPI_Recv(own.data(), 3, MPI_INT, MPI_ANY_SOURCE, id.tag, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    }
    members.at(own[0]) = {own[1], own[2]};
  }
  for (const auto& member : members) {
    if (member[0] == id.maker) continue;
    MPI_Send(members.data(), 2 * size, MPI_INT, member[0], id.tag, MPI_COMM_WORLD);
  }
  return members;
}

ncclResult_t submit(ncclComm_t comm, cudaStream_t stream, const NcclCall& call) {
  if (ready(comm).is_finalized) fail("an NCCL communicator was used after ncclCommFinalize");
  if (call.peer < 0 || call.peer >= comm->size) return ncclInvalidArgument;
  if (call.is_pairwise() && group_depth == 0) {
    fail("an ncclSend or ncclRecv outside a group, which blocks the stream until its peer's call");
  }
  if (call.bytes == 0) fail("an empty NCCL transfer, which the two sides may treat differently");
  if ((call.from != nullptr && !is_device_memory(call.from, call.bytes)) ||
      (call.to != nullptr && !is_device_memory(call.to, call.bytes_in(comm->size)))) {
    fail("an NCCL buffer that is not device memory, or too short");
  }
  if (!comm->calls.empty() && comm->stream != stream) fail("an NCCL group on two streams");
  if (comm->gpu != current_gpu()) fail("an NCCL call while another GPU is the current one");
  ncclGroupStart();
  comm->stream = stream;
  comm->calls.push_back(call);
  in_group.insert(comm);
  return ncclGroupEnd();
}

std::size_t bytes_in(std::size_t count, ncclDataType_t type) {
  if (type != ncclUint8 && type != ncclInt64) fail("an NCCL type that the stand-in does not have");
  return type == ncclUint8 ? count : 8 * count;
}

void require_no_graph(ncclComm_t comm, const std::string& call) {
  if (alive(comm).held_by_graphs.use_count() > 1) {
    fail(call + " waits for ever, as a graph that captured the communicator is alive");
  }
}

// NCCL's threads keep within the affinity of the one that makes the communicator.
void require_unpinned_thread() {
  cpu_set_t mask;
  if (sched_getaffinity(0, sizeof mask, &mask) == 0 &&
      CPU_COUNT(&mask) < std::ssize(detail::usable_cores())) {
    fail("NCCL's threads would be pinned to the core of the thread that polls them");
  }
}

void remove(ncclComm_t comm) {
  communicators.erase(comm);
  delete comm;
}

}  // namespace
}  // namespace foxgrid::standin

using namespace foxgrid::standin;

ncclResult_t ncclGetVersion(int* version) {
  *version = machine().has_nccl ? NCCL_VERSION_CODE : NCCL_VERSION(2, 7, 8);
  return ncclSuccess;
}

const char* ncclGetErrorString(ncclResult_t result) {
  return result == ncclRemoteError ? "remote process exited" : "refused by the stand-in NCCL";
}

const char* ncclGetLastError(ncclComm_t /*comm*/) { return ""; }

ncclResult_t ncclGetUniqueId(ncclUniqueId* unique) {
  const Id id{world_rank(), 10'000 + ids_made++ % 10'000};
  std::memcpy(unique, &id, sizeof id);
  return ncclSuccess;
}

ncclResult_t ncclCommInitRankConfig(ncclComm_t* comm, int size, ncclUniqueId unique, int rank,
                                    ncclConfig_t* config) {
  if (config->magic != 0xcafebeef || rank < 0 || rank >= size) return ncclInvalidArgument;
  if (config->blocking != 0) fail("a blocking NCCL communicator, which cannot be aborted safely");
  require_unpinned_thread();
  Id id{};
  std::memcpy(&id, &unique, sizeof id);
  std::vector<int> world_ranks;
  std::set<int> gpus;
  for (const auto& member : meet(id, rank, size)) {
    world_ranks.push_back(member[0]);
    gpus.insert(member[1]);
  }
  *comm = new ncclComm{rank, size, current_gpu(), std::make_shared<NcclLink>(world_ranks)};
  communicators.insert(*comm);
  if (std::ssize(gpus) < size) (*comm)->outcome = ncclInvalidUsage;
  if (machine().nccl_cannot_connect) (*comm)->outcome = ncclUnhandledCudaError;
  return ncclInProgress;
}

ncclResult_t ncclCommGetAsyncError(ncclComm_t comm, ncclResult_t* state) {
  if (alive(comm).polls_left > 0 && --comm->polls_left == 0 && !comm->calls.empty()) {
    if (is_capturing(comm->stream) && !comm->has_run) fail("NCCL was captured with no warm-up");
    if (is_capturing(comm->stream)) retain_in_graph(comm->held_by_graphs);
    comm->has_run = true;
    if (queue_nccl(comm->stream, nccl_work(comm->link, std::exchange(comm->calls, {}))) !=
        cudaSuccess) {
      comm->outcome = ncclUnhandledCudaError;
    }
  }
  if (machine().nccl_fails && comm->link->has_stalled) comm->outcome = ncclRemoteError;
  *state = comm->polls_left > 0 ? ncclInProgress : comm->outcome;
  return ncclSuccess;
}

ncclResult_t ncclCommFinalize(ncclComm_t comm) {
  require_no_graph(comm, "ncclCommFinalize");
  ready(comm).is_finalized = true;
  comm->polls_left = 2;
  return ncclInProgress;
}

ncclResult_t ncclCommDestroy(ncclComm_t comm) {
  if (ready(comm).link.use_count() > 1) {
    fail("ncclCommDestroy waits for ever, as a graph or a stream still has work of it");
  }
  remove(comm);
  return ncclSuccess;
}

ncclResult_t ncclCommAbort(ncclComm_t comm) {
  require_no_graph(comm, "ncclCommAbort");
  comm->link->is_aborted = true;
  remove(comm);
  return ncclSuccess;
}

ncclResult_t ncclGroupStart() {
  ++group_depth;
  return ncclSuccess;
}

ncclResult_t ncclGroupEnd() {
  if (group_depth == 0) return ncclInvalidUsage;
  if (--group_depth > 0 || in_group.empty()) return ncclSuccess;
  for (ncclComm_t comm : std::exchange(in_group, {})) comm->polls_left = 2;
  return ncclInProgress;
}

ncclResult_t ncclSend(const void* from, size_t count, ncclDataType_t type, int peer,
                      ncclComm_t comm, cudaStream_t stream) {
  return submit(comm, stream, {NcclCall::Kind::send, from, nullptr, bytes_in(count, type), peer});
}

ncclResult_t ncclRecv(void* to, size_t count, ncclDataType_t type, int peer, ncclComm_t comm,
                      cudaStream_t stream) {
  return submit(comm, stream, {NcclCall::Kind::receive, nullptr, to, bytes_in(count, type), peer});
}

ncclResult_t ncclBroadcast(const void* from, void* to, size_t count, ncclDataType_t type, int root,
                           ncclComm_t comm, cudaStream_t stream) {
  const bool is_root = alive(comm).rank == root;
  return submit(comm, stream,
                {NcclCall::Kind::broadcast, is_root ? from : nullptr,
                 is_root && from == to ? nullptr : to, bytes_in(count, type), root});
}

ncclResult_t ncclAllReduce(const void* from, void* to, size_t count, ncclDataType_t type,
                           ncclRedOp_t op, ncclComm_t comm, cudaStream_t stream) {
  if (type != ncclInt64 || op != ncclSum) fail("a reduction that the stand-in does not have");
  return submit(comm, stream, {NcclCall::Kind::allreduce, from, to, bytes_in(count, type), 0});
}

ncclResult_t ncclAllGather(const void* from, void* to, size_t count, ncclDataType_t type,
                           ncclComm_t comm, cudaStream_t stream) {
  const std::size_t bytes = bytes_in(count, type);
  const std::size_t offset =
      reinterpret_cast<std::uintptr_t>(from) - reinterpret_cast<std::uintptr_t>(to);
  if (offset < bytes * alive(comm).size && offset != bytes * comm->rank) {
    fail("an ncclAllGather in place whose input is not this rank's part");
  }
  return submit(comm, stream, {NcclCall::Kind::allgather, from, to, bytes, 0});
}

// NOLINTEND(readability-identifier-naming, readability-inconsistent-declaration-parameter-name)
