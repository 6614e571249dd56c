// The variants of the GPU's solver kernels, each beside the default. All must give the same bits.
//
//   bench_tuning [edge of the Poisson cube = 160]
#include "api/session.hpp"
#include "foxgrid/foxgrid.hpp"
#include "kernels/cuda/tuning.hpp"
#include "timing.hpp"

namespace foxgrid::bench {
namespace {

using detail::cuda::Tuning;

struct Variant {
  std::string name;
  std::function<void(Tuning&)> change;
};

// The first variant is the default. Each has its own solver, as it may change the layout.
void race_variants(const Context& context, std::int64_t edge, const SolverOptions& options,
                   const std::vector<Variant>& variants) {
  Tuning& tuning = detail::cuda::tuning(detail::Access::session(context)->device());
  const Tuning usual = tuning;
  const auto matrix = Input(context, fmt::format("gen:poisson3d:{}", edge)).read_sparse<double>();
  const std::vector<double> b(edge * edge * edge, 1);
  std::vector<Solver<double>> solvers;
  std::vector<Contender> times(variants.size());
  std::vector<double> first_x;
  // The solver's own clock leaves out the copies of b and x. The first round warms up.
  constexpr int rounds = 5;
  for (int round = 0; round <= rounds; ++round) {
    for (std::size_t v = 0; v < variants.size(); ++v) {
      variants[v].change(tuning);
      if (round == 0) solvers.emplace_back(matrix, options);
      std::vector<double> x(b.size());
      const SolveResult result = solvers[v].solve(b, x);
      tuning = usual;
      if (first_x.empty()) first_x = x;
      require(result.status == Status::ok, variants[v].name + ": " + result.message);
      require(x == first_x, variants[v].name + " has the default's bits");
      if (round == 0) continue;
      times[v].seconds.push_back(result.seconds / static_cast<double>(result.iterations));
    }
  }
  say("CG with {} on {} rows", to_string(options.preconditioner), b.size());
  for (std::size_t v = 0; v < variants.size(); ++v) {
    say("  {:<34} {:>9.4f} ms an iteration, spread {:>3.0f}%, {:.3f} times the default",
        variants[v].name, 1e3 * times[v].median(), times[v].spread(), times[v].over(times[0]));
  }
}

void race_all_variants(std::int64_t edge) {
  const Context context(MPI_COMM_WORLD, {.device = "cuda"});
  require(context.ranks() == 1, "one rank");
  const Variant usual{"the default", [](Tuning& /*tuning*/) {}};
  const std::vector<Variant> grids{
      usual,
      {"no mirroring", [](Tuning& tuning) { tuning.mirrors = false; }},
      {"a resident grid of 2 waves", [](Tuning& tuning) { tuning.waves = 2; }},
      {"a resident grid of 4 waves", [](Tuning& tuning) { tuning.waves = 4; }},
      {"a block for each leaf", [](Tuning& tuning) { tuning.waves = INT16_MAX; }}};
  // A small cube would converge exactly in more.
  const std::int64_t iterations = std::min<std::int64_t>(edge / 2, 64);
  for (const std::int64_t size : {edge, edge / 2}) {
    race_variants(context, size,
                  {.preconditioner = Preconditioner::jacobi, .iterations = iterations}, grids);
  }
  race_variants(
      context, edge / 2, {.preconditioner = Preconditioner::amg, .iterations = iterations / 4},
      {usual,
       {"a block loads rows from 16 entries", [](Tuning& tuning) { tuning.long_row = 16; }},
       {"a thread loads each row", [](Tuning& tuning) { tuning.long_row = INT32_MAX; }}});
}

}  // namespace
}  // namespace foxgrid::bench

int main(int argc, char** argv) {  // NOLINT(bugprone-exception-escape)
  MPI_Init(&argc, &argv);
  int code = 0;
  try {
    const std::int64_t edge = foxgrid::bench::size_argument(argc, argv, 1, 160);
    foxgrid::bench::require(edge >= 8 && edge <= 1000, "the edge is from 8 to 1000");
    foxgrid::bench::race_all_variants(edge);
  } catch (const foxgrid::Error& error) {
    foxgrid::bench::say("The variants were not all measured: {}", error.what());
    code = 3;
  }
  MPI_Finalize();
  return code;
}
