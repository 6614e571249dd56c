// Runs a kernel on the host, with a fiber for each CUDA thread.
#pragma once

#include <driver_types.h>

#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>

namespace foxgrid::standin {

// The runtime's part of a launch: it queues run_grid().
cudaError_t queue_kernel(int blocks, int threads, cudaStream_t stream, std::function<void()> body);

// Returns when every thread has run `body`.
void run_grid(int blocks, int threads, const std::function<void()>& body);

[[nodiscard]] bool in_kernel();

// The rest is for a kernel's threads.

void block_barrier(int line);

enum class Collective { sync, shuffle, ballot };

// Waits for the live lanes of `mask`. Returns the value of the lane `source` from a shuffle, and
// the lanes whose value is not 0 from a ballot.
std::uint64_t warp_collective(Collective kind, unsigned mask, std::uint64_t value, int source);

// Lets other threads run.
void yield();

// Says that the thread changed a word that others may be waiting for.
void note_progress();

// Counts one.
void note_atomic();

// The block's object for a declaration, which `key` identifies.
void* shared_object(int key, std::size_t bytes);

void check_aligned(const void* address, std::size_t bytes);

inline std::uint64_t releases = 0;  // of device memory

// An allocation, for as long as none has been released.
struct KnownArray {
  std::span<unsigned char> object;
  std::uint64_t as_of = 0;

  [[nodiscard, gnu::always_inline]] bool holds(const void* address, std::size_t bytes) const {
    const auto offset =
        reinterpret_cast<std::uintptr_t>(address) - reinterpret_cast<std::uintptr_t>(object.data());
    return as_of == releases && offset < object.size() && bytes <= object.size() - offset;
  }
};

// The bytes must be aligned to their number, and inside one allocation of device memory.
KnownArray check_global(const void* address, std::size_t bytes);

}  // namespace foxgrid::standin
