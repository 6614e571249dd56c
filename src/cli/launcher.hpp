// What started the job: mpirun, or srun, which may fail to connect its tasks.
#pragma once

#include <optional>

namespace foxgrid::cli {

// For before MPI starts. The rank that mpirun, mpiexec or srun gave this process, if one did.
std::optional<long> rank_from_launcher();

// For before MPI starts. In an srun step with nothing to connect to, Open MPI 4 would abort on
// every task, before foxgrid could name the fix. This lets it start alone, as other MPIs do.
void allow_start_without_peers();

// Throws an Error if srun started several tasks, and MPI left each in a job of its own.
void require_connected_ranks();

}  // namespace foxgrid::cli
