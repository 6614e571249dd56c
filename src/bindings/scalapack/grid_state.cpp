#include "bindings/scalapack/grid_state.hpp"

#include <charconv>
#include <cstdlib>
#include <string_view>
#include <utility>

#include "kernels/dense/blas_threads.hpp"
#include "mpi/own_gpu.hpp"

namespace foxgrid::detail::pblas {
namespace {

std::string_view environment(const char* name) {
  const char* text = std::getenv(name);
  return text != nullptr ? text : "";
}

std::int64_t workspace_setting(std::string_view text) {
  if (text.empty()) return 0;
  std::int64_t count = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), count);
  const std::string_view suffix = text.substr(end - text.data());
  const std::size_t unit =
      suffix.size() == 1 ? std::string_view("KMGkmg").find(suffix) : std::string_view::npos;
  const int shift = unit == std::string_view::npos ? 0 : 10 * static_cast<int>(unit % 3 + 1);
  if (error != std::errc() || count < 0 || count > (INT64_MAX >> shift) ||
      (shift == 0 && !suffix.empty())) {
    throw bad_input(
        "FOXGRID_PGEMM_WORKSPACE is '{}'; it must be a whole number of bytes, which may end in K, "
        "M or G",
        text);
  }
  return count << shift;
}

DropInSettings::Where device_setting(std::string_view text) {
  if (text.empty() || text == "auto") return DropInSettings::Where::automatic;
  if (text == "cpu") return DropInSettings::Where::cpu;
  if (text == "cuda") return DropInSettings::Where::cuda;
  throw bad_input("FOXGRID_PGEMM_DEVICE is '{}'; the choices are auto, cpu and cuda", text);
}

DropInSettings read_settings() {
  const std::string_view verbose = environment("FOXGRID_PGEMM_VERBOSE");
  return {device_setting(environment("FOXGRID_PGEMM_DEVICE")),
          workspace_setting(environment("FOXGRID_PGEMM_WORKSPACE")),
          !verbose.empty() && verbose != "0"};
}

// A ScaLAPACK program sets its threads through its BLAS, whatever it asked of MPI. They are kept,
// up to the rank's share of the cores.
std::unique_ptr<Runtime> make_cpu_runtime(MPI_Comm comm) {
  auto runtime = std::make_unique<Runtime>(comm, RuntimeOptions{.device = "cpu"});
  const int of_blas = blas_threads();
  const int threads = of_blas > 0 ? std::min(of_blas, runtime->cores()) : runtime->threads();
  if (!runtime->comm().any(threads != runtime->threads())) return runtime;
  return std::make_unique<Runtime>(comm, RuntimeOptions{.device = "cpu", .threads = threads});
}

// Collective. A ScaLAPACK program often has a rank on each core, and all of those on one GPU would
// be slower than the cores. The ranks outside a grid cannot be asked which GPUs they take.
bool has_gpus_to_itself(const Communicator& grid) {
  int job_ranks = 0;
  check_mpi(MPI_Comm_size(MPI_COMM_WORLD, &job_ranks));
  return !grid.any(grid.size() < job_ranks) && each_rank_has_own_gpu(grid);
}

int make_state_key() {
  const auto release = [](MPI_Comm /*comm*/, int /*key*/, void* state, void* /*extra*/) {
    delete static_cast<GridState*>(state);
    return MPI_SUCCESS;
  };
  int key = MPI_KEYVAL_INVALID;
  check_mpi(MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, release, &key, nullptr));
  return key;
}

}  // namespace

GridState& GridState::of(const BlacsGrid& grid) {
  static const int key = make_state_key();
  MPI_Comm comm = grid.communicator();
  void* state = nullptr;
  int found = 0;
  check_mpi(MPI_Comm_get_attr(comm, key, &state, &found));
  if (found == 0) {
    state = new GridState(comm, grid);
    check_mpi(MPI_Comm_set_attr(comm, key, state));
  }
  return *static_cast<GridState*>(state);
}

GridState::GridState(MPI_Comm comm, const BlacsGrid& grid) : cpu_(make_cpu_runtime(comm)) {
  const Communicator& ranks = cpu_->comm();
  agree(ranks, [&] {
    if (ranks.size() != grid.rows * grid.cols || ranks.rank() != grid.rank()) {
      throw machine_failure(
          "this BLACS does not give a grid's communicator as the reference one does");
    }
    if (ranks.rank() == 0) settings_ = read_settings();
  });
  ranks.broadcast(settings_, 0);
}

Runtime* GridState::gpu(bool would_pay) {
  const bool is_demanded = settings_.device == DropInSettings::Where::cuda;
  if (!is_demanded && (settings_.device == DropInSettings::Where::cpu || !would_pay))
    return nullptr;
  if (!std::exchange(has_looked_for_gpu_, true) &&
      (is_demanded || has_gpus_to_itself(cpu_->comm()))) {
    gpu_ = std::make_unique<Runtime>(cpu_->comm().get(),
                                     RuntimeOptions{.device = is_demanded ? "cuda" : "auto"});
    if (gpu_->device_is_host()) gpu_.reset();
    if (gpu_) staging_ = std::make_unique<PinnedStaging>(*gpu_->gpu(), gpu_->compute());
  }
  return gpu_.get();
}

}  // namespace foxgrid::detail::pblas
