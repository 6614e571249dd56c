// Seeded checks of a scan or partition kernel, through its stream and over all ranks. They deal in
// bytes, so that a test compiles only its kernel and its reference.
#pragma once

#include <gtest/gtest.h>

#include <array>
#include <cstring>
#include <functional>
#include <optional>
#include <vector>

#include "kernels/base/integers.hpp"
#include "kernels/buffer.hpp"
#include "kernels/primitives/partition_kernel.hpp"
#include "kernels/primitives/scan_kernel.hpp"
#include "mpi/site.hpp"

namespace foxgrid::test {

using Bytes = std::vector<std::byte>;

template <class T>
Bytes as_bytes(const std::vector<T>& items) {
  const auto* first = reinterpret_cast<const std::byte*>(items.data());
  return {first, first + items.size() * sizeof(T)};
}

// Random, and the same on every rank.
inline std::uint64_t bits_at(std::uint64_t i, std::uint64_t seed = 0) {
  return detail::hash_pair(seed, i);
}

// A type of any size, which may lie at any address.
template <int Size, int Alignment = 1>
struct alignas(Alignment) Blob {
  unsigned char bytes[Size];
};

template <class T>
T random_item(std::uint64_t i) {
  std::array<unsigned char, sizeof(T)> bytes{};
  for (std::size_t k = 0; k < sizeof(T); ++k) bytes[k] = bits_at(i, k + 1);
  T item;
  std::memcpy(&item, bytes.data(), sizeof item);
  return item;
}

// Device memory that starts `phase` bytes past a 16-byte border, between guard bytes.
class Guarded {
 public:
  static constexpr std::byte guard{0xa5};

  Guarded(detail::Device& device, detail::Stream& on, const Bytes& content, int phase);

  detail::DeviceSpan<std::byte> span() { return memory_.span().subspan(first_, size_); }
  template <class T>
  T* as() {
    return reinterpret_cast<T*>(span().data());
  }
  // Fails the test if a guard has changed.
  Bytes read();

 private:
  detail::Device& device_;
  detail::Stream& on_;
  std::int64_t first_;
  std::int64_t size_;
  detail::Buffer<std::byte> memory_;
};

testing::AssertionResult same_items(const Bytes& found, const Bytes& expected,
                                    std::int64_t item_bytes);

// What to try: each length with the chunk, and the rest of a case by chance.
struct Length {
  std::int64_t count;
  std::int64_t chunk;
};
using Lengths = std::vector<Length>;

// Around the borders of a thread, a warp, a tile and a chunk. The last is the longest.
Lengths border_lengths(std::int64_t per_thread, std::int64_t tile);
// More tiles than a look-back's window holds twice over.
Lengths long_lengths(std::int64_t tile);

struct ScanModel {
  Bytes input;
  Bytes prefixes;  // before each item, and after the last
  int item_alignment;
  int value_alignment;
  std::optional<std::int64_t> first_overflow = {};
};

using Groups = std::array<Bytes, detail::most_groups>;

struct PartitionModel {
  Bytes input;
  Bytes flags;
  int alignment;
  std::function<Groups(std::int64_t count)> groups;  // of the first `count` items
};

class GpuTest : public testing::Test {
 protected:
  GpuTest();

  detail::Device& device() { return *device_; }
  detail::Stream& stream() { return *stream_; }

  // Inclusive and exclusive, in one pass and two, in place and not; and the reduction.
  void check(detail::ScanKernel& kernel, const ScanModel& model, const Lengths& lengths);
  // Into separate outputs, in place where that is allowed, and only counting.
  void check(detail::PartitionKernel& kernel, const PartitionModel& model, const Lengths& lengths);

 private:
  struct Batch {
    detail::Range own;
    bool is_last;
  };

  std::int64_t below(std::int64_t limit);
  int next_phase(int alignment);
  std::vector<Batch> cut(std::int64_t count);
  detail::Site site(std::int64_t chunk) { return {comm_, *device_, *stream_, chunk}; }
  void check_scan(detail::ScanKernel& kernel, const ScanModel& model, Length length, bool exclusive,
                  bool two_sweeps);
  void check_reduce(detail::ScanKernel& kernel, const ScanModel& model, Length length);
  enum class Output { separate, in_place, none };
  void check_partition(detail::PartitionKernel& kernel, const PartitionModel& model, Length length,
                       Output output);

  detail::Meter meter_;
  detail::Communicator comm_{MPI_COMM_WORLD, meter_};
  std::unique_ptr<detail::Device> device_;
  std::unique_ptr<detail::Stream> stream_;
  std::uint64_t draws_ = 0;
  int phases_ = 0;
};

}  // namespace foxgrid::test
