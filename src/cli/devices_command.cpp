#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "cli/commands.hpp"

namespace foxgrid::cli {
namespace {

// What a rank tells rank 0.
struct Seat {
  std::array<char, MPI_MAX_PROCESSOR_NAME> host{};
  std::array<char, 256> model{};
  std::array<char, 32> simd{};
  int gpu = 0;
  int threads = 0;
  std::int64_t memory_bytes = 0;
};

void list_ranks(const Context& context, Report& report) {
  const Resources has = context.resources();
  Seat own{.gpu = has.gpu, .threads = has.threads, .memory_bytes = has.memory_bytes};
  int length = 0;
  MPI_Get_processor_name(own.host.data(), &length);
  has.gpu_model.copy(own.model.data(), own.model.size() - 1);
  has.simd.copy(own.simd.data(), own.simd.size() - 1);
  std::vector<Seat> seats(context.rank() == 0 ? context.ranks() : 0);
  MPI_Gather(&own, sizeof own, MPI_BYTE, seats.data(), sizeof own, MPI_BYTE, 0, MPI_COMM_WORLD);
  for (std::int64_t rank = 0; rank < std::ssize(seats); ++rank) {
    const Seat& seat = seats[rank];
    report.append("devices", {{"rank", rank},
                              {"host", std::string(seat.host.data())},
                              {"gpu", std::int64_t{seat.gpu}},
                              {"model", std::string(seat.model.data())},
                              {"simd", std::string(seat.simd.data())},
                              {"threads", std::int64_t{seat.threads}},
                              {"memory_bytes", seat.memory_bytes}});
    const std::string device = seat.gpu < 0
                                   ? fmt::format("CPU, {}", counted(seat.threads, "thread"))
                                   : fmt::format("GPU {}, {}", seat.gpu, seat.model.data());
    report.line(
        fmt::format("rank {}", rank),
        fmt::format("{}: {} ({}), {:.1f} GiB, {}", seat.host.data(), device, seat.simd.data(),
                    static_cast<double>(seat.memory_bytes) / (1 << 30), has.transport));
  }
  if (!has.note.empty() && !has.wastes_hardware) report.line("note", has.note);
}

// The solution is all ones. Rank 0 holds the vectors.
bool solves_a_small_system(const Context& context) {
  Solver<double> solver(Input(context, "gen:poisson2d:24").read_sparse<double>());
  std::vector<double> b(context.rank() == 0 ? solver.setup().rows : 0, 1);
  std::vector<double> x(b.size());
  solver.multiply(b, b);
  return solver.solve(b, x).status == Status::converged &&
         std::all_of(x.begin(), x.end(), [](double value) { return std::abs(value - 1) < 1e-5; });
}

bool multiplies_small_matrices(const Context& context) {
  const auto a = Input(context, "gen:random:100x100").read_dense<double>();
  DenseMatrix<double> c(context, a.rows(), a.cols());
  return !gemm(1, a, a, 0, c, {.verify = true}).wrong();
}

// Collective. Returns "passed", or else what went wrong.
std::string try_out(const Context& context, const std::string& test) {
  int passed = 0;
  try {
    passed = test == "solve"  ? solves_a_small_system(context)
             : test == "gemm" ? multiplies_small_matrices(context)
             : test == "ring" ? foxgrid::bench_network(context, 100'003, 1).correct
                              : bench_array(context, {test, 50'001, "i32", 1}).correct;
  } catch (const Error& error) {
    return error.what();
  }
  MPI_Allreduce(MPI_IN_PLACE, &passed, 1, MPI_INT, MPI_MIN, MPI_COMM_WORLD);
  return passed != 0 ? "passed" : "a wrong answer";
}

}  // namespace

Outcome run(const Context& context, const CommonArguments& /*common*/,
            const DevicesArguments& /*arguments*/, Report& report) {
  list_ranks(context, report);
  Outcome outcome;
  std::string passed;
  for (const std::string test : {"load", "scan", "select", "partition", "ring", "solve", "gemm"}) {
    if (test == "ring" && context.ranks() == 1) continue;
    const std::string result = report.timed(Phase::compute, [&] { return try_out(context, test); });
    report.append("tests", {{"name", test}, {"result", result}});
    if (result == "passed") {
      passed += passed.empty() ? test : fmt::format(", {}", test);
      continue;
    }
    report.line("failed", fmt::format("{}: {}", test, result));
    if (outcome.exit != Exit::done) continue;
    outcome = {Exit::not_converged, "wrong",
               fmt::format("the test of {} failed: {}", test, result)};
  }
  if (!passed.empty()) report.line("passed", passed);
  return outcome;
}

Outcome bench_network(const Context& context, const BenchArguments& arguments, Report& report) {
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
  if (correct) return {};
  return {Exit::not_converged, "wrong", "what arrived differs from what was sent"};
}

}  // namespace foxgrid::cli
