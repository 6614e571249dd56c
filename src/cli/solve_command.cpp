#include <fmt/core.h>

#include <filesystem>

#include "cli/advice.hpp"
#include "cli/commands.hpp"
#include "cli/progress.hpp"
#include "cli/result.hpp"
#include "cli/signals.hpp"
#include "cli/system_input.hpp"

namespace foxgrid::cli {
namespace {

bool is_same_file(const std::string& a, const std::string& b) {
  std::error_code error;
  const auto resolved = [&](const std::string& name) {
    return std::filesystem::weakly_canonical(std::filesystem::absolute(name, error), error);
  };
  return resolved(a) == resolved(b) && !error;
}

template <class T>
class SolveCommand {
 public:
  SolveCommand(const Context& context, const CommonArguments& common,
               const SolveArguments& arguments, Report& report)
      : context_(context), common_(common), arguments_(arguments), report_(report) {}

  Outcome run() {
    require_one_standard_input(
        {arguments_.matrix, arguments_.rhs, arguments_.guess, arguments_.coords, arguments_.fixed});
    if (arguments_.reactions && !arguments_.fixed)
      refuse("--reactions needs --fixed, the supports");
    check_outputs();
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
    describe(solver.setup());

    const SolveResult result = report_.timed(Phase::compute, [&] { return iterate(solver, b, x); });
    DenseMatrix<T> solution(context_, input_->rows(), input_->load_cases(),
                            {.grid = {context_.ranks(), 1}});
    solution.set_local_values(x);
    describe(result, solution.checksum());
    if (result.status == Status::diverged || result.status == Status::not_positive_definite) {
      sink.withhold();
    } else if (result.status != Status::interrupted) {
      const Attributes settings = attributes(solver.setup().options, result);
      sink.put(solution, settings);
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
  void check_outputs() const {
    using Named = std::pair<std::string, std::optional<std::string>>;
    const CheckpointOptions& checkpoints = arguments_.checkpoints;
    std::optional<std::string> checkpoint;
    if (!checkpoints.path.empty()) checkpoint = checkpoints.path;
    if (!checkpoint && (checkpoints.resume || checkpoints.every > 0)) {
      refuse("--resume and --checkpoint-every need --checkpoint FILE");
    }
    if (checkpoint == "-") refuse("--checkpoint needs a file, not standard output");

    std::vector<Named> taken{{"-o", common_.output}};
    if (common_.output)
      taken.emplace_back("-o", common_.output->substr(0, common_.output->rfind(':')));
    for (const auto& input : {{arguments_.matrix},
                              arguments_.rhs,
                              arguments_.guess,
                              arguments_.coords,
                              arguments_.fixed}) {
      if (input != "-") taken.emplace_back("an input", input);
    }
    for (const Named& output : {Named{"--reactions", arguments_.reactions},
                                {"--history", arguments_.history},
                                {"--checkpoint", checkpoint}}) {
      for (const auto& [role, name] : taken) {
        if (output.second && name && is_same_file(*output.second, *name)) {
          refuse(fmt::format("{} and {} name the same file", output.first, role));
        }
      }
      taken.push_back(output);
    }
    // Fails now, and not after the set-up, if it cannot be written.
    if (checkpoint) Output{context_, *checkpoint, Output::Content::text};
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

  void describe(const SolverSetup& setup) {
    const std::string method = to_string(setup.options.method);
    const std::string preconditioner = to_string(setup.options.preconditioner);
    const std::string kernel = to_string(setup.options.kernel);
    report_.set("rows", setup.rows);
    report_.set("nonzeros", setup.nonzeros);
    report_.set("matrix_bytes", setup.matrix_bytes);
    report_.set("load_cases", input_->load_cases());
    report_.set("rhs", input_->rhs().value_or("A*1"));
    report_.set("penalty_rows", setup.penalty_rows);
    report_.set("method", method);
    report_.set("precond", preconditioner);
    report_.set("kernel", kernel);
    report_.set("block_size", std::int64_t{setup.options.block_size});
    report_.set("reordered", setup.options.reordering == Reordering::graph);
    report_.set("supports", input_->support_count());
    if (setup.options.omega) report_.set("omega", *setup.options.omega);
    report_.set("precision", common_.precision);
    report_.line(
        "matrix",
        fmt::format("{}: {}, {}, {}", arguments_.matrix, counted(setup.rows, "row"),
                    counted(setup.nonzeros, "nonzero"), input_->is_sparse() ? "sparse" : "dense"));
    input_->describe();
    if (setup.options.reordering == Reordering::graph)
      report_.line("order", "the nodes were renumbered inside, so that neighbours are close");
    if (arguments_.fixed) report_.line("fixed", counted(input_->support_count(), "unknown"));
    if (setup.penalty_rows > 0) {
      report_.note("supports",
                   fmt::format("{} found; they are weighed down in the residual and in b",
                               counted(setup.penalty_rows, "penalty row")));
    }
    std::string text = method;
    if (setup.options.method == Method::cg || setup.options.method == Method::pipelined_cg)
      text += ", preconditioner " + preconditioner;
    if (setup.options.omega.value_or(1) != 1)
      text += fmt::format(", omega {:.5g}", *setup.options.omega);
    if (setup.options.kernel != Kernel::automatic) text += ", kernel " + kernel;
    report_.line("method", text + ", in " + common_.precision);
    if (!setup.reason.empty()) {
      report_.set("precond_reason", setup.reason);
      report_.line("chosen", "because " + setup.reason);
    }
    if (setup.levels == 0) return;
    report_.set("levels", std::int64_t{setup.levels});
    report_.set("complexity", setup.complexity);
    report_.line("amg", fmt::format("{}, operator complexity {:.2f}, {} a node{}",
                                    counted(setup.levels, "level"), setup.complexity,
                                    counted(setup.options.block_size, "unknown"),
                                    setup.modes > 0 ? ", with rigid-body modes" : ""));
    const int dimensions = input_->structure().dimensions;
    if (dimensions > 0 && setup.modes == 0 && setup.options.block_size > 1) {
      report_.note("coords",
                   fmt::format("{} do not fit nodes of {} unknowns, so multigrid has no rotations",
                               counted(dimensions, "coordinate"), setup.options.block_size));
    }
  }

  void describe(const SolveResult& result, std::uint64_t checksum) {
    report_.set("iterations", result.iterations);
    report_.set("relative_residual", result.relative_residual);
    report_.set("checksum", fmt::format("{:016x}", checksum));
    report_.line("result",
                 fmt::format("{} after {}; true relative residual {:.2e}", to_string(result.status),
                             counted(result.iterations, "iteration"), result.relative_residual));
    if (result.resumed_from) {
      report_.set("resumed_from", *result.resumed_from);
      report_.line("resumed", fmt::format("from {}, after {}", arguments_.checkpoints.path,
                                          counted(*result.resumed_from, "iteration")));
    }
    if (result.condition == 0) return;
    report_.set("condition", result.condition);
    report_.line("condition",
                 fmt::format("at least {:.2g}, with the preconditioner", result.condition));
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
