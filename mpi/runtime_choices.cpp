// How the ranks of a Runtime settle on one device and one transport.
#include <array>

#include "mpi/gpu_network.hpp"
#include "mpi/runtime.hpp"

namespace foxgrid::detail {
namespace {

// Collective. Processes number their GPUs as they like, so the bus tells them apart.
std::vector<int> sharers_of(const GpuDevice& gpu, const Communicator& node) {
  std::array<char, 32> own{};
  gpu.facts().bus_id.copy(own.data(), own.size());
  const auto all = node.allgather(own);
  std::vector<int> sharers;
  for (int rank = 0; rank < node.size(); ++rank) {
    if (all[rank] == own) sharers.push_back(rank);
  }
  return sharers;
}

}  // namespace

void Runtime::choose_device(const std::string& choice, int gpu) {
  if (choice == "cpu") return;
  try {
    agree(comm_, [&] {
      if (const int count = cuda_device_count(); gpu < -1 || (count > 0 && gpu >= count)) {
        throw bad_input("there is no GPU {}; this process sees {}, counted from 0", gpu, count);
      }
      const bool is_alone = gpu < 0 && node_.size() == 1;
      gpu_ = is_alone ? make_best_cuda_device() : make_cuda_device(gpu < 0 ? node_.rank() : gpu);
    });
    gpu_sharers_ = sharers_of(*gpu_, node_);
  } catch (const AgreedFailure& failure) {
    gpu_.reset();
    if (failure.blame() == Blame::input) throw;
    if (choice == "cuda") {
      throw AgreedFailure(
          machine_failure("the cuda device is not available: {}; use cpu", failure.what()));
    }
    fallback_ = {fmt::format("using the CPU, as {}", failure.what()),
                 comm_.any(has_cuda_hardware())};
  }
}

void Runtime::choose_network(const std::string& choice, double timeout_seconds) {
  std::string obstacle;
  if (choice == "nccl" || (choice == "auto" && gpu_ && comm_.size() > 1)) {
    try {
      if (!gpu_) throw AgreedFailure(machine_failure("the device is the CPU"));
      if (comm_.any(gpu_sharers_.size() > 1)) {
        throw AgreedFailure(machine_failure("ranks share a GPU"));
      }
      agree(comm_, [&] { network_ = make_nccl_network(*gpu_, comm_, timeout_seconds); });
      transport_ = network_->connect(comm_);
      replays_ = true;
      return;
    } catch (const AgreedFailure& failure) {
      network_.reset();
      obstacle = failure.what();
    }
    if (choice == "nccl") {
      throw AgreedFailure(
          machine_failure("the nccl transport is not available: {}; use mpi", obstacle));
    }
  }
  const bool is_gpu_aware = gpu_ && !comm_.any(!mpi_is_gpu_aware());
  agree(comm_, [&] {
    network_ = gpu_ ? make_staged_network(*gpu_, *transfer_, meter_, is_gpu_aware, timeout_seconds)
                    : make_mpi_network(meter_);
  });
  transport_ = network_->connect(comm_);
  replays_ = gpu_ && comm_.size() == 1;
  if (!gpu_ || comm_.size() == 1) return;
  fallback_ = {is_gpu_aware ? "using GPU-aware MPI" : "using MPI through pinned memory",
               !obstacle.empty()};
  if (!obstacle.empty()) fallback_.note += fmt::format(", as {}", obstacle);
}

}  // namespace foxgrid::detail
