// What the drop-in keeps for a BLACS grid between calls: communicators, settings, and a small
// workspace.
#pragma once

#include <cstdint>
#include <memory>

#include "bindings/scalapack/blacs.hpp"
#include "kernels/buffer.hpp"
#include "kernels/dense/pinned_staging.hpp"
#include "mpi/runtime.hpp"

namespace foxgrid::detail::pblas {

// From the environment of the grid's first rank.
struct DropInSettings {
  enum class Where { automatic, cpu, cuda };

  Where device = Where::automatic;
  std::int64_t workspace_bytes = 0;  // 0 is the default
  bool verbose = false;
};

class GridState {
 public:
  // Collective at a grid's first call. The state hangs on the grid's communicator and ends with it,
  // since the BLACS reuse the numbers of contexts.
  static GridState& of(const BlacsGrid& grid);

  [[nodiscard]] const DropInSettings& settings() const { return settings_; }
  [[nodiscard]] Runtime& cpu() const { return *cpu_; }
  // For the CPU. Fresh pages would cost a small product a fifth of its time.
  [[nodiscard]] Buffer<std::byte>& scratch() { return scratch_; }
  void release_large_scratch() {
    constexpr std::int64_t most_kept_bytes = std::int64_t{8} << 20;
    if (scratch_.size() > most_kept_bytes) scratch_ = {};
  }
  // Collective. Null if the CPU is to be used.
  Runtime* gpu(bool would_pay);
  // Only once gpu() has given one.
  [[nodiscard]] PinnedStaging& staging() const { return *staging_; }

 private:
  GridState(MPI_Comm comm, const BlacsGrid& grid);

  std::unique_ptr<Runtime> cpu_;
  std::unique_ptr<Runtime> gpu_;
  std::unique_ptr<PinnedStaging> staging_;
  Buffer<std::byte> scratch_;
  bool has_looked_for_gpu_ = false;
  DropInSettings settings_;
};

}  // namespace foxgrid::detail::pblas
