// Set-up plus solve with multigrid, beside PETSc's GAMG and hypre's BoomerAMG.
// Usage: bench_amg [POINTS ON A SIDE [ELEMENTS ALONG THE BEAM [ROUNDS]]]
#include "petsc_problems.hpp"

namespace foxgrid::bench {
namespace {

struct Setting {
  std::string name;
  std::string options;
};

// The fastest of those that were tried; docs/performance.md lists the others.
std::vector<Setting> peer_settings() {
  return {{"GAMG", "-pc_type gamg"},
          {"BoomerAMG",
           "-pc_type hypre -pc_hypre_boomeramg_coarsen_type HMIS -pc_hypre_boomeramg_agg_nl 1 "
           "-pc_hypre_boomeramg_interp_type ext+i -pc_hypre_boomeramg_P_max 4 "
           "-pc_hypre_boomeramg_no_CF -pc_hypre_boomeramg_relax_type_down l1-Gauss-Seidel "
           "-pc_hypre_boomeramg_relax_type_up backward-l1-Gauss-Seidel"}};
}

// CG to the same residual. Returns its iterations.
std::int64_t solve_with_petsc(Mat a, const Setting& setting, Vec b, Vec x) {
  KSP ksp = nullptr;
  check(PetscOptionsClear(nullptr));
  check(PetscOptionsInsertString(
      nullptr, ("-ksp_type cg -ksp_norm_type unpreconditioned -ksp_rtol 1e-8 -ksp_max_it 400 " +
                setting.options)
                   .c_str()));
  check(KSPCreate(PETSC_COMM_WORLD, &ksp));
  check(KSPSetOperators(ksp, a, a));
  check(KSPSetFromOptions(ksp));
  check(KSPSolve(ksp, b, x));
  PetscInt iterations = 0;
  check(KSPGetIterationNumber(ksp, &iterations));
  check(KSPDestroy(&ksp));
  return iterations;
}

// `places` has each node's coordinates together, or is empty.
void race_multigrids(const Context& context, const Problem& problem,
                     const std::vector<double>& places, int rounds) {
  const LocalSystem system(context, problem);
  const SparseMatrix<double> ours(context, system.rows.starts, system.rows.columns,
                                  system.rows.values);
  Mat theirs = petsc_matrix(system.rows, system.own, problem.block, MATAIJ);
  std::vector<double> axes(places.size());
  for (std::size_t e = 0; e < places.size(); ++e)
    axes[e % 3 * (places.size() / 3) + e / 3] = places[e];
  const Structure structure{.coordinates = axes, .dimensions = problem.block == 3 ? 3 : 0};
  if (problem.block == 3) {
    Vec coordinates = wrap(places, 3);
    MatNullSpace modes = nullptr;
    check(MatNullSpaceCreateRigidBody(coordinates, &modes));
    check(MatSetNearNullSpace(theirs, modes));
    check(MatNullSpaceDestroy(&modes));
    check(VecDestroy(&coordinates));
  }

  const std::vector<Setting> settings = peer_settings();
  std::vector<std::int64_t> iterations(2 + settings.size());
  std::vector<double> x;
  const auto solve_cases = [&](std::int64_t cases) {
    std::vector<double> loads = system.b;
    for (std::int64_t c = 1; c < cases; ++c) {
      for (std::int64_t row = system.own.first; row < system.own.last; ++row)
        loads.push_back(random_at(row, -1 - c));
    }
    x.assign(loads.size(), 0);
    const SolveResult result = Solver<double>(ours, {}, structure).solve(loads, x, cases);
    require(result.status == Status::converged, "foxgrid's solve");
    x.resize(system.b.size());
    return result.iterations;
  };
  std::vector<Contender> contenders{
      {"foxgrid", [&] { iterations[0] = solve_cases(1); }},
      {"foxgrid, 8 load cases", [&] { iterations[1] = solve_cases(8); }}};
  Vec b = wrap(system.b);
  Vec solution = nullptr;
  check(VecDuplicate(b, &solution));
  for (std::size_t s = 0; s < settings.size(); ++s) {
    contenders.push_back({settings[s].name, [&, s] {
                            iterations[2 + s] = solve_with_petsc(theirs, settings[s], b, solution);
                            require(distance(solution, x) < 1e-5, "agreement with PETSc's x");
                          }});
  }
  race(contenders, rounds);
  for (std::size_t c = 0; c < contenders.size(); ++c) {
    say("| {}, {} rows | {} | {} | {:.2f} | {:.0f}% | {:.2f} |", problem.name, problem.rows,
        contenders[c].name, iterations[c], contenders[c].median(), contenders[c].spread(),
        contenders[c].over(contenders[0]));
  }
  check(VecDestroy(&solution));
  check(VecDestroy(&b));
  check(MatDestroy(&theirs));
}

void race_on_beam(const Context& context, std::int64_t length, int rounds) {
  const detail::Extent elements{length, 31, 31};
  const Problem beam{
      "Elasticity", 3 * length * 32 * 32, 3, 0, {}, [=](std::int64_t row, Csr<double>& to) {
        detail::add_elasticity_row(elements, row, to);
      }};
  const Range nodes = detail::even_share(beam.rows / 3, context.rank(), context.ranks());
  std::vector<double> places;
  for (std::int64_t node = nodes.first; node < nodes.last; ++node) {
    for (const std::int64_t along : detail::beam_node_place(elements, node))
      places.push_back(static_cast<double>(along));
  }
  race_multigrids(context, beam, places, rounds);
}

}  // namespace
}  // namespace foxgrid::bench

int main(int argc, char** argv) {  // NOLINT(bugprone-exception-escape)
  using namespace foxgrid::bench;
  check(PetscInitializeNoArguments());
  {
    const foxgrid::Context context(MPI_COMM_WORLD, {.device = "cpu", .threads = 1});
    const auto rounds = static_cast<int>(size_argument(argc, argv, 3, 5));
    say("| Problem | Solver | Iterations | Seconds | Spread | Time over foxgrid's "
        "|\n|---|---|---|---|---|---|");
    if (const std::int64_t side = size_argument(argc, argv, 1, 100))
      race_multigrids(context, diffusion(side), {}, rounds);
    if (const std::int64_t length = size_argument(argc, argv, 2, 80))
      race_on_beam(context, length, rounds);
  }
  return PetscFinalize();
}
