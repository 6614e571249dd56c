// Multigrid's set-up on ranks and on threads, and its refresh. Usage: bench_setup MATRIX [ROUNDS].
// The ranks must not be bound, since the first then takes all their cores.
#include <filesystem>
#include <optional>

#include "foxgrid/foxgrid.hpp"
#include "results.hpp"

namespace foxgrid::bench {
namespace {

constexpr SolverOptions multigrid{.preconditioner = Preconditioner::amg};

// The old solver is freed outside the time.
Contender setting_up(const std::string& name, const std::optional<SparseMatrix<double>>& a,
                     std::optional<Solver<double>>& solver) {
  return {name,
          [&] {
            if (a) solver.emplace(*a, multigrid);
          },
          [&] { solver.reset(); }};
}

void compare(const std::string& path, int rounds) {
  const Context ranks(MPI_COMM_WORLD, {.device = "cpu", .threads = 1});
  const Context threads(MPI_COMM_SELF, {.device = "cpu", .threads = ranks.ranks()});
  const std::optional spread = Input(ranks, path).read_sparse<double>();
  std::optional<SparseMatrix<double>> whole;
  if (ranks.rank() == 0) whole = Input(threads, path).read_sparse<double>();

  // The first refresh also plans the later ones. It falls in the round that only warms up.
  Solver<double> kept(*spread, multigrid);
  std::optional<Solver<double>> on_ranks;
  std::optional<Solver<double>> on_threads;
  std::vector<Contender> all{
      setting_up(fmt::format("a set-up on {} ranks", ranks.ranks()), spread, on_ranks),
      setting_up("threads", whole, on_threads),
      {"refresh", [&] { kept.update(*spread, Reuse::refresh); }}};
  race(all, rounds);
  const std::string name = std::filesystem::path(path).stem();
  report(
      speedup(fmt::format("Multigrid's set-up on 1 rank with {} threads, {}", ranks.ranks(), name),
              all[1], all[0], 1 / 1.15));
  report(speedup("Multigrid's refresh, " + name, all[2], all[0], 3));
}

}  // namespace
}  // namespace foxgrid::bench

int main(int argc, char** argv) {  // NOLINT(bugprone-exception-escape)
  using namespace foxgrid::bench;
  int provided = 0;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
  require(argc > 1, "a matrix must be named");
  compare(argv[1], static_cast<int>(size_argument(argc, argv, 2, 11)));
  MPI_Finalize();
}
