#include "krylov/methods.hpp"

#include <array>

#include "krylov/cg.hpp"
#include "krylov/pipelined_cg.hpp"
#include "krylov/richardson.hpp"
#include "krylov/vendor_cg.hpp"

namespace foxgrid::detail {
namespace {

template <class T>
struct MethodRow {
  std::unique_ptr<IterativeMethod<T>> (*make)(State<T>&);
  MethodTraits traits;
};

template <template <class> class Kind, class T>
std::unique_ptr<IterativeMethod<T>> construct(State<T>& state) {
  return std::make_unique<Kind<T>>(state);
}

template <class T>
std::unique_ptr<IterativeMethod<T>> construct_cg(State<T>& state) {
  return state.system.vendor != nullptr ? construct<VendorCg>(state) : construct<Cg>(state);
}

// In the order of the enumerators.
template <class T>
constexpr std::array<MethodRow<T>, 7> method_table{{
    {construct_cg<T>,
     {.name = "CG",
      .iteration = "CG",
      .vectors = 1,
      .needs_symmetry = true,
      .takes_preconditioner = true}},
    {construct<PipelinedCg, T>,
     {.name = "CG",
      .iteration = "CG",
      .vectors = 7,
      .needs_symmetry = true,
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
      .needs_entries = true,
      .has_checkpoints = false}},
    {construct<Richardson, T>,
     {.name = "the direct method",
      .iteration = "the refinement of the direct solution",
      .needs_entries = true,
      .needs_diagonal = false,
      .has_checkpoints = false}},
}};

}  // namespace

const MethodTraits& method_traits(Method method) {
  const auto index = static_cast<std::size_t>(method);
  if (index >= method_table<double>.size()) throw refusal("there is no method number {}", index);
  return method_table<double>[index].traits;
}

template <class T>
std::unique_ptr<IterativeMethod<T>> make_method(Method method, State<T>& state) {
  return method_table<T>.at(static_cast<std::size_t>(method)).make(state);
}

template std::unique_ptr<IterativeMethod<float>> make_method(Method, State<float>&);
template std::unique_ptr<IterativeMethod<double>> make_method(Method, State<double>&);

}  // namespace foxgrid::detail
