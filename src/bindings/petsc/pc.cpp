// -pc_type foxgrid: the preconditioner alone, under one of PETSc's methods.
#include <petsc/private/pcimpl.h>

#include <cmath>
#include <limits>

#include "bindings/petsc/types.hpp"

namespace foxgrid::petsc {
namespace {

System& system_of(PC pc) { return static_cast<PcData*>(pc->data)->system; }

// PETSc's methods learn of a failure from the Inf in z.
void precondition(PC pc, Vec r, Vec z) {
  try {
    if (Solver<double>* solver = system_of(pc).solver()) {
      solver->precondition(Entries<const double>(r).span(), Entries<double>(z).span());
      // Some of PETSc's methods, such as FGMRES, leave it in.
      MatNullSpace null_space = nullptr;
      check(MatGetNullSpace(pc->mat, &null_space));
      if (null_space != nullptr) check(MatNullSpaceRemove(null_space, z));
      return;
    }
  } catch (const Error&) {
    if (std::isfinite(norm_of(r))) throw;
  }
  std::ranges::fill(Entries<double>(z).span(), std::numeric_limits<double>::infinity());
}

PetscErrorCode apply_pc(PC pc, Vec r, Vec z) {
  return guarded(comm_of(pc), "PCApply_Foxgrid", [&] { precondition(pc, r, z); });
}

PetscErrorCode apply_pc_transpose(PC pc, Vec r, Vec z) {
  return guarded(comm_of(pc), "PCApplyTranspose_Foxgrid", [&] {
    if (system_of(pc).solver() != nullptr) system_of(pc).require_symmetry();
    precondition(pc, r, z);
  });
}

PetscErrorCode set_up_pc(PC pc) {
  return guarded(comm_of(pc), "PCSetUp_Foxgrid", [&] { set_up(pc); });
}

PetscErrorCode read_pc_options(PC pc, OptionItems items) {
  return guarded(comm_of(pc), "PCSetFromOptions_Foxgrid", [&] {
    Settings settings = system_of(pc).settings();
    settings.read(items);
    system_of(pc).configure(settings);
    if (system_of(pc).solver() == nullptr) pc->setupcalled = {};
  });
}

PetscErrorCode set_pc_coordinates(PC pc, PetscInt dimensions, PetscInt points, PetscReal* values) {
  return guarded(comm_of(pc), "PCSetCoordinates_Foxgrid", [&] {
    if (dimensions < 1 || dimensions > 3)
      refuse("coordinates have 1 to 3 dimensions, not " + std::to_string(dimensions));
    system_of(pc).set_coordinates(static_cast<int>(dimensions),
                                  {values, static_cast<std::size_t>(points) * dimensions});
    pc->setupcalled = {};
  });
}

PetscErrorCode view_pc(PC pc, PetscViewer viewer) {
  return guarded(comm_of(pc), "PCView_Foxgrid", [&] {
    if (is_ascii(viewer)) system_of(pc).view(viewer);
  });
}

PetscErrorCode reset_pc(PC pc) {
  return guarded(comm_of(pc), "PCReset_Foxgrid", [&] { system_of(pc).reset(); });
}

PetscErrorCode destroy_pc(PC pc) {
  delete static_cast<PcData*>(std::exchange(pc->data, nullptr));
  return PetscObjectComposeFunction(as_object(pc), "PCSetCoordinates_C", NULL);
}

}  // namespace

PetscErrorCode create_pc(PC pc) {
  return guarded(comm_of(pc), "PCCreate_Foxgrid", [&] {
    pc->data = new PcData;
    pc->ops->setfromoptions = read_pc_options;
    pc->ops->setup = set_up_pc;
    pc->ops->apply = apply_pc;
    pc->ops->applytranspose = apply_pc_transpose;
    pc->ops->view = view_pc;
    pc->ops->reset = reset_pc;
    pc->ops->destroy = destroy_pc;
    check(PetscObjectComposeFunction(as_object(pc), "PCSetCoordinates_C", set_pc_coordinates));
  });
}

PcData* data_of(PC pc) {
  return pc != nullptr && pc->ops->apply == apply_pc ? static_cast<PcData*>(pc->data) : nullptr;
}

void set_up(PC pc) {
  const bool is_driven = data_of(pc)->is_driven;
  if (!is_driven && !has_entries(pc->pmat)) {
    refuse(
        "-pc_type foxgrid needs a matrix with entries; assemble one as the second matrix of "
        "KSPSetOperators");
  }
  System& system = system_of(pc);
  system.follow(is_driven ? pc->mat : pc->pmat, pc->pmat, pc->reusepreconditioner == PETSC_TRUE);
  pc->failedreason = system.solver() != nullptr ? PC_NOERROR : PC_FACTOR_OTHER;
  if (pc->failedreason != PC_NOERROR && pc->erroriffailure == PETSC_TRUE)
    refuse("the matrix holds NaN or Inf");
}

}  // namespace foxgrid::petsc
