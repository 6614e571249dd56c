#pragma once

#include "mpi/communicator.hpp"

namespace foxgrid::detail {

// Collective. Whether a Runtime on these ranks would give each a GPU that no other of them has.
// It makes no CUDA context, which would take some of a shared GPU's memory for each rank.
bool each_rank_has_own_gpu(const Communicator& comm);

}  // namespace foxgrid::detail
