// The table of the iterative methods.
#pragma once

#include <memory>
#include <string_view>

#include "foxgrid/solver.hpp"
#include "krylov/method.hpp"

namespace foxgrid::detail {

// What a method needs and offers.
struct MethodTraits {
  std::string_view name;       // in messages
  std::string_view iteration;  // what may diverge, in messages
  int vectors = 0;             // that it adds to the state's
  bool needs_symmetry = false;
  bool needs_definiteness = false;
  bool takes_preconditioner = false;  // else it has its own splitting or factor of the matrix
  bool needs_entries = false;         // so it cannot be matrix-free
  bool needs_diagonal = true;         // with no zeros
  bool takes_omega = false;
  bool has_checkpoints = true;
};

const MethodTraits& method_traits(Method method);

inline constexpr int default_restart = 30;
// The vectors in GMRES's basis, or zero for another method.
std::int64_t basis_length(const SolverOptions& options, std::int64_t rows);

// It borrows the state.
template <class T>
std::unique_ptr<IterativeMethod<T>> make_method(const SolverOptions& options, State<T>& state);

}  // namespace foxgrid::detail
