// Nonsymmetric solves beside PETSc's, and an iteration of each method beside PETSc's own.
// Usage: bench_krylov SYSTEM solves|iterations|minres [ROUNDS]
#include <filesystem>
#include <list>

#include "boomeramg.hpp"
#include "petsc.hpp"

namespace foxgrid::bench {
namespace {

class Race {
 public:
  // The file has the load after the matrix.
  Race(const Context& context, const std::string& path, int rounds)
      : system_(read_system(context, MPI_COMM_WORLD, path, 1)),
        ours_(system_.matrix(context)),
        name_(fmt::format("{}, {} k rows", std::filesystem::path(path).stem().string(),
                          ours_.rows() / 1000)),
        rounds_(rounds) {
    const Viewer file = open_binary(path, FILE_MODE_READ);
    Mat skipped = nullptr;
    check(MatCreate(system_.comm, &skipped));
    check(MatLoad(Matrix(skipped).get(), file.get()));
    check(VecLoad(wrap(system_.comm, system_.b).get(), file.get()));
    for (const char* type : {MATAIJ, MATSELL}) {
      theirs_.push_back(petsc_matrix(system_, type));
      check(MatSetOption(theirs_.back().get(), MAT_SPD, PETSC_FALSE));
      check(MatSetOption(theirs_.back().get(), MAT_SYMMETRIC, PETSC_FALSE));
    }
  }

  // Set-up and solve. A peer that fails, or takes twice as long as another, runs only once.
  void solves() {
    std::vector<double> x(system_.b.size());
    std::vector<Contender> all{
        {"foxgrid", [&] {
           std::fill(x.begin(), x.end(), 0);
           const SolveResult result =
               Solver<double>(ours_, {.method = Method::automatic}).solve(system_.b, x);
           require(result.status == Status::converged, "foxgrid's solve");
         }}};
    all[0].run();
    const std::vector<std::pair<std::string, std::string>> preconditioners{
        {"ILU", "-pc_type bjacobi"},
        {"ILU, reordered", "-pc_type bjacobi -sub_pc_factor_mat_ordering_type rcm"},
        {"ILU with overlap", "-pc_type asm -sub_pc_factor_mat_ordering_type rcm"},
        {"GAMG",
         "-pc_type gamg -pc_gamg_agg_nsmooths 0 -mg_levels_ksp_type richardson -mg_levels_pc_type "
         "sor"},
        {"BoomerAMG", best_boomeramg}};
    std::vector<std::pair<double, Contender>> tried;
    for (const char* method : {"bcgs", "gmres"}) {
      for (const auto& [name, options] : preconditioners) {
        const std::string words = fmt::format(
            "-ksp_type {} -ksp_pc_side right -ksp_rtol 1e-8 -ksp_max_it 1000 {}", method, options);
        const Contender peer{fmt::format("PETSc {} with {}", method, name),
                             [this, words] { solve(make_krylov(theirs_[0].get(), words)); }};
        const double seconds = seconds_of(peer.run);
        const bool agrees = distance(system_.comm, their_x_, x) < 1e-5;
        say("{}: {}{}", peer.name, duration(seconds), agrees ? "" : ", and another x");
        if (agrees) tried.emplace_back(seconds, peer);
      }
    }
    require(!tried.empty(), "agreement with one of PETSc's solvers");
    std::sort(tried.begin(), tried.end(), [](auto& a, auto& b) { return a.first < b.first; });
    for (const auto& [seconds, peer] : tried) {
      if (seconds < 1.3 * tried[0].first) all.push_back(peer);
    }
    race(all, rounds_);
    report(speedup("Set-up and solve, " + name_, all[0], fastest(std::span(all).subspan(1)), 2));
  }

  // With Jacobi, and the better of PETSc's formats.
  void iterations(Method method, const std::string& options) {
    constexpr std::int64_t count = 60;
    Solver<double> solver(
        ours_, {.method = method, .preconditioner = Preconditioner::jacobi, .iterations = count});
    std::vector<double> x(system_.b.size());
    std::vector<Contender> all{{"foxgrid", [&] {
                                  std::fill(x.begin(), x.end(), 0);
                                  require(solver.solve(system_.b, x).status == Status::ok,
                                          "foxgrid's solve");
                                }}};
    std::list<Krylov> peers;
    for (const Matrix& a : theirs_) {
      const Krylov& ksp = peers.emplace_back(make_krylov(
          a.get(),
          fmt::format("{} -pc_type jacobi -ksp_rtol 0 -ksp_atol 0 -ksp_divtol 1e300 -ksp_max_it {}",
                      options, count)));
      all.push_back({peers.size() == 1 ? "PETSc AIJ" : "PETSc SELL", [this, &ksp] { solve(ksp); }});
    }
    race(all, rounds_);
    // Rounding soon leads BiCGStab's iterates apart.
    const double apart = distance(system_.comm, their_x_, x);
    require(apart < (method == Method::bicgstab ? 1 : 1e-4),
            fmt::format("agreement with PETSc's x, at {:.1e}", apart));
    report(speedup(fmt::format("Iteration of {}, {}", to_string(method), name_), all[0],
                   fastest(std::span(all).subspan(1)), 1.5, count));
  }

 private:
  void solve(const Krylov& ksp) {
    their_x_.assign(system_.b.size(), 0);
    check(KSPSolve(ksp.get(), wrap(system_.comm, system_.b).get(),
                   wrap(system_.comm, their_x_).get()));
  }

  LocalSystem system_;
  SparseMatrix<double> ours_;
  std::string name_;
  int rounds_;
  std::vector<Matrix> theirs_;
  std::vector<double> their_x_;
};

}  // namespace
}  // namespace foxgrid::bench

int main(int argc, char** argv) {  // NOLINT(bugprone-exception-escape)
  using namespace foxgrid::bench;
  using foxgrid::Method;
  const auto rounds = static_cast<int>(size_argument(argc, argv, 3, 7));
  return with_petsc(argc, argv, [&](const foxgrid::Context& context, const std::string& path) {
    require(argc > 2, "a task, as the second argument");
    const std::string task = argv[2];
    Race race(context, path, rounds);
    if (task == "solves") return race.solves();
    if (task == "minres") return race.iterations(Method::minres, "-ksp_type minres");
    race.iterations(Method::gmres, "-ksp_type gmres -ksp_pc_side right");
    race.iterations(Method::bicgstab, "-ksp_type bcgs -ksp_pc_side right");
  });
}
