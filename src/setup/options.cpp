#include "setup/options.hpp"

#include <algorithm>
#include <cmath>
#include <type_traits>

namespace foxgrid::detail {
namespace {

void check_omega(const SolverOptions& options) {
  if (options.omega && !(*options.omega > 0 && *options.omega < 2)) {
    throw refusal("omega must lie strictly between 0 and 2, but it is {}", *options.omega);
  }
  const MethodTraits& method = method_traits(options.method);
  const bool takes_omega =
      method.takes_omega ||
      (method.takes_preconditioner && options.preconditioner == PreconditionerKind::ssor);
  if (!takes_omega && (options.omega.value_or(1) != 1 || options.estimate_omega)) {
    throw refusal("omega is for --method sor, --method jacobi and --precond ssor");
  }
  if (options.omega && options.estimate_omega)
    throw refusal("give omega or have it estimated, not both");
}

void check_restart(const SolverOptions& options) {
  constexpr int longest_cycle = 1000;
  if (!options.restart) return;
  if (options.method != Method::gmres && options.method != Method::automatic)
    throw refusal("restart is for --method gmres, not for {}", to_string(options.method));
  if (*options.restart < 1 || *options.restart > longest_cycle)
    throw refusal("restart must lie between 1 and {}, but it is {}", longest_cycle,
                  *options.restart);
}

// Refuses a kernel that does not apply. The automatic choice depends on the problem alone, and has
// the CPU's bits.
Kernel chosen_kernel(const SolverOptions& options, bool on_gpu, bool is_dense, std::int64_t rows) {
  constexpr std::int64_t most_rows_unstaged = 1024;
  if (options.kernel == Kernel::automatic) {
    if (!on_gpu || !is_dense) return Kernel::automatic;
    return rows <= most_rows_unstaged ? Kernel::row : Kernel::shared;
  }
  const bool is_vendor = options.kernel == Kernel::vendor;
  const std::string_view subject =
      is_vendor ? "the vendor kernel is" : "the row, shared and warp kernels are";
  if (is_vendor && options.method != Method::cg) {
    throw refusal("{} for CG only; use --method cg, or --kernel auto", subject);
  }
  if (is_vendor && options.preconditioner > PreconditionerKind::jacobi) {
    throw refusal("{} for the preconditioners none and jacobi; use one of them, or --kernel auto",
                  subject);
  }
  if (!on_gpu) {
    throw refusal("{} for a GPU, but this runs on the CPU; use --device cuda, or --kernel auto",
                  subject);
  }
  if (is_vendor == is_dense) {
    throw refusal(
        "{0} for a {1} matrix, but this one is held {2}; use --layout {1}, or --kernel auto",
        subject, is_dense ? "sparse" : "dense", is_dense ? "dense" : "sparse");
  }
  return options.kernel;
}

}  // namespace

void forget_choices(SolverSetup& setup, const SolverOptions& requested) {
  setup.options.preconditioner = requested.preconditioner;
  setup.options.omega = requested.omega;
  setup.options.estimate_omega = requested.estimate_omega;
  setup.reason.clear();
  setup.levels = 0;
  setup.complexity = 0;
  setup.factor.reset();
}

void check_tolerances(const Communicator& comm, const SolverOptions& options) {
  require_same(comm, "the solver's options",
               fmt::format("{} {} {} {}", *options.rtol, options.atol,
                           options.max_iterations.value_or(-1), options.iterations.value_or(-1)));
  for (const auto& [name, value] : {std::pair{"rtol", *options.rtol}, {"atol", options.atol}}) {
    if (!(value >= 0) || std::isinf(value)) {
      throw refusal("{} must be finite and not negative, but it is {}", name, value);
    }
  }
  if (options.iterations && options.max_iterations) {
    throw refusal("give either a fixed number of iterations or a limit, not both");
  }
  if (options.iterations.value_or(0) < 0 || options.max_iterations.value_or(0) < 0) {
    throw refusal("a number of iterations cannot be negative");
  }
}

template <class T>
SolverOptions completed_options(const Runtime& runtime, SolverOptions options, std::int64_t rows,
                                bool is_dense) {
  require_same(
      runtime.comm(), "the solver's options",
      fmt::format("{} {} {} {} {} {} {} {}", options.omega.value_or(-1), options.estimate_omega,
                  options.restart.value_or(-1), options.block_size,
                  static_cast<int>(options.reordering), static_cast<int>(options.method),
                  static_cast<int>(options.kernel), static_cast<int>(options.preconditioner)));
  options.rtol = options.rtol.value_or(std::is_same_v<T, float> ? 1e-5 : 1e-8);
  check_tolerances(runtime.comm(), options);
  if (!options.iterations && !options.max_iterations) {
    options.max_iterations = std::max<std::int64_t>(10 * rows, 10'000);
  }
  check_omega(options);
  check_restart(options);
  options.kernel = chosen_kernel(options, !runtime.device_is_host(), is_dense, rows);
  if (method_traits(options.method).takes_preconditioner) return options;
  if (options.preconditioner > PreconditionerKind::jacobi) {
    throw refusal("the preconditioner {} is for CG and the other Krylov methods, not for {}",
                  to_string(options.preconditioner), to_string(options.method));
  }
  options.preconditioner = PreconditionerKind::none;
  return options;
}

template SolverOptions completed_options<float>(const Runtime&, SolverOptions, std::int64_t, bool);
template SolverOptions completed_options<double>(const Runtime&, SolverOptions, std::int64_t, bool);

void check_reuse(const Communicator& comm, Reuse reuse) {
  require_same(comm, "the choice of reuse", to_string(reuse));
  if (to_string(reuse).empty())
    throw refusal("there is no choice of reuse number {}", static_cast<int>(reuse));
}

bool check_source(const Runtime& runtime, const SolverOptions& options, bool has_matrix,
                  bool has_function, bool function_runs_here) {
  require_same(runtime.comm(), "the source of the preconditioner",
               fmt::format("{} {}", has_matrix, has_function));
  if (!has_matrix && !has_function) return false;
  if (has_matrix && has_function)
    throw refusal("give the preconditioner a matrix or a function, not both");
  if (!method_traits(options.method).takes_preconditioner || options.kernel == Kernel::vendor) {
    throw refusal(
        "{} takes no preconditioner from elsewhere; use cg or another Krylov method, with the "
        "kernel auto",
        options.kernel == Kernel::vendor ? "the vendor kernel"
                                         : "the method " + to_string(options.method));
  }
  if (has_function && options.preconditioner != PreconditionerKind::automatic) {
    throw refusal("give either the preconditioner {} or a function, not both",
                  to_string(options.preconditioner));
  }
  if (runtime.comm().any(has_function && !function_runs_here))
    throw refusal("the preconditioner has no function for the device {}", runtime.device().name());
  return true;
}

}  // namespace foxgrid::detail
