// The two types that the plug-in adds. The KSP has no solver of its own, but drives that of its PC,
// since it is to the PC that a program gives its matrices and coordinates.
#pragma once

#include "bindings/petsc/system.hpp"

namespace foxgrid::petsc {

inline constexpr const char* type_name = "foxgrid";

PetscErrorCode create_ksp(KSP ksp);
PetscErrorCode create_pc(PC pc);

struct PcData {
  System system;
  bool is_driven = false;  // by a KSP of our type, which solves with the PC's operator
};

// Null if the PC has another type.
PcData* data_of(PC pc);

// Collective. Brings a PC of our type up to date with its matrices, or marks it as failed.
void set_up(PC pc);

}  // namespace foxgrid::petsc
