#include "gpu/standin/nccl_group.hpp"

#include <cstring>
#include <list>
#include <utility>

#include "gpu/standin/standin.hpp"

namespace foxgrid::standin {
namespace {

// MPI works on copies, since it may advance while device memory is not mapped.
using Copies = std::vector<std::vector<std::byte>>;

// MPI may still write to those of an aborted group.
std::list<Copies> abandoned;

class Group {
 public:
  Group(std::shared_ptr<NcclLink> link, std::vector<NcclCall> calls)
      : link_(std::move(link)), calls_(std::move(calls)) {}

  bool operator()() {
    if (link_->is_aborted) {
      abandoned.push_back(std::exchange(copies_, {}));
      return true;
    }
    if (machine().nccl_stalls || machine().nccl_fails) {
      link_->has_stalled = true;
      return false;
    }
    if (copies_.empty()) {
      for (const NcclCall& call : calls_) start(call);
    }
    std::vector<MPI_Status> statuses(requests_.size());
    int done = 0;
    for (const double until = MPI_Wtime() + 0.005; done == 0 && MPI_Wtime() < until;) {
      MPI_Testall(static_cast<int>(requests_.size()), requests_.data(), &done, statuses.data());
    }
    if (done == 0) return false;
    for (std::size_t i = 0; i < calls_.size(); ++i) deliver(calls_[i], copies_[i], statuses[i]);
    copies_.clear();
    requests_.clear();
    return true;
  }

 private:
  void start(const NcclCall& call) {
    MPI_Comm comm = link_->comm;
    int rank = 0;
    int ranks = 0;
    MPI_Comm_rank(comm, &rank);
    MPI_Comm_size(comm, &ranks);
    std::byte* data = copies_.emplace_back(call.bytes_in(ranks)).data();
    const std::size_t own = call.kind == NcclCall::Kind::allgather ? rank * call.bytes : 0;
    if (call.from != nullptr) std::memcpy(data + own, call.from, call.bytes);
    const auto bytes = static_cast<int>(call.bytes);
    MPI_Request* request = &requests_.emplace_back();
    switch (call.kind) {
      case NcclCall::Kind::send:  // it ends only once its receive has started
        MPI_Issend(data, bytes, MPI_BYTE, call.peer, 0, comm, request);
        break;
      case NcclCall::Kind::receive:
        MPI_Irecv(data, bytes, MPI_BYTE, call.peer, 0, comm, request);
        break;
      case NcclCall::Kind::broadcast:
        MPI_Ibcast(data, bytes, MPI_BYTE, call.peer, comm, request);
        break;
      case NcclCall::Kind::allreduce:
        MPI_Iallreduce(MPI_IN_PLACE, data, bytes / 8, MPI_INT64_T, MPI_SUM, comm, request);
        break;
      case NcclCall::Kind::allgather:
        MPI_Iallgather(MPI_IN_PLACE, 0, MPI_BYTE, data, bytes, MPI_BYTE, comm, request);
        break;
    }
  }

  static void deliver(const NcclCall& call, const std::vector<std::byte>& copy,
                      const MPI_Status& status) {
    if (call.kind == NcclCall::Kind::receive) {
      int bytes = 0;
      MPI_Get_count(&status, MPI_BYTE, &bytes);
      if (bytes != std::ssize(copy)) fail("an ncclRecv that is longer than its ncclSend");
    }
    if (call.to != nullptr) std::memcpy(call.to, copy.data(), copy.size());
  }

  std::shared_ptr<NcclLink> link_;
  std::vector<NcclCall> calls_;
  Copies copies_;  // empty between runs
  std::vector<MPI_Request> requests_;
};

}  // namespace

NcclLink::NcclLink(const std::vector<int>& world_ranks) {
  MPI_Group world = MPI_GROUP_NULL;
  MPI_Group members = MPI_GROUP_NULL;
  MPI_Comm_group(MPI_COMM_WORLD, &world);
  MPI_Group_incl(world, static_cast<int>(world_ranks.size()), world_ranks.data(), &members);
  MPI_Comm_create_group(MPI_COMM_WORLD, members, 0, &comm);
  MPI_Group_free(&members);
  MPI_Group_free(&world);
}

NcclLink::~NcclLink() {
  int finalized = 0;
  MPI_Finalized(&finalized);
  if (finalized == 0 && !is_aborted) MPI_Comm_free(&comm);
}

std::function<bool()> nccl_work(std::shared_ptr<NcclLink> link, std::vector<NcclCall> calls) {
  return Group(std::move(link), std::move(calls));
}

}  // namespace foxgrid::standin
