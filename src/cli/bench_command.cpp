// `bench` of a kernel, which times the library through its public calls.
#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "cli/commands.hpp"
#include "cli/inputs.hpp"
#include "cli/timings.hpp"

namespace foxgrid::cli {
namespace {

// Reports the times under keys that start with `prefix`, and returns their median.
double report_times(std::vector<double> seconds, const std::string& prefix, Report& report) {
  seconds = slowest_times(std::move(seconds));
  const double middle = median(seconds);
  report.set(prefix + "median_seconds", middle);
  report.set(prefix + "min_seconds", seconds.front());
  report.set(prefix + "max_seconds", seconds.back());
  return middle;
}

template <class T>
struct Rival {
  Solver<T> solver;
  std::vector<double> seconds = {};  // of an iteration
  double residual = 0;
};

// One for each kernel that the device has for this kind of matrix.
template <class T>
std::vector<Rival<T>> set_up_rivals(const Context& context, const BenchArguments& arguments,
                                    Report& report) {
  Input input = reading("the matrix", report, [&] {
    return Input(context, arguments.input.value_or("gen:poisson3d:100"),
                 {.finite = true, .system = true});
  });
  reading("the matrix", report, [&] { input.require_enough_entries(); });
  const bool sparse = is_held_sparse(input, arguments.layout);
  std::vector<Kernel> kernels{Kernel::automatic};
  if (context.resources().device != "cpu") {
    kernels = sparse ? std::vector{Kernel::automatic, Kernel::vendor}
                     : std::vector{Kernel::row, Kernel::shared, Kernel::warp};
  }
  std::vector<Rival<T>> rivals;
  const auto set_up = [&](const auto& read) {
    const auto matrix = reading("the matrix", report, read);
    for (const Kernel kernel : kernels) {
      const SolverOptions options{.method = sparse ? Method::cg : Method::jacobi,
                                  .preconditioner = Preconditioner::jacobi,
                                  .iterations = arguments.iterations,
                                  .kernel = kernel};
      try {
        rivals.push_back({report.timed(Phase::setup, [&] { return Solver<T>(matrix, options); })});
      } catch (const Error& error) {
        if (kernel != Kernel::vendor) throw;
        report.note("vendor", fmt::format("not timed: {}", error.what()));
      }
    }
  };
  if (sparse) {
    set_up([&] { return input.read_sparse<T>(); });
  } else {
    set_up([&] { return input.read_dense<T>(); });
  }
  return rivals;
}

template <class T>
Outcome bench_solve(const Context& context, const BenchArguments& arguments, Report& report) {
  std::vector<Rival<T>> rivals = set_up_rivals<T>(context, arguments, report);
  const SolverSetup& setup = rivals.front().solver.setup();
  std::vector<T> b((setup.rows + context.rank()) / context.ranks(), 1);
  rivals.front().solver.multiply(b, b);
  for (int round = 0; round <= arguments.repeats; ++round) {
    for (Rival<T>& rival : rivals) {
      std::vector<T> x(b.size());
      const SolveResult result =
          report.timed(Phase::compute, [&] { return rival.solver.solve(b, x); });
      if (result.status != Status::ok)
        return {Exit::not_converged, to_string(result.status), result.message};
      if (round > 0)
        rival.seconds.push_back(result.seconds / static_cast<double>(result.iterations));
      rival.residual = result.relative_residual;
    }
  }

  report.set("kernel", arguments.kernel);
  report.set("rows", setup.rows);
  report.set("nonzeros", setup.nonzeros);
  report.set("method", to_string(setup.options.method));
  report.set("iterations", arguments.iterations);
  report.set("repeats", std::int64_t{arguments.repeats});
  report.line("bench", fmt::format("{} on {} with {}; the median time of an iteration",
                                   to_string(setup.options.method), counted(setup.rows, "row"),
                                   counted(setup.nonzeros, "nonzero")));
  double first = 0;
  for (const Rival<T>& rival : rivals) {
    const std::string name = to_string(rival.solver.setup().options.kernel);
    const double seconds = report_times(rival.seconds, name + "_", report);
    if (&rival == &rivals.front()) first = seconds;
    report.line(name, fmt::format("{:.4g} ms, {:.2f} times the first; the residual fell to {:.2e}",
                                  1e3 * seconds, seconds / first, rival.residual));
  }
  // The kernels round differently, and CG's residual is sensitive to that.
  const auto [best, worst] = std::minmax_element(
      rivals.begin(), rivals.end(), [](auto& x, auto& y) { return x.residual < y.residual; });
  if (worst->residual <=
      10 * std::max<double>(best->residual, 1e3 * std::numeric_limits<T>::epsilon()))
    return {};
  return {Exit::not_converged, "wrong",
          "the kernels' residuals differ by more than a factor of 10"};
}

template <class T>
Outcome bench_product(const Context& context, const BenchArguments& arguments, Report& report) {
  const std::int64_t n = arguments.count.value_or(4096);
  const Layout layout{.grid = choose_grid(context.ranks(), n, n)};
  const auto random = [&](int seed) {
    return report.timed(Phase::setup, [&] {
      return Input(context, fmt::format("gen:random:{0}x{0}:{1}", n, seed)).read_dense<T>(layout);
    });
  };
  const DenseMatrix<T> a = random(1);
  const DenseMatrix<T> b = random(2);
  DenseMatrix<T> c(context, n, n, layout);
  if (report.timed(Phase::setup, [&] { return gemm(1, a, b, 0, c, {.verify = true, .layers = 1}); })
          .wrong()) {
    return {Exit::not_converged, "wrong", "the product is off by more than rounding allows"};
  }
  std::vector<double> times(arguments.repeats);
  for (double& seconds : times)
    seconds =
        report.timed(Phase::compute, [&] { return gemm(1, a, b, 0, c, {.layers = 1}); }).seconds;
  const double seconds = report_times(times, "", report);
  const double gflops = 2e-9 * std::pow(static_cast<double>(n), 3) / seconds;
  const std::string grid = fmt::format("{}x{}", layout.grid.rows, layout.grid.cols);
  report.set("kernel", arguments.kernel);
  report.set("count", n);
  report.set("grid", grid);
  report.set("repeats", std::int64_t{arguments.repeats});
  report.set("gflops", gflops);
  report.line("bench", fmt::format("gemm with n = {} on a {} grid, verified", n, grid));
  report.line("median", fmt::format("{:.4g} ms, {:.4g} GFLOP/s, with {}", 1e3 * seconds, gflops,
                                    context.resources().blas));
  return {};
}

template <class T>
Outcome bench_matrices(const Context& context, const BenchArguments& arguments, Report& report) {
  return arguments.kernel == "solve" ? bench_solve<T>(context, arguments, report)
                                     : bench_product<T>(context, arguments, report);
}

Outcome bench_arrays(const Context& context, const BenchArguments& arguments, Report& report) {
  ArrayBenchOptions options{
      .kernel = arguments.kernel, .type = arguments.type, .repeats = arguments.repeats};
  options.count = arguments.count.value_or(options.count);
  const ArrayBenchResult result =
      report.timed(Phase::setup, [&] { return bench_array(context, options); });
  report.recount(result.cost, Phase::setup, Phase::compute);
  const double seconds = median(result.seconds);
  const double item_rate = static_cast<double>(options.count) / seconds;
  const double rate = static_cast<double>(result.bytes) / seconds;
  const double copy_rate = static_cast<double>(result.copy_bytes) / median(result.copy_seconds);
  report.set("kernel", options.kernel);
  report.set("count", options.count);
  report.set("type", options.type);
  report.set("repeats", std::int64_t{options.repeats});
  report.set("median_seconds", seconds);
  report.set("min_seconds", result.seconds.front());
  report.set("max_seconds", result.seconds.back());
  report.set("items_per_second", item_rate);
  report.set("bytes_per_second", rate);
  report.set("copy_bytes_per_second", copy_rate);
  report.set("share_of_copy", rate / copy_rate);
  report.set("verified", result.correct);
  report.line("bench", fmt::format("{} on {} of {}", options.kernel, counted(options.count, "item"),
                                   options.type));
  report.line("median", fmt::format("{:.3g} ms, of {} from {:.3g} to {:.3g} ms", 1e3 * seconds,
                                    counted(options.repeats, "run"), 1e3 * result.seconds.front(),
                                    1e3 * result.seconds.back()));
  report.line("speed",
              fmt::format("{:.3g} G items/s, {:.3g} GB/s, {:.0f}% of a plain copy's {:.3g} GB/s",
                          1e-9 * item_rate, 1e-9 * rate, 100 * rate / copy_rate, 1e-9 * copy_rate));
  report.line("verified", result.correct ? "yes" : "no");
  if (result.correct) return {};
  return {Exit::not_converged, "wrong", "the kernel's answer differs from that of a plain loop"};
}

}  // namespace

Outcome run(const Context& context, const CommonArguments& common, const BenchArguments& arguments,
            Report& report) {
  if (arguments.input && arguments.kernel != "solve" && arguments.kernel != "network")
    refuse(fmt::format("bench {} takes no matrix", arguments.kernel));
  if (arguments.count && arguments.kernel == "solve")
    refuse("bench solve takes a matrix, not --count");
  if (arguments.kernel == "network") return bench_network(context, common, arguments, report);
  if (arguments.kernel != "solve" && arguments.kernel != "gemm")
    return bench_arrays(context, arguments, report);
  report.set("precision", common.precision);
  return common.precision == "f32" ? bench_matrices<float>(context, arguments, report)
                                   : bench_matrices<double>(context, arguments, report);
}

}  // namespace foxgrid::cli
