#include "cli/solve_report.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace foxgrid::cli {
namespace {

bool is_stationary(Method method) {
  return method == Method::jacobi || method == Method::gauss_seidel || method == Method::sor;
}

bool is_krylov(Method method) {
  return !is_stationary(method) && method != Method::cholesky && method != Method::direct;
}

void describe_factor(const FactorSummary& factor, Report& report) {
  report.set("factor_nonzeros", factor.nonzeros);
  report.set("factor_precision", std::string(factor.is_single_precision ? "f32" : "f64"));
  std::string text =
      counted(factor.nonzeros, "nonzero") + (factor.is_single_precision ? " in f32" : "");
  if (factor.negative_pivots) {
    report.set("negative_pivots", *factor.negative_pivots);
    text += ", " + counted(*factor.negative_pivots, "negative pivot");
  }
  report.line("factor", text);
  report.set("null_pivots", factor.null_pivots);
  if (!factor.null_unknown) return;
  report.set("null_unknown", *factor.null_unknown + 1);
  report.note("singular",
              fmt::format("{}, the first at unknown {}; the part that has it can move freely, or "
                          "is held too weakly for the precision",
                          counted(factor.null_pivots, "null pivot"), *factor.null_unknown + 1));
}

// Of multigrid.
template <class T>
void describe_nodes(const SolverSetup& setup, const SystemInput<T>& input, Report& report) {
  const Structure structure = input.structure();
  const int block = setup.options.block_size;
  if (structure.modes > 0) return;
  if (block == 1 && setup.modes > 0 && !input.labels()) {
    report.line("nodes",
                "found from the matrix, since they lack some unknowns or are ordered by component");
  }
  if (structure.dimensions > 0 && setup.modes == 0 && block > 1) {
    report.note("coords",
                fmt::format("{} do not fit nodes of {} unknowns, so multigrid has no rotations",
                            counted(structure.dimensions, "coordinate"), block));
  }
  const int components = std::max(block, setup.modes);
  if (structure.dimensions == 0 && setup.symmetric &&
      (components == 2 || components == 3 || components == 6)) {
    report.note("coords",
                "none were given, so multigrid has no rotations; if this is a structure, --coords "
                "may save most of the iterations");
  }
}

}  // namespace

template <class T>
void describe_setup(const SolverSetup& setup, const SystemInput<T>& input,
                    const SolveArguments& arguments, const std::string& precision, Report& report) {
  const std::string method = to_string(setup.options.method);
  const std::string preconditioner = to_string(setup.options.preconditioner);
  const std::string kernel = to_string(setup.options.kernel);
  report.set("rows", setup.rows);
  report.set("nonzeros", setup.nonzeros);
  report.set("matrix_bytes", setup.matrix_bytes);
  if (const std::optional<GhostCounts>& ghosts = setup.ghosts) {
    report.set(
        "ghosts",
        Report::Row{{"least", ghosts->least}, {"mean", ghosts->mean}, {"most", ghosts->most}});
  }
  report.set("load_cases", input.load_cases());
  report.set("rhs", input.rhs().value_or("A*1"));
  report.set("penalty_rows", setup.penalty_rows);
  report.set("method", method);
  report.set("precond", preconditioner);
  report.set("kernel", kernel);
  report.set("block_size", std::int64_t{setup.options.block_size});
  report.set("reordered", setup.options.reordering == Reordering::graph);
  report.set("supports", input.support_count());
  if (setup.options.omega) report.set("omega", *setup.options.omega);
  report.set("precision", precision);
  report.line("matrix", fmt::format("{}: {}, {}, {}", arguments.matrix, counted(setup.rows, "row"),
                                    counted(setup.nonzeros, "nonzero"),
                                    input.is_sparse() ? "sparse" : "dense"));
  input.describe();
  if (setup.options.reordering == Reordering::graph)
    report.line("order", "the nodes were renumbered inside, so that neighbours are close");
  if (arguments.fixed) report.line("fixed", counted(input.support_count(), "unknown"));
  if (setup.penalty_rows > 0) {
    report.note("supports", fmt::format("{} found; they are weighed down in the residual and in b",
                                        counted(setup.penalty_rows, "penalty row")));
  }
  std::string text = method;
  if (setup.identity_rows > 0) {
    report.set("identity_rows", setup.identity_rows);
    report.line("supports", fmt::format("{} of the identity, taken as supports",
                                        counted(setup.identity_rows, "row")));
  }
  if (is_krylov(setup.options.method)) text += ", preconditioner " + preconditioner;
  if (setup.options.omega.value_or(1) != 1)
    text += fmt::format(", omega {:.5g}", *setup.options.omega);
  if (setup.options.kernel != Kernel::automatic) text += ", kernel " + kernel;
  report.line("method", text + ", in " + precision);
  if (!setup.method_reason.empty()) {
    report.set("method_reason", setup.method_reason);
    report.line("chosen", fmt::format("{} because {}", method, setup.method_reason));
  }
  if (!setup.reason.empty()) {
    report.set("precond_reason", setup.reason);
    report.line("chosen", fmt::format("{} because {}", preconditioner, setup.reason));
  }
  if (setup.factor) describe_factor(*setup.factor, report);
  if (setup.levels == 0) return;
  const int dimensions = input.structure().dimensions;
  report.set("levels", std::int64_t{setup.levels});
  report.set("complexity", setup.complexity);
  report.line("amg", fmt::format("{}, operator complexity {:.2f}, {} a node{}",
                                 counted(setup.levels, "level"), setup.complexity,
                                 counted(setup.options.block_size, "unknown"),
                                 setup.modes == 0 ? ""
                                 : dimensions > 0 ? ", with rigid-body modes"
                                                  : ", with " + counted(setup.modes, "mode")));
  describe_nodes(setup, input, report);
}

