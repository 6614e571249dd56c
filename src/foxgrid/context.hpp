#pragma once

#include <mpi.h>

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "kernels/base/portable.hpp"

namespace foxgrid {
namespace detail {
struct Access;
class Session;
}  // namespace detail

// Such as "0.1.0".
FOXGRID_EXPORT std::string version();

struct ContextOptions {
  std::string device = "auto";     // or "cpu" or "cuda"
  std::string transport = "auto";  // or "mpi" or "nccl"
  std::string simd = "auto";       // or "avx512", "avx2", "neon" or "portable"
  // Threads in this rank. 0 is its share of the node's cores, at most OMP_NUM_THREADS, or one
  // thread if MPI was started with MPI_THREAD_SINGLE.
  int threads = 0;
  // Called on a rank that has failed in a way that the others cannot be told of. The job is
  // aborted if it returns. The default prints the message.
  std::function<void(const std::string& message)> on_fatal_error = {};
  // The index of this rank's GPU. With -1 it is the rank's number on its node, modulo the number of
  // GPUs, and a rank that is alone there takes the fastest.
  int gpu = -1;
};

// This rank's traffic since the context was made.
struct Traffic {
  std::int64_t bytes_sent = 0;
  std::int64_t bytes_received = 0;
  std::int64_t messages = 0;
  double wait_seconds = 0;
};

// What a part of a call took on this rank.
struct Cost {
  double seconds = 0;
  Traffic traffic = {};
};

// What a context runs on, as this rank sees it.
struct Resources {
  std::string device;
  std::string transport;
  std::string simd;
  std::string blas;
  int threads = 0;
  int cores = 0;  // this rank's share of the node's
  int gpu = -1;   // its index, or -1 on the CPU
  std::string gpu_model;
  std::int64_t memory_bytes = 0;  // of the GPU, or else of the node
  // Why `auto` took the CPU, or how GPUs communicate without NCCL. The same on all ranks.
  std::string note;
  // The note tells of a GPU that is left idle, or of GPUs that NCCL could not join.
  bool wastes_hardware = false;
  // The physical cores that this rank may run on, each named by its first hardware thread.
  std::vector<int> allowed_cores = {};
};

// The ranks and devices that matrices and solvers live on. Copies share one context, and what is
// made from it keeps it alive. Use it from the thread that started MPI. Calls leave that
// thread's current GPU as it was; one that had none gets the context's.
class FOXGRID_EXPORT Context {
 public:
  // Collective. Works on a duplicate of `comm`. MPI must be running.
  explicit Context(MPI_Comm comm, const ContextOptions& options = {});

  [[nodiscard]] int rank() const;
  [[nodiscard]] int ranks() const;
  [[nodiscard]] Resources resources() const;
  [[nodiscard]] Traffic traffic() const;

 private:
  friend struct detail::Access;
  std::shared_ptr<detail::Session> state_;
};

// Median times on the slowest rank. One rank has nothing to move, and they are 0.
struct NetworkBenchResult {
  double shift_seconds = 0;      // every rank sends the message to the next, in a ring
  double broadcast_seconds = 0;  // rank 0 sends it to all
  double allreduce_seconds = 0;  // of one dot product, whatever the message
  bool correct = false;
};

// Collective. Times and checks the transport, with a message of `bytes` in the device's memory.
FOXGRID_EXPORT NetworkBenchResult bench_network(const Context& context, std::int64_t bytes,
                                                int repeats = 7);

}  // namespace foxgrid
