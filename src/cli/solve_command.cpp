#include <fmt/core.h>

#include "cli/commands.hpp"
#include "cli/progress.hpp"
#include "cli/result.hpp"
#include "cli/signals.hpp"
#include "cli/solve_report.hpp"
#include "cli/system_input.hpp"

namespace foxgrid::cli {
namespace {

template <class T>
class SolveCommand {
 public:
  SolveCommand(const Context& context, const CommonArguments& common,
               const SolveArguments& arguments, Report& report)
      : context_(context), common_(common), arguments_(arguments), report_(report) {}

  Outcome run() {
    require_one_standard_input({arguments_.matrix, arguments_.rhs, arguments_.guess,
                                arguments_.coords, arguments_.fixed, arguments_.dofs,
                                arguments_.near_null_space});
    if (arguments_.reactions && !arguments_.fixed)
      refuse("--reactions needs --fixed, the supports");
    const CheckpointOptions& checkpoints = arguments_.checkpoints;
    if (checkpoints.path.empty() && (checkpoints.resume || checkpoints.every > 0))
      refuse("--resume and --checkpoint-every need --checkpoint FILE");
    const std::optional<Grid> grid = requested_grid(common_, context_.ranks());
    ResultSink sink(context_, common_, "x", Output::Content::vectors, report_);
    std::optional<Output> history;
    if (arguments_.history) history.emplace(context_, *arguments_.history, Output::Content::text);

    std::optional<Output> reactions;
    if (arguments_.reactions) reactions.emplace(context_, *arguments_.reactions);

    input_.emplace(context_, common_, arguments_, report_);
    Solver<T> solver = set_up(grid.value_or(Grid{}));
    std::vector<T>& b = input_->b();
    std::vector<T>& x = input_->x();
    if (!input_->rhs()) report_.timed(Phase::setup, [&] { solver.multiply(b, b); });

    SolveResult result = report_.timed(Phase::compute, [&] { return iterate(solver, b, x); });
    if (!input_->rhs() && !arguments_.fixed) compare_with_ones(x, result);
    describe_setup(solver.setup(), *input_, arguments_, common_.precision, report_);
    DenseMatrix<T> solution(context_, input_->rows(), input_->load_cases(),
                            {.grid = {context_.ranks(), 1}});
    solution.set_local_values(x);
    describe_result(result, solution.checksum(), arguments_, report_);
    if (result.status >= Status::diverged) {
      sink.withhold();
    } else if (result.status != Status::interrupted) {
      const Attributes settings = attributes(solver.setup().options, result);
      sink.put(solution, settings, input_->labels());
      if (reactions)
        report_.timed(Phase::write,
                      [&] { reactions->write(reaction_table(solver), "reactions", settings); });
    }
    if (history) report_.timed(Phase::write, [&] { history->write(history_); });

    if (result.message.empty()) return {Exit::done, to_string(result.status)};
    if (result.status == Status::interrupted) {
      return {Exit::interrupted, to_string(result.status),
              fmt::format("{}; go on from {} with --resume", result.message,
                          arguments_.checkpoints.path)};
    }
    return {Exit::not_converged, to_string(result.status),
            result.message + "; " + advice(result, solver.setup(), common_.precision)};
  }

 private:
  // The default load has a known solution. It lacks the modes of the lowest eigenvalues, so no
  // method may notice them.
  void compare_with_ones(const std::vector<T>& x, SolveResult& result) const {
    double error = 0;
    for (const T value : x) error = std::max<double>(error, std::abs(value - 1));
    MPI_Allreduce(MPI_IN_PLACE, &error, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
    if (result.status != Status::converged || !result.warning.empty() || error < 0.01) return;
    result.warning = fmt::format(
        "b is A times ones, but x is off by up to {:.2g} in spite of its residual, so A is "
        "singular "
        "or its condition is poor; use --method direct, or a tighter --rtol",
        error);
  }

  // A row for each support: its unknown, and its force in each load case.
  DenseMatrix<double> reaction_table(Solver<T>& solver) {
    std::vector<double> values;
    for (const Support& support : input_->structure().supports)
      values.push_back(static_cast<double>(support.unknown + 1));
    const std::vector<double> forces =
        solver.reactions(input_->b(), input_->x(), input_->load_cases());
    values.insert(values.end(), forces.begin(), forces.end());
    DenseMatrix<double> table(context_, input_->support_count(), 1 + input_->load_cases(),
                              {.grid = {context_.ranks(), 1}});
    table.set_local_values(values);
    return table;
  }

  Solver<T> set_up(Grid grid) {
    const auto make_solver = [&](const auto& matrix) {
      return report_.timed(
          Phase::setup, [&] { return Solver<T>(matrix, arguments_.solver, input_->structure()); });
    };
    if (input_->is_sparse()) return make_solver(input_->read_sparse());
    return make_solver(input_->read_dense(grid));
  }

  SolveResult iterate(Solver<T>& solver, const std::vector<T>& b, std::vector<T>& x) {
    ProgressDisplay display(report_.shows_progress());
    SolveEstimate estimate(solver.setup().options);
    const Monitor monitor = [&](const Progress& now) {
      if (context_.rank() != 0) return !is_asked_to_stop;
      if (arguments_.history) {
        history_ +=
            fmt::format("{},{},{}\n", now.iteration, now.relative_residual, now.load_case + 1);
      }
      estimate.add(now);
      if (display.is_due()) {
        display.show(estimate.share(), fmt::format("iteration {}, residual {:.1e}", now.iteration,
                                                   now.relative_residual));
      }
      return !is_asked_to_stop;
    };
    return solver.solve(b, x, input_->load_cases(), monitor, arguments_.checkpoints);
  }

  [[nodiscard]] Attributes attributes(const SolverOptions& options,
                                      const SolveResult& result) const {
    return {{"matrix", arguments_.matrix},
            {"rhs", input_->rhs().value_or("A*1")},
            {"method", to_string(options.method)},
            {"precond", to_string(options.preconditioner)},
            {"rtol", options.rtol.value_or(0)},
            {"atol", options.atol},
            {"status", to_string(result.status)},
            {"iterations", result.iterations},
            {"relative_residual", result.relative_residual}};
  }

  const Context& context_;
  const CommonArguments& common_;
  const SolveArguments& arguments_;
  Report& report_;
  std::optional<SystemInput<T>> input_;
  std::string history_ = "iteration,relative_residual,load_case\n";
};

}  // namespace

Outcome run(const Context& context, const CommonArguments& common, const SolveArguments& arguments,
            Report& report) {
  if (common.precision == "f32")
    return SolveCommand<float>(context, common, arguments, report).run();
  return SolveCommand<double>(context, common, arguments, report).run();
}

}  // namespace foxgrid::cli
