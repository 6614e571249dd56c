// PETSc's side of file_to_solution.py: loads a matrix and its load, solves, and saves the solution.
// Usage: petsc_solve SYSTEM SOLUTION [OPTIONS OF PETSC]
#include <petscksp.h>

#include "boomeramg.hpp"

int main(int argc, char** argv) {
  if (argc < 3) return 2;
  PetscCall(PetscInitializeNoArguments());
  PetscCall(PetscOptionsInsertString(nullptr, foxgrid::bench::best_boomeramg));
  PetscCall(PetscOptionsInsertString(
      nullptr,
      "-ksp_type cg -ksp_norm_type unpreconditioned -ksp_rtol 1e-8 -ksp_error_if_not_converged "
      "-viewer_binary_skip_info"));
  PetscCall(PetscOptionsInsertArgs(nullptr, argc - 3, argv + 3));
  PetscViewer file = nullptr;
  Mat a = nullptr;
  Vec b = nullptr;
  Vec x = nullptr;
  KSP ksp = nullptr;
  PetscCall(PetscViewerBinaryOpen(PETSC_COMM_WORLD, argv[1], FILE_MODE_READ, &file));
  PetscCall(MatCreate(PETSC_COMM_WORLD, &a));
  PetscCall(MatLoad(a, file));
  PetscCall(MatCreateVecs(a, &x, &b));
  PetscCall(VecLoad(b, file));
  PetscCall(PetscViewerDestroy(&file));
  PetscCall(KSPCreate(PETSC_COMM_WORLD, &ksp));
  PetscCall(KSPSetOperators(ksp, a, a));
  PetscCall(KSPSetFromOptions(ksp));
  PetscCall(KSPSolve(ksp, b, x));
  PetscCall(PetscViewerBinaryOpen(PETSC_COMM_WORLD, argv[2], FILE_MODE_WRITE, &file));
  PetscCall(VecView(x, file));
  PetscCall(PetscViewerDestroy(&file));
  return PetscFinalize();
}
