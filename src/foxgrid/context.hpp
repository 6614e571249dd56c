#pragma once

#include <mpi.h>

#include <cstdint>
#include <functional>
#include <memory>
#include <string>

namespace foxgrid {
namespace detail {
struct Access;
class Session;
}  // namespace detail

// Such as "0.1.0".
std::string version();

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
};

// This rank's traffic since the context was made.
struct Traffic {
  std::int64_t bytes_sent = 0;
  std::int64_t bytes_received = 0;
  std::int64_t messages = 0;
  double wait_seconds = 0;
};

// What a context runs on, as this rank sees it.
struct Resources {
  std::string device;
  std::string transport;
  std::string simd;
  std::string blas;
  int threads = 0;
  int cores = 0;  // this rank's share of the node's
};

// The ranks and devices that matrices and solvers live on. Copies share one context, and what is
// made from it keeps it alive. Use it from the thread that started MPI.
class Context {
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

}  // namespace foxgrid
