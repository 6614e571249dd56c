#include "cli/launcher.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <cstdlib>
#include <thread>

#include "cli/arguments.hpp"

namespace foxgrid::cli {
namespace {

// 0 if it is not set.
long number_in_environment(const char* name) {
  const char* text = std::getenv(name);
  return text == nullptr ? 0 : std::strtol(text, nullptr, 10);
}

}  // namespace

std::optional<long> rank_from_launcher() {
  for (const char* name :
       {"PMIX_RANK", "PMI_RANK", "OMPI_COMM_WORLD_RANK", "PALS_RANKID", "SLURM_PROCID"}) {
    if (std::getenv(name) != nullptr) return std::max(0L, number_in_environment(name));
  }
  return std::nullopt;
}

void allow_start_without_peers() {
#if defined(OPEN_MPI) && OMPI_MAJOR_VERSION < 5
  // The last is how a site can choose Slurm's PMI-1, which leaves no other trace.
  for (const char* sign : {"PMIX_RANK", "PMI_RANK", "OMPI_MCA_pmix"}) {
    if (std::getenv(sign) != nullptr) return;
  }
  unsetenv("SLURM_STEP_ID");
#endif
}

void require_connected_ranks() {
  int ranks = 0;
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  const long tasks = number_in_environment("SLURM_STEP_NUM_TASKS");
  if (ranks > 1 || tasks <= 1 || number_in_environment("FOXGRID_SEPARATE_TASKS") != 0) return;
  // An mpirun inside a step passes the step's variables on to ranks that srun did not start.
  if (std::getenv("OMPI_COMM_WORLD_SIZE") != nullptr || std::getenv("MPI_LOCALNRANKS") != nullptr)
    return;
  if (number_in_environment("SLURM_PROCID") != 0) {
    // Task 0 speaks for all, and srun may end it as soon as another has failed.
    MPI_Finalize();
    std::this_thread::sleep_for(std::chrono::seconds(2));
    std::exit(2);
  }
  refuse(fmt::format(
      "srun started {0} tasks, but MPI did not connect them, so each would do the whole job; use "
      "srun --mpi=pmix (srun --mpi=list shows the choices) or mpirun, or set "
      "FOXGRID_SEPARATE_TASKS=1 if you do want {0} separate runs",
      tasks));
}

}  // namespace foxgrid::cli
