// One analysis, factorization and solve, in a process of its own so that its memory shows. It
// prints the seconds, and the bytes by which all ranks' peaks grew. direct.py compares them.
// Usage: bench_factor SYSTEM foxgrid|OPTIONS_OF_PETSC [indefinite]
#include <malloc.h>

#include <fstream>

#include "petsc.hpp"

namespace foxgrid::bench {
namespace {

double status_bytes(const std::string& name) {
  std::ifstream status("/proc/self/status");
  double kibibytes = 0;
  for (std::string word; status >> word;) {
    if (word == name) status >> kibibytes;
  }
  return 1024 * kibibytes;
}

void run(const Context& context, const std::string& path, const std::string& solver,
         bool is_definite) {
  LocalSystem system = read_system(context, MPI_COMM_WORLD, path, 1);
  const SparseMatrix<double> ours = system.matrix(context);
  const Matrix theirs = petsc_matrix(system, MATAIJ);
  check(MatSetOption(theirs.get(), MAT_SPD, is_definite ? PETSC_TRUE : PETSC_FALSE));
  check(MatSetOption(theirs.get(), MAT_SYMMETRIC, PETSC_TRUE));
  const std::vector<double> exact = system.b;
  std::vector<double> x(exact.size());
  check(MatMult(theirs.get(), wrap(system.comm, exact).get(), wrap(system.comm, system.b).get()));

  malloc_trim(0);
  std::ofstream("/proc/self/clear_refs") << "5";  // forgets the peak so far
  const double before = status_bytes("VmRSS:");
  const double seconds = seconds_of([&] {
    if (solver == "foxgrid") {
      const SolveResult result =
          Solver<double>(ours, {.method = Method::direct}).solve(system.b, x);
      return require(result.status == Status::converged, "foxgrid's solve");
    }
    const Krylov ksp = make_krylov(theirs.get(), "-ksp_type preonly -pc_type cholesky " + solver);
    check(KSPSolve(ksp.get(), wrap(system.comm, system.b).get(), wrap(system.comm, x).get()));
  });
  double bytes = status_bytes("VmHWM:") - before;
  MPI_Allreduce(MPI_IN_PLACE, &bytes, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
  require(distance(system.comm, x, exact) < 1e-5, "the accuracy of " + solver);
  say("{} {}", seconds, bytes);
}

}  // namespace
}  // namespace foxgrid::bench

int main(int argc, char** argv) {  // NOLINT(bugprone-exception-escape)
  using namespace foxgrid::bench;
  return with_petsc(argc, argv, [&](const foxgrid::Context& context, const std::string& path) {
    require(argc > 2, "a solver, as the second argument");
    run(context, path, argv[2], argc == 3);
  });
}
