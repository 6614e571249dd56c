// -ksp_type foxgrid: the whole solve.
#include <petsc/private/kspimpl.h>

#include <cmath>
#include <utility>

#include "bindings/petsc/monitor_relay.hpp"
#include "bindings/petsc/types.hpp"

namespace foxgrid::petsc {
namespace {

struct KspData {
  Settings settings;
  MonitorRelay* relay = nullptr;  // during a solve
  std::string remark;             // on the last solve
};

KspData& own_data(KSP ksp) { return *static_cast<KspData*>(ksp->data); }

// A program may set another type of PC at any time, which would be set up and never used.
System& take_over_pc(KSP ksp) {
  PC pc = nullptr;
  check(KSPGetPC(ksp, &pc));
  if (data_of(pc) == nullptr) {
    check(PCSetType(pc, type_name));
    data_of(pc)->system.configure(own_data(ksp).settings);
  }
  data_of(pc)->is_driven = true;
  return data_of(pc)->system;
}

bool skips_convergence_test(KSP ksp) {
  return ksp->converged == KSPConvergedSkip || ksp->normtype == KSP_NORM_NONE;
}

double first_residual_norm(KSP ksp, Mat a, Vec b) {
  const Owned<Vec> residual = copy_of(b);
  check(MatMult(a, ksp->vec_sol, residual.get()));
  check(VecAYPX(residual.get(), -1, b));
  return norm_of(residual.get());
}

// PETSc's, unless foxgrid's own options were given.
void set_tolerances(KSP ksp, System& system, Mat a, Vec b) {
  const SolverOptions& given = system.settings().solver;
  if (given.iterations) return;
  double rtol = given.rtol.value_or(ksp->rtol);
  double atol = given.atol > 0 ? given.atol : ksp->abstol;
  if (skips_convergence_test(ksp)) rtol = atol = 0;
  if (ksp->converged == KSPConvergedDefault && ksp->guess_zero == PETSC_FALSE) {
    const auto& test = *static_cast<KSPConvergedDefaultCtx*>(ksp->cnvP);
    if (test.initialrtol == PETSC_TRUE || test.mininitialrtol == PETSC_TRUE) {
      double reference = first_residual_norm(ksp, a, b);
      if (test.mininitialrtol == PETSC_TRUE) reference = std::min(reference, norm_of(b));
      atol = std::max(atol, std::exchange(rtol, 0) * reference);
    }
  }
  system.solver()->set_tolerances(rtol, atol, given.max_iterations.value_or(ksp->max_it));
}

KSPConvergedReason reason_for(KSP ksp, Status status) {
  if (skips_convergence_test(ksp) && status < Status::interrupted) return KSP_CONVERGED_ITS;
  switch (status) {
    case Status::converged:
      return ksp->rnorm < ksp->abstol ? KSP_CONVERGED_ATOL : KSP_CONVERGED_RTOL;
    case Status::ok:
      return KSP_CONVERGED_ITS;
    case Status::max_iterations:
      return KSP_DIVERGED_ITS;
    case Status::interrupted:  // by the relay, past -ksp_divtol
    case Status::diverged:
      return KSP_DIVERGED_DTOL;
    case Status::not_positive_definite:
      return KSP_DIVERGED_INDEFINITE_MAT;
    default:
      return KSP_DIVERGED_BREAKDOWN;
  }
}

// As in PETSc's methods, x keeps the part of the guess that lies in the null space.
void remove_from_correction(MatNullSpace null_space, Vec guess, Vec x) {
  check(VecAXPY(x, -1, guess));
  check(MatNullSpaceRemove(null_space, x));
  check(VecAXPY(x, 1, guess));
}

void solve_system(KSP ksp, System& system) {
  Solver<double>& solver = *system.solver();
  if (ksp->transpose_solve == PETSC_TRUE) system.require_symmetry();
  Mat a = nullptr;
  check(KSPGetOperators(ksp, &a, nullptr));
  MatNullSpace null_space = nullptr;
  check(MatGetNullSpace(a, &null_space));
  const Owned<Vec> guess = null_space != nullptr ? copy_of(ksp->vec_sol) : nullptr;
  // No x could remove that part of b from the true residual. If the transpose's null space was
  // given, PETSc has done this already.
  Owned<Vec> balanced;
  if (null_space != nullptr && system.is_known_symmetric()) {
    balanced = copy_of(ksp->vec_rhs);
    check(MatNullSpaceRemove(null_space, balanced.get()));
  }
  Vec b = balanced ? balanced.get() : ksp->vec_rhs;
  set_tolerances(ksp, system, a, b);

  MonitorRelay relay(ksp, norm_of(b), own_data(ksp).relay);
  const SolveResult result =
      solver.solve(Entries<const double>(b).span(), Entries<double>(ksp->vec_sol).span(), 1,
                   [&](const Progress& progress) { return relay.take(progress); });
  if (guess) remove_from_correction(null_space, guess.get(), ksp->vec_sol);
  relay.finish(result);
  ksp->reason = reason_for(ksp, result.status);
  own_data(ksp).remark = ksp->reason < 0 ? result.message : result.warning;
}

PetscErrorCode solve_ksp(KSP ksp) {
  return guarded(comm_of(ksp), "KSPSolve_Foxgrid", [&] {
    System& system = take_over_pc(ksp);
    set_up(ksp->pc);  // PETSc skips that if it means to reuse the preconditioner
    std::string& remark = own_data(ksp).remark;
    ksp->its = 0;
    if (system.solver() == nullptr) {
      ksp->reason = KSP_DIVERGED_PC_FAILED;
      remark = "the matrix holds NaN or Inf";
    } else if (!std::isfinite(norm_of(ksp->vec_rhs) + norm_of(ksp->vec_sol))) {
      ksp->reason = KSP_DIVERGED_NANORINF;
      remark = "the right-hand side or the guess holds NaN or Inf";
    } else {
      solve_system(ksp, system);
    }
    if (!remark.empty()) check(PetscInfo(ksp, "%s\n", remark.c_str()));
  });
}

PetscErrorCode build_solution(KSP ksp, Vec place, Vec* solution) {
  return guarded(comm_of(ksp), "KSPBuildSolution_Foxgrid", [&] {
    if (MonitorRelay* relay = own_data(ksp).relay) relay->require_iterate();
    if (place != nullptr) check(VecCopy(ksp->vec_sol, place));
    if (solution != nullptr) *solution = place != nullptr ? place : ksp->vec_sol;
  });
}

PetscErrorCode set_up_ksp(KSP ksp) {
  return guarded(comm_of(ksp), "KSPSetUp_Foxgrid", [&] { take_over_pc(ksp); });
}

PetscErrorCode read_ksp_options(KSP ksp, OptionItems items) {
  return guarded(comm_of(ksp), "KSPSetFromOptions_Foxgrid", [&] {
    own_data(ksp).settings.read(items);
    take_over_pc(ksp).configure(own_data(ksp).settings);
  });
}

PetscErrorCode view_ksp(KSP ksp, PetscViewer viewer) {
  return guarded(comm_of(ksp), "KSPView_Foxgrid", [&] {
    PcData* pc = data_of(ksp->pc);
    if (!is_ascii(viewer) || pc == nullptr) return;
    if (const Solver<double>* solver = pc->system.solver()) {
      const SolverSetup& setup = solver->setup();
      view_choice(viewer, "method", to_string(setup.options.method), setup.method_reason);
    }
    if (const std::string& remark = own_data(ksp).remark; !remark.empty())
      check(PetscViewerASCIIPrintf(viewer, "  last solve: %s\n", remark.c_str()));
  });
}

PetscErrorCode destroy_ksp(KSP ksp) {
  if (PcData* pc = data_of(ksp->pc)) pc->is_driven = false;
  delete static_cast<KspData*>(std::exchange(ksp->data, nullptr));
  return PetscErrorCode{};
}

}  // namespace

PetscErrorCode create_ksp(KSP ksp) {
  return guarded(comm_of(ksp), "KSPCreate_Foxgrid", [&] {
    ksp->data = new KspData;
    ksp->ops->setfromoptions = read_ksp_options;
    ksp->ops->setup = set_up_ksp;
    ksp->ops->solve = solve_ksp;
    ksp->ops->buildsolution = build_solution;
    ksp->ops->buildresidual = KSPBuildResidualDefault;
    ksp->ops->view = view_ksp;
    ksp->ops->destroy = destroy_ksp;
    // The norm is always the unpreconditioned one, but a program that names another still runs.
    for (const PCSide side : {PC_LEFT, PC_RIGHT}) {
      for (const KSPNormType norm : {KSP_NORM_NONE, KSP_NORM_PRECONDITIONED, KSP_NORM_NATURAL})
        check(KSPSetSupportedNorm(ksp, norm, side, 1));
      check(KSPSetSupportedNorm(ksp, KSP_NORM_UNPRECONDITIONED, side, side == PC_LEFT ? 3 : 2));
    }
    take_over_pc(ksp);
  });
}

}  // namespace foxgrid::petsc
