#include "mpi/communicator.hpp"

#include <array>
#include <utility>

#include "kernels/base/failure.hpp"

namespace foxgrid::detail {
namespace {

MPI_Comm duplicate(MPI_Comm parent) {
  MPI_Comm comm = MPI_COMM_NULL;
  check_mpi(MPI_Comm_dup(parent, &comm));
  return comm;
}

}  // namespace

void check_mpi(int code) {
  if (code == MPI_SUCCESS) return;
  std::array<char, MPI_MAX_ERROR_STRING> text{};
  int length = 0;
  MPI_Error_string(code, text.data(), &length);
  throw machine_failure("MPI failed: {}", text.data());
}

Communicator::Communicator(MPI_Comm parent, Meter& meter, std::int64_t chunk_bytes)
    : Communicator(Adopt{duplicate(parent)}, meter, chunk_bytes) {}

Communicator::Communicator(Adopt owned, Meter& meter, std::int64_t chunk_bytes)
    : comm_(owned.comm), meter_(&meter), chunk_bytes_(chunk_bytes) {
  check_mpi(MPI_Comm_set_errhandler(comm_, MPI_ERRORS_RETURN));
  check_mpi(MPI_Comm_rank(comm_, &rank_));
  check_mpi(MPI_Comm_size(comm_, &size_));
}

Communicator::Communicator(Communicator&& other) noexcept
    : comm_(std::exchange(other.comm_, MPI_COMM_NULL)),
      rank_(other.rank_),
      size_(other.size_),
      meter_(other.meter_),
      chunk_bytes_(other.chunk_bytes_) {}

// A caller's objects often live until the end of main(), past MPI_Finalize.
Communicator::~Communicator() {
  int finalized = 0;
  MPI_Finalized(&finalized);
  if (comm_ != MPI_COMM_NULL && finalized == 0) MPI_Comm_free(&comm_);
}

Communicator Communicator::split(int colour) const {
  MPI_Comm part = MPI_COMM_NULL;
  check_mpi(MPI_Comm_split(comm_, colour, rank_, &part));
  return {Adopt{part}, *meter_, chunk_bytes_};
}

Communicator Communicator::split_by_node() const {
  MPI_Comm part = MPI_COMM_NULL;
  check_mpi(MPI_Comm_split_type(comm_, MPI_COMM_TYPE_SHARED, rank_, MPI_INFO_NULL, &part));
  return {Adopt{part}, *meter_, chunk_bytes_};
}

template <class Call>
void Communicator::collective(std::int64_t sent, std::int64_t received, const Call& call) const {
  if (size_ > 1) meter_->count(sent, received);
  meter_->wait_for([&] { check_mpi(call()); });
}

void Communicator::allreduce(void* values, std::int64_t count, std::int64_t item_bytes,
                             MPI_Datatype type, MPI_Op op) const {
  if (size_ == 1) return;
  in_chunks(count, item_bytes, [&](std::int64_t first, int items) {
    collective(items * item_bytes, items * item_bytes, [&] {
      return MPI_Allreduce(MPI_IN_PLACE, static_cast<char*>(values) + first * item_bytes, items,
                           type, op, comm_);
    });
  });
}

// In log2(ranks) rounds, which MPI_Scan does not promise.
std::int64_t Communicator::sum_before(std::int64_t value) const {
  constexpr int tag = static_cast<int>(Tag::prefix);
  std::int64_t through = value;
  collective(sizeof value, sizeof value, [&] {
    for (int distance = 1; distance < size_; distance *= 2) {
      const int up = rank_ + distance < size_ ? rank_ + distance : MPI_PROC_NULL;
      const int below = distance <= rank_ ? rank_ - distance : MPI_PROC_NULL;
      std::int64_t arrived = 0;
      check_mpi(MPI_Sendrecv(&through, 1, MPI_INT64_T, up, tag, &arrived, 1, MPI_INT64_T, below,
                             tag, comm_, MPI_STATUS_IGNORE));
      through += arrived;
    }
    return MPI_SUCCESS;
  });
  return through - value;
}

void Communicator::allgather_bytes(const void* own, void* all, int bytes) const {
  collective(bytes, std::int64_t{bytes} * (size_ - 1),
             [&] { return MPI_Allgather(own, bytes, MPI_BYTE, all, bytes, MPI_BYTE, comm_); });
}

void Communicator::broadcast_bytes(void* data, std::int64_t bytes, int root) const {
  in_chunks(bytes, 1, [&](std::int64_t first, int count) {
    collective(rank_ == root ? count : 0, rank_ == root ? 0 : count, [&] {
      return MPI_Bcast(static_cast<char*>(data) + first, count, MPI_BYTE, root, comm_);
    });
  });
}

void Communicator::broadcast(std::string& text, int root) const {
  std::int64_t length = std::ssize(text);
  broadcast(length, root);
  text.resize(length);
  broadcast_bytes(text.data(), length, root);
}

void Communicator::barrier() const {
  collective(0, 0, [&] { return MPI_Barrier(comm_); });
}

void Communicator::start(const Outgoing& send, Tag tag, std::vector<MPI_Request>& requests) const {
  in_chunks(std::ssize(send.bytes), 1, [&](std::int64_t first, int count) {
    check_mpi(MPI_Isend(send.bytes.data() + first, count, MPI_BYTE, send.peer,
                        static_cast<int>(tag), comm_, &requests.emplace_back()));
  });
}

void Communicator::start(const Incoming& receive, Tag tag,
                         std::vector<MPI_Request>& requests) const {
  in_chunks(std::ssize(receive.bytes), 1, [&](std::int64_t first, int count) {
    check_mpi(MPI_Irecv(receive.bytes.data() + first, count, MPI_BYTE, receive.peer,
                        static_cast<int>(tag), comm_, &requests.emplace_back()));
  });
}

void Communicator::exchange(std::span<const Outgoing> sends,
                            std::span<const Incoming> receives) const {
  std::vector<MPI_Request> requests;
  for (const Incoming& receive : receives) {
    if (receive.peer != rank_) meter_->bytes_received += std::ssize(receive.bytes);
    start(receive, Tag::host, requests);
  }
  for (const Outgoing& send : sends) {
    if (send.peer != rank_ && !send.bytes.empty()) meter_->count(std::ssize(send.bytes), 0);
    start(send, Tag::host, requests);
  }
  meter_->wait_for([&] {
    check_mpi(MPI_Waitall(static_cast<int>(requests.size()), requests.data(), MPI_STATUSES_IGNORE));
  });
}

}  // namespace foxgrid::detail
