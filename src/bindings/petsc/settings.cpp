#include "bindings/petsc/settings.hpp"

#include <array>

#include "bindings/petsc/calls.hpp"

namespace foxgrid::petsc {

void Settings::read(OptionItems items) {
  // NOLINTNEXTLINE(readability-identifier-naming): PETSc's macros look for this name.
  OptionItems PetscOptionsObject = items;
  const std::string prefix = "-foxgrid_";
  bindings::OptionSetters setters(context, solver);
  setters.choice("reuse", reuse, all_names<Reuse>(),
                 "What becomes of the preconditioner when the matrix gets new values (auto)");
  for (const auto& setter : setters.all()) {
    const std::string name = prefix + setter.name;
    const std::string help = setter.help + "; " + setter.expected;
    std::array<char, 128> text{};
    PetscBool is_given = PETSC_FALSE;
    check(PetscOptionsString(name.c_str(), help.c_str(), "foxgrid", "", text.data(), text.size(),
                             &is_given));
    if (is_given == PETSC_TRUE) given[setter.name] = text.data();
  }
  setters.apply(given, prefix);
}

}  // namespace foxgrid::petsc
