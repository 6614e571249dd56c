// Checks a solver's options, and fills in their defaults.
#pragma once

#include <cstdint>
#include <optional>

#include "krylov/methods.hpp"
#include "mpi/runtime.hpp"

namespace foxgrid::detail {

// Below this a matrix lives in the caches, and multigrid does not repay its set-up.
inline constexpr std::int64_t least_rows_for_effort = 15'000;

inline bool works_on_nodes(PreconditionerKind kind) {
  return kind == PreconditionerKind::amg || kind == PreconditionerKind::block_jacobi ||
         kind == PreconditionerKind::ilu;
}

// Whether the options name a factorization.
inline bool asks_for_factor(const SolverOptions& options) {
  return options.method == Method::cholesky || options.method == Method::direct ||
         options.preconditioner == PreconditionerKind::direct;
}

// Takes back what the choice of a preconditioner has filled in.
void forget_choices(SolverSetup& setup, const SolverOptions& requested);

// The rest is collective, and refuses what is bad or differs between the ranks.

template <class T>
SolverOptions completed_options(const Runtime& runtime, SolverOptions options, std::int64_t rows,
                                bool is_dense);
void check_tolerances(const Communicator& comm, const SolverOptions& options);
void check_reuse(const Communicator& comm, Reuse reuse);
// Returns whether the preconditioner has a matrix or a function of its own.
bool check_source(const Runtime& runtime, const SolverOptions& options, bool has_matrix,
                  bool has_function, bool function_runs_here);

}  // namespace foxgrid::detail
