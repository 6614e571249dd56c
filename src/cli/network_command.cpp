// `bench network`: times the transport, fits a model, and predicts the best number of ranks.
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "cli/commands.hpp"
#include "cli/cost_model.hpp"
#include "cli/inputs.hpp"
#include "cli/timings.hpp"

namespace foxgrid::cli {
namespace {

void report_model(const NetworkModel& network, Report& report) {
  report.set("model_message_seconds", network.message_seconds);
  report.set("model_byte_seconds", network.byte_seconds);
  report.set("model_broadcast_byte_seconds", network.broadcast_byte_seconds);
  report.set("model_allreduce_level_seconds", network.allreduce_level_seconds);
  report.line("model", fmt::format("{:.3g} us a message, {:.3g} ns a byte, {:.3g} us for each "
                                   "level of an allreduce",
                                   1e6 * network.message_seconds, 1e9 * network.byte_seconds,
                                   1e6 * network.allreduce_level_seconds));
}

// The median on the slowest rank, after a run to warm up.
template <class Run>
double typical_seconds(int repeats, Report& report, const Run& run) {
  report.timed(Phase::compute, run);
  std::vector<double> seconds(repeats);
  for (double& one : seconds) one = report.timed(Phase::compute, run);
  return median(slowest_times(seconds));
}

template <class T>
Workload measure_cg(const Context& context, const BenchArguments& arguments, Input& input,
                    const NetworkModel& network, Report& report) {
  const auto matrix = reading("the matrix", report, [&] {
    input.require_enough_entries();
    return input.read_sparse<T>();
  });
  Solver<T> solver = report.timed(Phase::setup, [&] {
    return Solver<T>(matrix, {.method = Method::cg,
                              .preconditioner = Preconditioner::jacobi,
                              .iterations = arguments.iterations});
  });
  std::vector<T> b((input.rows() + context.rank()) / context.ranks(), 1);
  // The caller's rows and the solver's differ, so the traffic is counted between iterations.
  std::int64_t first_bytes = -1;
  double halo_bytes = 0;
  const Monitor monitor = [&](const Progress& now) {
    const std::int64_t bytes = context.traffic().bytes_received;
    if (now.iteration == 0) first_bytes = bytes;
    halo_bytes = static_cast<double>(bytes - first_bytes) /
                 static_cast<double>(std::max<std::int64_t>(now.iteration, 1));
    return true;
  };
  const double seconds = typical_seconds(arguments.repeats, report, [&] {
    std::vector<T> x(b.size());
    const SolveResult result = solver.solve(b, x, 1, monitor);
    if (result.status != Status::ok || result.iterations == 0)
      refuse(fmt::format("CG cannot be timed on this matrix: {}", result.message));
    return result.seconds / static_cast<double>(result.iterations);
  });
  const double most_bytes = spreads_over_ranks(std::array{halo_bytes})[0].most;
  return cg_workload(network, {context.ranks(), seconds}, input.rows(), solver.setup().nonzeros,
                     most_bytes, sizeof(T));
}

// A sample with about 1024 x 1024 values a rank gives the rate of a larger product.
template <class T>
Workload measure_product(const Context& context, const BenchArguments& arguments, std::int64_t n,
                         const NetworkModel& network, Report& report) {
  const std::int64_t sample =
      std::min<std::int64_t>(n, std::lround(1024 * std::sqrt(context.ranks())));
  const auto a = report.timed(Phase::setup, [&] {
    return Input(context, fmt::format("gen:random:{0}x{0}", sample)).read_dense<T>();
  });
  DenseMatrix<T> c(context, sample, sample);
  const double seconds = typical_seconds(
      arguments.repeats, report, [&] { return gemm(1, a, a, 0, c, {.layers = 1}).seconds; });
  return fox_workload(network, {context.ranks(), seconds}, sample, n, sizeof(T));
}

template <class T>
Outcome predict(const Context& context, const BenchArguments& arguments,
                const NetworkModel& network, Report& report) {
  Input input = reading("the matrix", report, [&] {
    return Input(context, arguments.input.value_or(""), {.finite = true});
  });
  if (input.rows() != input.cols() || input.rows() == 0) {
    refuse(fmt::format("a prediction needs a square matrix, but this one is {} x {}", input.rows(),
                       input.cols()));
  }
  const bool sparse = is_held_sparse(input, arguments.layout);
  const Forecast forecast =
      forecast_of(sparse ? measure_cg<T>(context, arguments, input, network, report)
                         : measure_product<T>(context, arguments, input.rows(), network, report));
  report.set("predicted_task", std::string(sparse ? "cg iteration" : "gemm"));
  report.set("fastest_ranks", std::int64_t{forecast.fastest.ranks});
  report.set("efficient_ranks", std::int64_t{forecast.efficient.ranks});
  for (const Timing& point : forecast.curve)
    report.append("predictions",
                  {{"ranks", std::int64_t{point.ranks}}, {"seconds", point.seconds}});
  const auto text = [](const Timing& point) {
    return fmt::format("{} ({:.3g} ms)", counted(point.ranks, "rank"), 1e3 * point.seconds);
  };
  report.line(
      "best",
      fmt::format("{} is predicted to be fastest on {}, and {:.0f}% efficient up to {}",
                  sparse ? "an iteration of CG with Jacobi" : "this matrix times itself",
                  text(forecast.fastest), 100 * least_efficiency, text(forecast.efficient)));
  if (report.nodes() == 1) {
    report.note("caution",
                "the fit is from one node, whose ranks exchange through its memory, so it says "
                "nothing about a cluster; run on at least two nodes");
  }
  return {};
}

}  // namespace

Outcome bench_network(const Context& context, const CommonArguments& common,
                      const BenchArguments& arguments, Report& report) {
  if (context.ranks() == 1) refuse("bench network needs at least 2 ranks; start it with mpirun");
  const std::int64_t longest = arguments.count.value_or(std::int64_t{1} << 24);
  std::vector<std::int64_t> sizes;
  for (std::int64_t bytes = 8; bytes < longest && bytes < INT64_MAX / 64; bytes *= 64)
    sizes.push_back(bytes);
  sizes.push_back(longest);
  // The longest goes first, since it may not fit.
  std::vector<NetworkBenchResult> results(sizes.size());
  for (auto i = std::ssize(sizes) - 1; i >= 0; --i) {
    results[i] = report.timed(Phase::compute, [&] {
      return foxgrid::bench_network(context, sizes[i], arguments.repeats);
    });
  }

  report.line("bench",
              fmt::format("network over {}, the median of {}", context.resources().transport,
                          counted(arguments.repeats, "run")));
  bool correct = true;
  for (std::size_t i = 0; i < sizes.size(); ++i) {
    const NetworkBenchResult& result = results[i];
    const auto speed = [&](double seconds) {
      return fmt::format("{:.1f} us ({:.3g} GB/s)", 1e6 * seconds,
                         1e-9 * static_cast<double>(sizes[i]) / seconds);
    };
    report.line("message",
                fmt::format("{}: shift {}, broadcast {}", counted(sizes[i], "byte"),
                            speed(result.shift_seconds), speed(result.broadcast_seconds)));
    report.append("messages", {{"bytes", sizes[i]},
                               {"shift_seconds", result.shift_seconds},
                               {"broadcast_seconds", result.broadcast_seconds}});
    correct = correct && result.correct;
  }
  report.line("allreduce",
              fmt::format("{:.1f} us for a dot product", 1e6 * results[0].allreduce_seconds));
  report.line("verified", correct ? "yes" : "no");
  report.set("kernel", arguments.kernel);
  report.set("repeats", std::int64_t{arguments.repeats});
  report.set("latency_seconds", results[0].shift_seconds);
  report.set("bytes_per_second", static_cast<double>(longest) / results.back().shift_seconds);
  report.set("allreduce_seconds", results[0].allreduce_seconds);
  report.set("verified", correct);
  if (!correct) return {Exit::not_converged, "wrong", "what arrived differs from what was sent"};

  const NetworkModel network = fit_network(context.ranks(), sizes, results);
  report_model(network, report);
  if (!arguments.input) {
    report.line("best", "name a matrix, and the model predicts the best number of ranks for it");
    return {};
  }
  return common.precision == "f32" ? predict<float>(context, arguments, network, report)
                                   : predict<double>(context, arguments, network, report);
}

}  // namespace foxgrid::cli
