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
bool solves_with(const Context& context, Preconditioner preconditioner) {
  const auto a = Input(context, "gen:poisson2d:24").read_sparse<double>();
  Solver<double> solver(a, {.preconditioner = preconditioner});
  std::vector<double> b(context.rank() == 0 ? solver.setup().rows : 0, 1);
  std::vector<double> x(b.size());
  solver.multiply(b, b);
  return solver.solve(b, x).status == Status::converged &&
         std::all_of(x.begin(), x.end(), [](double value) { return std::abs(value - 1) < 1e-5; });
}

bool solves_a_small_system(const Context& context) {
  const bool iterates = solves_with(context, Preconditioner::jacobi);
  return solves_with(context, Preconditioner::direct) && iterates;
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

}  // namespace foxgrid::cli
