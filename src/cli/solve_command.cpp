#include <fmt/core.h>

#include <filesystem>

#include "cli/commands.hpp"
#include "cli/progress.hpp"
#include "cli/result.hpp"
#include "cli/system_input.hpp"

namespace foxgrid::cli {
namespace {

std::string advice(Status status, const SolverSetup& setup, const std::string& precision) {
  const SolverOptions& options = setup.options;
  const bool is_jacobi = options.method == Method::jacobi;
  const bool is_direct = options.method == Method::cholesky;
  const std::string other_method = setup.symmetric
                                       ? "try CG (--method cg) if A is positive definite"
                                       : "use a solver for nonsymmetric systems";
  if (!is_jacobi && precision == "f32" && status != Status::stagnated) {
    return "A may be too ill-conditioned for f32, so try --precision f64 first";
  }
  switch (status) {
    case Status::max_iterations:
      if (is_jacobi) return "raise --max-iterations, or " + other_method;
      return options.preconditioner == Preconditioner::none && !is_direct
                 ? "raise --max-iterations, or try --precond jacobi"
                 : "raise --max-iterations, and check that A is not singular";
    case Status::stagnated:
      return fmt::format("loosen --rtol{}{}", precision == "f32" ? ", or use --precision f64" : "",
                         is_direct ? "; if the residual is large, A is nearly singular, so check "
                                     "that the structure has enough supports"
                                   : "");
    case Status::diverged:
      return is_jacobi ? "A is not diagonally dominant enough; " + other_method
                       : "A is probably singular, so check that the structure has enough supports";
    case Status::not_positive_definite:
      return "check its signs and that the structure has enough supports, or use a solver for "
             "indefinite systems";
    default:
      return "";
  }
}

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
    require_one_standard_input({arguments_.matrix, arguments_.rhs, arguments_.guess});
    check_history_is_apart();
    const std::optional<Grid> grid = requested_grid(common_, context_.ranks());
    ResultSink sink(context_, common_, "x", Output::Content::vectors, report_);
    std::optional<Output> history;
    if (arguments_.history) history.emplace(context_, *arguments_.history, Output::Content::text);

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
    } else {
      sink.put(solution, attributes(solver.setup().options, result));
    }
    if (history) report_.timed(Phase::write, [&] { history->write(history_); });

    if (result.message.empty()) return {Exit::done, to_string(result.status)};
    return {Exit::not_converged, to_string(result.status),
            result.message + "; " + advice(result.status, solver.setup(), common_.precision)};
  }

 private:
  void check_history_is_apart() const {
    if (!arguments_.history) return;
    const std::optional<std::string> output = common_.output;
    const std::optional<std::string> output_file =
        output ? output->substr(0, output->rfind(':')) : output;
    for (const auto& other :
         {output, output_file, {arguments_.matrix}, arguments_.rhs, arguments_.guess}) {
      const bool is_standard_input = other == "-" && other != output;
      if (other && !is_standard_input && is_same_file(*arguments_.history, *other)) {
        refuse(fmt::format("--history and {} name the same file",
                           other == output || other == output_file ? "-o" : "an input"));
      }
    }
  }

  Solver<T> set_up(Grid grid) {
    const auto make_solver = [&](const auto& matrix) {
      return report_.timed(Phase::setup, [&] { return Solver<T>(matrix, arguments_.solver); });
    };
    if (input_->is_sparse()) return make_solver(input_->read_sparse());
    return make_solver(input_->read_dense(grid));
  }

  SolveResult iterate(Solver<T>& solver, const std::vector<T>& b, std::vector<T>& x) {
    ProgressDisplay display(report_.shows_progress());
    SolveEstimate estimate(solver.setup().options);
    const Monitor monitor = [&](const Progress& now) {
      if (arguments_.history) {
        history_ +=
            fmt::format("{},{},{}\n", now.iteration, now.relative_residual, now.load_case + 1);
      }
      estimate.add(now);
      if (display.is_due()) {
        display.show(estimate.share(), fmt::format("iteration {}, residual {:.1e}", now.iteration,
                                                   now.relative_residual));
      }
      return true;
    };
    return solver.solve(b, x, input_->load_cases(), context_.rank() == 0 ? monitor : Monitor{});
  }

  void describe(const SolverSetup& setup) {
    const std::string method = name_of(setup.options.method);
    const std::string preconditioner = name_of(setup.options.preconditioner);
    const std::string kernel = name_of(setup.options.kernel);
    report_.set("rows", setup.rows);
    report_.set("nonzeros", setup.nonzeros);
    report_.set("load_cases", input_->load_cases());
    report_.set("rhs", input_->rhs().value_or("A*1"));
    report_.set("penalty_rows", setup.penalty_rows);
    report_.set("method", method);
    report_.set("precond", preconditioner);
    report_.set("kernel", kernel);
    report_.set("precision", common_.precision);
    report_.line(
        "matrix",
        fmt::format("{}: {}, {}, {}", arguments_.matrix, counted(setup.rows, "row"),
                    counted(setup.nonzeros, "nonzero"), input_->is_sparse() ? "sparse" : "dense"));
    input_->describe();
    if (setup.penalty_rows > 0) {
      report_.note("supports",
                   fmt::format("{} found; they are weighed down in the residual and in b",
                               counted(setup.penalty_rows, "penalty row")));
    }
    report_.line(
        "method",
        fmt::format("{}{}{}, in {}", method,
                    setup.options.method == Method::cg ? ", preconditioner " + preconditioner : "",
                    setup.options.kernel == Kernel::automatic ? "" : ", kernel " + kernel,
                    common_.precision));
  }

  void describe(const SolveResult& result, std::uint64_t checksum) {
    report_.set("iterations", result.iterations);
    report_.set("relative_residual", result.relative_residual);
    report_.set("checksum", fmt::format("{:016x}", checksum));
    report_.line("result",
                 fmt::format("{} after {}; true relative residual {:.2e}", to_string(result.status),
                             counted(result.iterations, "iteration"), result.relative_residual));
  }

  [[nodiscard]] Attributes attributes(const SolverOptions& options,
                                      const SolveResult& result) const {
    return {{"matrix", arguments_.matrix},
            {"rhs", input_->rhs().value_or("A*1")},
            {"method", name_of(options.method)},
            {"precond", name_of(options.preconditioner)},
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
