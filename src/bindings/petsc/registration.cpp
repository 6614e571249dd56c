// What -dll_append calls. PETSc makes the function's name from that of the file.
#include <array>

#include "bindings/petsc/types.hpp"

namespace foxgrid::petsc {
namespace {

// The plug-in reads PETSc's private structs, whose layout depends on all that is compared here.
bool is_same_petsc() {
  std::size_t index_bytes = 0;
  check(PetscDataTypeGetSize(PETSC_INT, &index_bytes));
  if (index_bytes != sizeof(PetscInt)) return false;
  // No call gives the type of a scalar, but any other than a real double leaves other bits here.
  alignas(16) std::array<double, 4> scalar{-1, -1, -1, -1};
  check(PetscOptionsStringToScalar("2", scalar.data()));
  PetscInt major = 0;
  PetscInt minor = 0;
  check(PetscGetVersionNumber(&major, &minor, nullptr, nullptr));
  return scalar[0] == 2 && scalar[1] == -1 && major == PETSC_VERSION_MAJOR &&
         minor == PETSC_VERSION_MINOR;
}

}  // namespace

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" FOXGRID_EXPORT PetscErrorCode PetscDLLibraryRegister_foxgrid_petsc() {
  return guarded(PETSC_COMM_WORLD, "PetscDLLibraryRegister_foxgrid_petsc", [] {
    if (!is_same_petsc()) {
      refuse("the plug-in was built for PETSc " + std::to_string(PETSC_VERSION_MAJOR) + "." +
             std::to_string(PETSC_VERSION_MINOR) + " with real doubles and " +
             std::to_string(8 * sizeof(PetscInt)) +
             "-bit indices, but this program has another; build it with that PETSC_DIR");
    }
    check(KSPRegister(type_name, create_ksp));
    check(PCRegister(type_name, create_pc));
  });
}

}  // namespace foxgrid::petsc
