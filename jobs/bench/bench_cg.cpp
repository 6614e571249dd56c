// CG with a Jacobi preconditioner beside PETSc's, for a fixed number of iterations.
// Usage: bench_cg [POINTS ON A SIDE [ELEMENTS ALONG THE BEAM]]
#include <list>

#include "petsc_problems.hpp"

namespace foxgrid::bench {
namespace {

// With the natural norm, which costs CG no extra pass or reduction.
class PetscCg {
 public:
  PetscCg(const Problem& problem, const Csr<double>& rows, Range own, MatType type,
          const std::vector<double>& b) {
    a_ = petsc_matrix(rows, own, problem.block, type);
    b_ = wrap(b);
    check(VecDuplicate(b_, &x_));
    PC preconditioner = nullptr;
    check(KSPCreate(PETSC_COMM_WORLD, &ksp_));
    check(KSPSetOperators(ksp_, a_, a_));
    check(KSPSetType(ksp_, KSPCG));
    check(KSPGetPC(ksp_, &preconditioner));
    check(PCSetType(preconditioner, PCJACOBI));
    check(KSPSetNormType(ksp_, KSP_NORM_NATURAL));
    check(KSPSetTolerances(ksp_, 0, 0, 1e300, static_cast<PetscInt>(problem.iterations)));
    check(KSPSetUp(ksp_));
  }
  PetscCg(const PetscCg&) = delete;
  PetscCg& operator=(const PetscCg&) = delete;
  ~PetscCg() {
    KSPDestroy(&ksp_);
    VecDestroy(&x_);
    VecDestroy(&b_);
    MatDestroy(&a_);
  }

  void solve() { check(KSPSolve(ksp_, b_, x_)); }

  [[nodiscard]] double distance_to(const std::vector<double>& x) const { return distance(x_, x); }

 private:
  Mat a_ = nullptr;
  Vec b_ = nullptr;
  Vec x_ = nullptr;
  KSP ksp_ = nullptr;
};

void compare(const Context& context, const Problem& problem) {
  const LocalSystem system(context, problem);
  const Csr<double>& rows = system.rows;
  const std::vector<double>& b = system.b;
  Solver<double> solver(
      SparseMatrix<double>(context, rows.starts, rows.columns, rows.values),
      {.preconditioner = Preconditioner::jacobi, .iterations = problem.iterations});
  std::vector<double> x;
  std::vector<Contender> contenders{{"foxgrid", [&] {
                                       x.assign(b.size(), 0);
                                       require(solver.solve(b, x).status == Status::ok,
                                               "foxgrid's solve");
                                     }}};
  std::list<PetscCg> peers;
  for (const MatType type : problem.petsc_types) {
    PetscCg* peer = &peers.emplace_back(problem, rows, system.own, type, b);
    contenders.push_back({fmt::format("PETSc {}", type), [=] { peer->solve(); }});
  }

  // The limit: all ranks add up eight streams at once, from well past the caches.
  constexpr std::int64_t stream = 4 << 20;
  const std::vector<std::uint64_t> memory(8 * stream, 1);
  contenders.push_back({"memory", [&] {
                          std::uint64_t sum = 0;
                          for (std::int64_t i = 0; i < stream; ++i) {
                            for (int s = 0; s < 8; ++s) sum += memory[s * stream + i];
                          }
                          require(sum == memory.size(), "the sum over the memory");
                        }});

  race(contenders);
  for (const PetscCg& peer : peers) require(peer.distance_to(x) < 1e-6, "agreement with PETSc's x");
  const Contender limit = contenders.back();
  contenders.pop_back();

  const auto iterations = static_cast<double>(problem.iterations);
  const double ours = contenders[0].median();
  for (const Contender& one : contenders) {
    say("| {}, {} rows | {} | {:.2f} | {:.0f}% | {:.2f} |", problem.name, problem.rows, one.name,
        1e3 * one.median() / iterations, one.spread(), one.over(contenders[0]));
  }
  // An iteration reads the matrix, and reads or writes 12 values a row.
  const auto bytes = static_cast<double>(solver.setup().matrix_bytes + problem.rows * 12 * 8);
  say("| | foxgrid moves {:.0f} GB/s; reading memory gives {:.0f} GB/s | | {:.0f}% | |",
      bytes * iterations / ours * 1e-9, 64.0 * stream * context.ranks() / limit.median() * 1e-9,
      limit.spread());
}

}  // namespace
}  // namespace foxgrid::bench

int main(int argc, char** argv) {  // NOLINT(bugprone-exception-escape)
  using namespace foxgrid::bench;
  check(PetscInitializeNoArguments());
  {
    const foxgrid::Context context(MPI_COMM_WORLD, {.threads = 1});
    say("{} ranks, {}, PETSc {}.{}\n", context.ranks(), context.resources().simd,
        PETSC_VERSION_MAJOR, PETSC_VERSION_MINOR);
    say("| Problem | Solver | ms an iteration | Spread | Time over foxgrid's "
        "|\n|---|---|---|---|---|");
    compare(context, diffusion(size_argument(argc, argv, 1, 100)));
    compare(context, elasticity(size_argument(argc, argv, 2, 160)));
  }
  return PetscFinalize();
}
