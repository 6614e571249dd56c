// foxgrid's options, as PETSc's database gives them: -foxgrid_precond amg.
#pragma once

#include <petsc/private/pcimpl.h>

#include "bindings/option_setters.hpp"

namespace foxgrid::petsc {

// What PETSc passes to setfromoptions. Its name changed in PETSc 3.23.
template <class Items>
Items items_taken_by(PetscErrorCode (*)(PC, Items));
using OptionItems = decltype(items_taken_by(_PCOps{}.setfromoptions));

struct Settings {
  // Takes the options that the database has, lists them all for -help, and refuses bad values.
  void read(OptionItems items);

  ContextOptions context = {};
  SolverOptions solver = bindings::default_solver_options();
  Reuse reuse = Reuse::automatic;
  bindings::OptionTexts given = {};  // what the rest was made from
};

}  // namespace foxgrid::petsc
