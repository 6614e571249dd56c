// PETSc's side of file_to_solution.py and meshes.py. It loads a matrix and its load, solves, saves
// the solution, and prints the seconds of set-up plus solve, and the iterations.
// Usage: petsc_solve SYSTEM SOLUTION [OPTIONS OF PETSC] [-coordinates FILE] [-most_seconds S]
#include <petscksp.h>
#include <sys/time.h>

#include <array>

#include "boomeramg.hpp"

namespace {

// From three coordinates a node, for nodes of three displacements and perhaps three rotations.
PetscErrorCode give_rigid_body_modes(Mat a, Vec coordinates) {
  PetscInt block = 0;
  PetscInt rows = 0;
  PetscCall(MatGetBlockSize(a, &block));
  PetscCall(MatGetLocalSize(a, &rows, nullptr));
  const PetscScalar* places = nullptr;
  PetscCall(VecGetArrayRead(coordinates, &places));
  std::array<Vec, 6> modes{};
  for (int m = 0; m < 6; ++m) {
    PetscCall(MatCreateVecs(a, &modes[m], nullptr));
    PetscScalar* values = nullptr;
    PetscCall(VecGetArray(modes[m], &values));
    for (PetscInt first = 0; first < rows; first += block) {
      if (m < block) values[first + m] = 1;
      if (m < 3) continue;
      const int from = (m + 1) % 3;
      const int to = (m + 2) % 3;
      values[first + from] = -places[first / block * 3 + to];
      values[first + to] = places[first / block * 3 + from];
    }
    PetscCall(VecRestoreArray(modes[m], &values));
    for (int earlier = 0; earlier < m; ++earlier) {
      PetscScalar shared = 0;
      PetscCall(VecDot(modes[m], modes[earlier], &shared));
      PetscCall(VecAXPY(modes[m], -shared, modes[earlier]));
    }
    PetscCall(VecNormalize(modes[m], nullptr));
  }
  PetscCall(VecRestoreArrayRead(coordinates, &places));
  MatNullSpace space = nullptr;
  PetscCall(MatNullSpaceCreate(PETSC_COMM_WORLD, PETSC_FALSE, 6, modes.data(), &space));
  return MatSetNearNullSpace(a, space);
}

PetscErrorCode load_coordinates(Mat a) {
  std::array<char, PETSC_MAX_PATH_LEN> path{};
  PetscCall(
      PetscOptionsGetString(nullptr, nullptr, "-coordinates", path.data(), path.size(), nullptr));
  if (path[0] == 0) return 0;
  PetscInt block = 0;
  PetscInt rows = 0;
  PetscCall(MatGetBlockSize(a, &block));
  PetscCall(MatGetLocalSize(a, &rows, nullptr));
  PetscViewer file = nullptr;
  Vec coordinates = nullptr;
  PetscCall(PetscViewerBinaryOpen(PETSC_COMM_WORLD, path.data(), FILE_MODE_READ, &file));
  PetscCall(VecCreateMPI(PETSC_COMM_WORLD, rows / block * 3, PETSC_DETERMINE, &coordinates));
  PetscCall(VecLoad(coordinates, file));
  PetscCall(PetscViewerDestroy(&file));
  return give_rigid_body_modes(a, coordinates);
}

// SIGALRM ends the job after that long. 0 is for no limit.
void limit_time(double seconds) {
  const auto microseconds = static_cast<long>(1e6 * seconds);
  const itimerval limit{{}, {microseconds / 1'000'000, microseconds % 1'000'000}};
  setitimer(ITIMER_REAL, &limit, nullptr);
}

PetscErrorCode timed_solve(Mat a, Vec b, Vec x) {
  PetscReal most_seconds = 0;
  PetscCall(PetscOptionsGetReal(nullptr, nullptr, "-most_seconds", &most_seconds, nullptr));
  MPI_Barrier(PETSC_COMM_WORLD);
  limit_time(most_seconds);
  const double start = MPI_Wtime();
  KSP ksp = nullptr;
  PetscCall(KSPCreate(PETSC_COMM_WORLD, &ksp));
  PetscCall(KSPSetOperators(ksp, a, a));
  PetscCall(KSPSetFromOptions(ksp));
  PetscCall(KSPSolve(ksp, b, x));
  const double seconds = MPI_Wtime() - start;
  limit_time(0);
  PetscInt iterations = 0;
  PetscCall(KSPGetIterationNumber(ksp, &iterations));
  return PetscPrintf(PETSC_COMM_WORLD, "%g %d\n", seconds, static_cast<int>(iterations));
}

}  // namespace

int main(int argc, char** argv) {
  if (argc < 3) return 2;
  PetscCall(PetscInitializeNoArguments());
  if (argc == 3) PetscCall(PetscOptionsInsertString(nullptr, foxgrid::bench::best_boomeramg));
  PetscCall(PetscOptionsInsertString(
      nullptr,
      "-ksp_type cg -ksp_norm_type unpreconditioned -ksp_rtol 1e-8 -ksp_error_if_not_converged "
      "-viewer_binary_skip_info"));
  PetscCall(PetscOptionsInsertArgs(nullptr, argc - 3, argv + 3));
  PetscViewer file = nullptr;
  Mat a = nullptr;
  Vec b = nullptr;
  Vec x = nullptr;
  PetscCall(PetscViewerBinaryOpen(PETSC_COMM_WORLD, argv[1], FILE_MODE_READ, &file));
  PetscCall(MatCreate(PETSC_COMM_WORLD, &a));
  PetscCall(MatLoad(a, file));
  PetscCall(MatSetOption(a, MAT_SPD, PETSC_TRUE));
  PetscCall(MatCreateVecs(a, &x, &b));
  PetscCall(VecLoad(b, file));
  PetscCall(PetscViewerDestroy(&file));
  PetscCall(load_coordinates(a));
  PetscCall(timed_solve(a, b, x));
  PetscCall(PetscViewerBinaryOpen(PETSC_COMM_WORLD, argv[2], FILE_MODE_WRITE, &file));
  PetscCall(VecView(x, file));
  PetscCall(PetscViewerDestroy(&file));
  return PetscFinalize();
}
