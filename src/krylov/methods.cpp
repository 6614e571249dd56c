#include "krylov/methods.hpp"

#include <array>

#include "krylov/bicgstab.hpp"
#include "krylov/cg.hpp"
#include "krylov/gmres.hpp"
#include "krylov/minres.hpp"
#include "krylov/pipelined_cg.hpp"
#include "krylov/richardson.hpp"
#include "krylov/vendor_cg.hpp"

namespace foxgrid::detail {
namespace {

template <class T>
using Made = std::unique_ptr<IterativeMethod<T>>;

template <class T>
struct MethodRow {
  Made<T> (*make)(State<T>&, const SolverOptions&);
  MethodTraits traits;
};

template <template <class> class Kind, class T>
Made<T> construct(State<T>& state, const SolverOptions& /*options*/) {
  return std::make_unique<Kind<T>>(state);
}

template <class T>
Made<T> construct_cg(State<T>& state, const SolverOptions& options) {
  return state.system.vendor != nullptr ? construct<VendorCg>(state, options)
                                        : construct<Cg>(state, options);
}

template <class T>
Made<T> construct_gmres(State<T>& state, const SolverOptions& options) {
  return std::make_unique<gmres::Gmres<T>>(state,
                                           basis_length(options, state.system.a.rows().total()));
}

// In the order of the enumerators.
template <class T>
constexpr std::array<MethodRow<T>, 11> method_table{{
    {construct_cg<T>,
     {.name = "CG",
      .iteration = "CG",
      .vectors = 1,
      .needs_symmetry = true,
      .needs_definiteness = true,
      .takes_preconditioner = true}},
    {construct<PipelinedCg, T>,
     {.name = "CG",
      .iteration = "CG",
      .vectors = 7,
      .needs_symmetry = true,
      .needs_definiteness = true,
      .takes_preconditioner = true}},
    {construct<Richardson, T>,
     {.name = "Jacobi", .iteration = "the Jacobi iteration", .takes_omega = true}},
    {construct<Richardson, T>,
     {.name = "Gauss-Seidel", .iteration = "the Gauss-Seidel iteration", .needs_entries = true}},
    {construct<Richardson, T>,
     {.name = "SOR", .iteration = "SOR", .needs_entries = true, .takes_omega = true}},
    {construct<Richardson, T>,
     {.name = "Cholesky",
      .iteration = "the refinement of Cholesky's solution",
      .needs_symmetry = true,
      .needs_definiteness = true,
      .needs_entries = true,
      .has_checkpoints = false}},
    {construct<Richardson, T>,
     {.name = "the direct method",
      .iteration = "the refinement of the direct solution",
      .needs_entries = true,
      .needs_diagonal = false,
      .has_checkpoints = false}},
    {construct<minres::Minres, T>,
     {.name = "MINRES",
      .iteration = "MINRES",
      .vectors = 5,
      .needs_symmetry = true,
      .takes_preconditioner = true,
      .needs_diagonal = false}},
    {construct_gmres<T>,
     {.name = "GMRES",
      .iteration = "GMRES",
      .vectors = 2,
      .takes_preconditioner = true,
      .needs_diagonal = false}},
    {construct<bicgstab::Bicgstab, T>,
     {.name = "BiCGStab",
      .iteration = "BiCGStab",
      .vectors = 5,
      .takes_preconditioner = true,
      .needs_diagonal = false}},
    // Set-up puts one of the others in its place.
    {nullptr,
     {.name = "auto", .iteration = "", .takes_preconditioner = true, .needs_diagonal = false}},
}};

}  // namespace

const MethodTraits& method_traits(Method method) {
  const auto index = static_cast<std::size_t>(method);
  if (index >= method_table<double>.size()) throw refusal("there is no method number {}", index);
  return method_table<double>[index].traits;
}

std::int64_t basis_length(const SolverOptions& options, std::int64_t rows) {
  if (options.method != Method::gmres) return 0;
  return std::clamp<std::int64_t>(rows, 1, options.restart.value_or(default_restart));
}

template <class T>
Made<T> make_method(const SolverOptions& options, State<T>& state) {
  return method_table<T>.at(static_cast<std::size_t>(options.method)).make(state, options);
}

template Made<float> make_method(const SolverOptions&, State<float>&);
template Made<double> make_method(const SolverOptions&, State<double>&);

}  // namespace foxgrid::detail
