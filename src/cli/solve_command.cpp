#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <limits>

#include "cli/commands.hpp"
#include "cli/progress.hpp"
#include "cli/result.hpp"

namespace foxgrid::cli {
namespace {

std::string advice(Status status, const SolverSetup& setup, const std::string& precision) {
  const SolverOptions& options = setup.options;
  const bool is_cg = options.method == Method::cg;
  const std::string other_method = setup.symmetric
                                       ? "try CG (--method cg) if A is positive definite"
                                       : "use a solver for nonsymmetric systems";
  if (is_cg && precision == "f32" && status != Status::stagnated) {
    return "A may be too ill-conditioned for f32, so try --precision f64 first";
  }
  switch (status) {
    case Status::max_iterations:
      if (!is_cg) return "raise --max-iterations, or " + other_method;
      return options.preconditioner == Preconditioner::none
                 ? "raise --max-iterations, or try --precond jacobi"
                 : "raise --max-iterations, and check that A is not singular";
    case Status::stagnated:
      return precision == "f32" ? "loosen --rtol, or use --precision f64" : "loosen --rtol";
    case Status::diverged:
      return is_cg ? "A is probably singular, so check that the structure has enough supports"
                   : "A is not diagonally dominant enough; " + other_method;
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

// Vectors are matrices on a grid of one column, so each rank has consecutive rows.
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

    Input matrix = open("the matrix", arguments_.matrix, arguments_.symmetric);
    rows_ = matrix.rows();
    if (rows_ != matrix.cols()) {
      refuse(fmt::format("the matrix must be square, but {} is {} x {}", arguments_.matrix, rows_,
                         matrix.cols()));
    }
    std::vector<T> b = read_loads();
    std::vector<T> x = read_guess();
    Solver<T> solver = set_up(matrix, grid.value_or(Grid{}));
    if (!arguments_.rhs) {
      b.assign(x.size(), 1);
      report_.timed(Phase::setup, [&] { solver.multiply(b, b); });
    }
    describe(solver.setup());

    const SolveResult result = report_.timed(Phase::compute, [&] { return iterate(solver, b, x); });
    DenseMatrix<T> solution(context_, rows_, columns_, {.grid = {context_.ranks(), 1}});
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

  // Each load case is a system of its own, so each must fit the precision.
  static std::vector<T> rounded(const std::vector<double>& values, std::int64_t columns,
                                const std::string& role) {
    std::vector<double> largest(columns);
    for (std::size_t i = 0; i < values.size(); ++i) {
      double& most = largest[i / (values.size() / columns)];
      most = std::max(most, std::abs(values[i]));
    }
    MPI_Allreduce(MPI_IN_PLACE, largest.data(), static_cast<int>(columns), MPI_DOUBLE, MPI_MAX,
                  MPI_COMM_WORLD);
    for (std::int64_t c = 0; c < columns && std::is_same_v<T, float>; ++c) {
      const bool too_large = largest[c] > std::numeric_limits<T>::max();
      if (too_large || (largest[c] > 0 && largest[c] < std::numeric_limits<T>::min())) {
        refuse(fmt::format("column {} of {} reaches {:.3g}, which is too {} for f32; use f64",
                           c + 1, role, largest[c], too_large ? "large" : "small"));
      }
    }
    return {values.begin(), values.end()};
  }

  Input open(const std::string& role, const std::string& name, bool symmetric = false) {
    return reading(role, report_, [&] {
      return Input(context_, name,
                   {.format = common_.format, .symmetric = symmetric, .finite = true});
    });
  }

  // This rank's rows, and the number of columns. One row of the right length is a column.
  std::pair<std::vector<T>, std::int64_t> read_vectors(const std::string& role,
                                                       const std::string& name) {
    Input input = open(role, name);
    const bool is_row = input.rows() == 1 && rows_ != 1;
    const std::int64_t length = is_row ? input.cols() : input.rows();
    if (length != rows_) {
      refuse(fmt::format("size mismatch: the matrix has {} rows, but {} {} has {} values{}", rows_,
                         role, name, length, is_row || input.cols() == 1 ? "" : " in a column"));
    }
    if (input.cols() == 0 && !is_row) refuse(fmt::format("{} {} has no columns", role, name));
    const Grid grid = is_row ? Grid{1, context_.ranks()} : Grid{context_.ranks(), 1};
    const std::int64_t columns = is_row ? 1 : input.cols();
    const auto read = [&] { return input.read_dense<double>({.grid = grid}).local_values(); };
    return {rounded(reading(role, report_, read), columns, role), columns};
  }

  std::vector<T> read_loads() {
    if (!arguments_.rhs) return {};
    auto [values, columns] = read_vectors("the right-hand side", *arguments_.rhs);
    columns_ = columns;
    return std::move(values);
  }

  std::vector<T> read_guess() {
    if (!arguments_.guess) {
      return DenseMatrix<T>(context_, rows_, columns_, {.grid = {context_.ranks(), 1}})
          .local_values();
    }
    auto [values, columns] = read_vectors("the guess", *arguments_.guess);
    if (columns != columns_) {
      refuse(fmt::format("size mismatch: the guess has {}, the right-hand side {}",
                         counted(columns, "column"), columns_));
    }
    return std::move(values);
  }

  Solver<T> set_up(Input& input, Grid grid) {
    const auto make_solver = [&](const auto& read) {
      const auto matrix = reading("the matrix", report_, read);
      return report_.timed(Phase::setup, [&] { return Solver<T>(matrix, arguments_.solver); });
    };
    is_sparse_ = arguments_.layout == "auto" ? input.is_sparse() : arguments_.layout == "sparse";
    if (is_sparse_) return make_solver([&] { return input.read_sparse<T>(); });
    return make_solver([&] { return input.read_dense<T>({.grid = grid}); });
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
    return solver.solve(b, x, columns_, context_.rank() == 0 ? monitor : Monitor{});
  }

  void describe(const SolverSetup& setup) {
    const std::string method = name_of(setup.options.method);
    const std::string preconditioner = name_of(setup.options.preconditioner);
    report_.set("rows", setup.rows);
    report_.set("nonzeros", setup.nonzeros);
    report_.set("load_cases", columns_);
    report_.set("rhs", arguments_.rhs.value_or("A*1"));
    report_.set("penalty_rows", setup.penalty_rows);
    report_.set("method", method);
    report_.set("precond", preconditioner);
    report_.set("precision", common_.precision);
    report_.line("matrix",
                 fmt::format("{}: {}, {}, {}", arguments_.matrix, counted(setup.rows, "row"),
                             counted(setup.nonzeros, "nonzero"), is_sparse_ ? "sparse" : "dense"));
    if (arguments_.rhs) {
      report_.line("b", fmt::format("{}: {}", *arguments_.rhs, counted(columns_, "load case")));
    } else {
      report_.note("b", "no --rhs was given, so b = A*1, and all ones is a solution");
    }
    if (setup.penalty_rows > 0) {
      report_.note("supports",
                   fmt::format("{} found; they are weighed down in the residual and in b",
                               counted(setup.penalty_rows, "penalty row")));
    }
    report_.line(
        "method",
        fmt::format("{}{}, in {}", method,
                    setup.options.method == Method::cg ? ", preconditioner " + preconditioner : "",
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
            {"rhs", arguments_.rhs.value_or("A*1")},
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
  std::int64_t rows_ = 0;
  std::int64_t columns_ = 1;
  bool is_sparse_ = true;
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
