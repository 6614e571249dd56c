// An owned MPI communicator, and blocking collectives on host memory for set-up and I/O.
#pragma once

#include <mpi.h>

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <type_traits>
#include <vector>

#include "kernels/base/integers.hpp"
#include "mpi/meter.hpp"

namespace foxgrid::detail {

// Throws a Failure that names the MPI error.
void check_mpi(int code);

// Messages of the kinds that can be under way together never match each other.
enum class Tag : int { host, counts, transport, prefix };

struct Outgoing {
  int peer;
  std::span<const std::byte> bytes;
};

struct Incoming {
  int peer;
  std::span<std::byte> bytes;
};

// Every call but the accessors and exchange() is collective.
class Communicator {
 public:
  // MPI counts in int, so longer messages go in chunks.
  static constexpr std::int64_t default_chunk_bytes = std::int64_t{1} << 30;

  // Duplicates `parent`. The meter must outlive this communicator and those split from it.
  Communicator(MPI_Comm parent, Meter& meter, std::int64_t chunk_bytes = default_chunk_bytes);
  Communicator(Communicator&& other) noexcept;
  Communicator& operator=(Communicator&&) = delete;
  ~Communicator();

  // The ranks of one colour, in their present order.
  [[nodiscard]] Communicator split(int colour) const;
  // The ranks that share this one's memory.
  [[nodiscard]] Communicator split_by_node() const;

  [[nodiscard]] MPI_Comm get() const { return comm_; }
  [[nodiscard]] int rank() const { return rank_; }
  [[nodiscard]] int size() const { return size_; }
  [[nodiscard]] Meter& meter() const { return *meter_; }

  // Calls body(first, count) for each chunk of `count` items.
  template <class Body>
  void in_chunks(std::int64_t count, std::int64_t item_bytes, const Body& body) const {
    const std::int64_t chunk = std::max<std::int64_t>(1, chunk_bytes_ / item_bytes);
    for (std::int64_t first = 0; first < count; first += chunk) {
      body(first, static_cast<int>(std::min(chunk, count - first)));
    }
  }

  template <class T>
  void reduce(std::span<T> values, MPI_Op op) const {
    allreduce(values.data(), std::ssize(values), sizeof(T), datatype<T>(), op);
  }
  template <class T>
  [[nodiscard]] T reduced(T value, MPI_Op op) const {
    reduce(std::span(&value, 1), op);
    return value;
  }
  [[nodiscard]] bool any(bool value) const { return reduced(value ? 1 : 0, MPI_MAX) != 0; }

  // The sum over the lower ranks.
  [[nodiscard]] std::int64_t sum_before(std::int64_t value) const;

  template <class T>
  [[nodiscard]] std::vector<T> allgather(const T& value) const {
    static_assert(std::is_trivially_copyable_v<T>);
    std::vector<T> all(size_);
    allgather_bytes(&value, all.data(), sizeof(T));
    return all;
  }

  // All ranks give equally many bytes.
  [[nodiscard]] std::vector<std::byte> allgather(std::span<const std::byte> own) const {
    std::vector<std::byte> all(own.size() * size_);
    allgather_bytes(own.data(), all.data(), static_cast<int>(own.size()));
    return all;
  }

  template <class T>
  void broadcast(T& value, int root) const {
    static_assert(std::is_trivially_copyable_v<T>);
    broadcast_bytes(&value, sizeof(T), root);
  }
  void broadcast(std::string& text, int root) const;
  void broadcast(std::span<std::byte> bytes, int root) const {
    broadcast_bytes(bytes.data(), std::ssize(bytes), root);
  }

  void barrier() const;

  // Pairs match in order. A rank may send to itself.
  void exchange(std::span<const Outgoing> sends, std::span<const Incoming> receives) const;
  // The halves of a non-blocking exchange. They leave the meter alone.
  void start(const Outgoing& send, Tag tag, std::vector<MPI_Request>& requests) const;
  void start(const Incoming& receive, Tag tag, std::vector<MPI_Request>& requests) const;

 private:
  struct Adopt {
    MPI_Comm comm;
  };
  Communicator(Adopt owned, Meter& meter, std::int64_t chunk_bytes);

  template <class T>
  static MPI_Datatype datatype() {
    if constexpr (std::is_same_v<T, int>) return MPI_INT;
    if constexpr (std::is_same_v<T, std::int64_t>) return MPI_INT64_T;
    if constexpr (std::is_same_v<T, std::uint64_t>) return MPI_UINT64_T;
    if constexpr (std::is_same_v<T, float>) return MPI_FLOAT;
    if constexpr (std::is_same_v<T, double>) return MPI_DOUBLE;
    if constexpr (std::is_same_v<T, long double>) return MPI_LONG_DOUBLE;
  }

  template <class Call>
  void collective(std::int64_t sent, std::int64_t received, const Call& call) const;
  void allreduce(void* values, std::int64_t count, std::int64_t item_bytes, MPI_Datatype type,
                 MPI_Op op) const;
  void allgather_bytes(const void* own, void* all, int bytes) const;
  void broadcast_bytes(void* data, std::int64_t bytes, int root) const;

  MPI_Comm comm_;
  int rank_ = 0;
  int size_ = 0;
  Meter* meter_;
  std::int64_t chunk_bytes_;
};

}  // namespace foxgrid::detail
