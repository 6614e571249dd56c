// Set-up plus solve with multigrid, beside PETSc's GAMG and hypre's BoomerAMG.
// Usage: bench_amg FOLDER [ROUNDS [OPTIONS...]]. Each OPTIONS is a setting of PETSc to try instead.
#include "boomeramg.hpp"
#include "petsc.hpp"

namespace foxgrid::bench {
namespace {

struct Setting {
  std::string name;
  std::string options;
};

struct Problem {
  std::string name;
  std::string stem;  // of its files
  int block;
  std::vector<Setting> settings;
};

// Each node's coordinates together.
std::vector<double> read_nodes(const LocalSystem& system, const std::string& path) {
  std::vector<double> places(system.own.size());
  check(VecLoad(wrap(system.comm, places).get(), open_binary(path, FILE_MODE_READ).get()));
  return places;
}

void compare(const Context& context, const Problem& problem, int rounds) {
  const LocalSystem system =
      read_system(context, MPI_COMM_WORLD, problem.stem + ".petsc", problem.block);
  const SparseMatrix<double> ours = system.matrix(context);
  const Matrix theirs = petsc_matrix(system, MATAIJ, problem.block);
  std::vector<double> axes;
  if (problem.block == 3) {
    const std::vector<double> places = read_nodes(system, problem.stem + ".nodes.petsc");
    axes.resize(places.size());
    for (std::size_t e = 0; e < places.size(); ++e)
      axes[e % 3 * (places.size() / 3) + e / 3] = places[e];
    MatNullSpace modes = nullptr;
    check(MatNullSpaceCreateRigidBody(wrap(system.comm, places, 3).get(), &modes));
    check(MatSetNearNullSpace(theirs.get(), modes));
    check(MatNullSpaceDestroy(&modes));
  }

  std::vector<std::int64_t> iterations(1 + problem.settings.size());
  std::vector<double> x;
  const auto solve = [&] {
    x.assign(system.b.size(), 0);
    const Structure structure{.coordinates = axes, .dimensions = axes.empty() ? 0 : 3};
    const SolveResult result = Solver<double>(ours, {}, structure).solve(system.b, x);
    require(result.status == Status::converged, "foxgrid's solve");
    iterations[0] = result.iterations;
  };
  std::vector<Contender> all{{"foxgrid", solve}};
  std::vector solutions(problem.settings.size(), std::vector<double>(system.b.size()));
  const auto solve_with_petsc = [&](std::size_t peer) {
    const Krylov ksp =
        make_krylov(theirs.get(),
                    "-ksp_type cg -ksp_norm_type unpreconditioned -ksp_rtol 1e-8 -ksp_max_it 500 " +
                        problem.settings[peer].options);
    check(KSPSolve(ksp.get(), wrap(system.comm, system.b).get(),
                   wrap(system.comm, solutions[peer]).get()));
    PetscInt count = 0;
    check(KSPGetIterationNumber(ksp.get(), &count));
    iterations[1 + peer] = count;
  };
  for (std::size_t peer = 0; peer < solutions.size(); ++peer)
    all.push_back({problem.settings[peer].name, [&, peer] { solve_with_petsc(peer); }});
  race(all, rounds);
  for (std::size_t peer = 0; peer < solutions.size(); ++peer)
    require(distance(system.comm, x, solutions[peer]) < 1e-5,
            "agreement with " + all[1 + peer].name);
  const Contender& best = fastest(std::span(all).subspan(1));
  for (std::size_t peer = 1; peer < all.size(); ++peer) {
    Row row = speedup("Multigrid set-up and solve, " + problem.name, all[0], all[peer],
                      &all[peer] == &best ? 2 : 0);
    row.ours += fmt::format(", {} iterations", iterations[0]);
    row.peer += fmt::format(", {} iterations", iterations[peer]);
    report(row);
  }
}

}  // namespace
}  // namespace foxgrid::bench

int main(int argc, char** argv) {  // NOLINT(bugprone-exception-escape)
  using namespace foxgrid::bench;
  const auto rounds = static_cast<int>(size_argument(argc, argv, 2, 5));
  return with_petsc(argc, argv, [&](const foxgrid::Context& context, const std::string& folder) {
    // No other setting that was tried beat the better of each pair; see docs/performance.md.
    std::vector<Problem> problems{{"diffusion, 1 M rows",
                                   folder + "/diffusion100",
                                   1,
                                   {{"BoomerAMG", best_boomeramg}, {"GAMG", "-pc_type gamg"}}},
                                  {"elasticity, 0.25 M rows",
                                   folder + "/beam80",
                                   3,
                                   {{"BoomerAMG", best_boomeramg}, {"GAMG", "-pc_type gamg"}}}};
    for (Problem& problem : problems) {
      if (argc > 3) problem.settings.clear();
      for (int i = 3; i < argc; ++i) problem.settings.push_back({argv[i], argv[i]});
      compare(context, problem, rounds);
    }
  });
}