void describe_result(const SolveResult& result, std::uint64_t checksum,
                     const SolveArguments& arguments, Report& report) {
  report.set("iterations", result.iterations);
  report.set("relative_residual", result.relative_residual);
  report.set("checksum", fmt::format("{:016x}", checksum));
  report.line("result",
              fmt::format("{} after {}; true relative residual {:.2e}", to_string(result.status),
                          counted(result.iterations, "iteration"), result.relative_residual));
  if (result.backward_error) report.set("backward_error", *result.backward_error);
  if (!result.warning.empty()) {
    report.set("warning", result.warning);
    report.note("warning", result.warning);
  }
  if (result.resumed_from) {
    report.set("resumed_from", *result.resumed_from);
    report.line("resumed", fmt::format("from {}, after {}", arguments.checkpoints.path,
                                       counted(*result.resumed_from, "iteration")));
  }
  if (result.resumed_as_guess) {
    report.set("resumed_as_guess", true);
    report.note("resumed",
                "the preconditioner or the order of rows has changed, so the solve went on from "
                "the checkpoint's x alone");
  }
  if (result.condition == 0) return;
  report.set("condition", result.condition);
  report.line("condition",
              fmt::format("at least {:.2g}, with the preconditioner", result.condition));
}

std::string advice(const SolveResult& result, const SolverSetup& setup,
                   const std::string& precision) {
  const Status status = result.status;
  const Method method = setup.options.method;
  const bool is_sweep = is_stationary(method);
  const bool is_cg = method == Method::cg || method == Method::pipelined_cg;
  const bool is_direct = method == Method::cholesky || setup.factor;
  const bool was_chosen = !setup.method_reason.empty();
  const std::string other_method =
      setup.symmetric ? "try CG (--method cg) if A is positive definite, or else --method auto"
                      : "use --method auto";
  std::string stronger = was_chosen ? "try --method direct, with more memory if it needs that"
                                    : "try another --precond, or --method auto";
  if (!is_sweep && precision == "f32" && status != Status::stagnated) {
    return "A may be too ill-conditioned for f32, so try --precision f64 first";
  }
  if (result.unconstrained) return "the structure seems unconstrained, so add supports (--fixed)";
  switch (status) {
    case Status::max_iterations:
      if (is_sweep) return "raise --max-iterations, or " + other_method;
      if (!is_cg) return "raise --max-iterations, or " + stronger;
      return setup.options.preconditioner != Preconditioner::amg && !is_direct
                 ? "raise --max-iterations, or try --precond amg"
                 : "raise --max-iterations, and check that A is not singular";
    case Status::stagnated:
      if (result.relative_residual <= setup.options.rtol) return stronger;
      return std::string("loosen --rtol") + (precision == "f32" ? ", or use --precision f64" : "") +
             (is_cg || is_direct || is_sweep ? "" : ", or " + stronger);
    case Status::diverged:
      return is_sweep ? "A is not diagonally dominant enough; " + other_method : stronger;
    case Status::not_positive_definite:
      return "check its signs, or use --method auto for an indefinite system";
    case Status::breakdown:
      return is_direct ? "check that every unknown has an equation of its own" : stronger;
    case Status::singular:
      return "add a support (--fixed) to the part that has that unknown, or balance the load";
    default:
      return "";
  }
}

template void describe_setup(const SolverSetup&, const SystemInput<float>&, const SolveArguments&,
                             const std::string&, Report&);
template void describe_setup(const SolverSetup&, const SystemInput<double>&, const SolveArguments&,
                             const std::string&, Report&);

}  // namespace foxgrid::cli
