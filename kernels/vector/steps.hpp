// The lists of all steps, from which the back ends make their kernels.
#pragma once

#include <variant>

#include "kernels/vector/bicgstab_steps.hpp"
#include "kernels/vector/driver_steps.hpp"
#include "kernels/vector/gmres_steps.hpp"
#include "kernels/vector/minres_steps.hpp"

namespace foxgrid::detail {

using RowStep =
    std::variant<common::KeepBest, common::SolveIdentityRows, common::EquilibratedNorms,
                 common::BackwardErrors, common::Energy, bicgstab::Begin, bicgstab::HalfStep,
                 bicgstab::Products, bicgstab::Advance, gmres::Begin, gmres::Normalize,
                 gmres::Correct, minres::Begin, minres::Lanczos, minres::NextBeta, minres::Advance>;

using ScalarStep =
    std::variant<bicgstab::FirstRho, bicgstab::Alpha, bicgstab::Omega, gmres::FirstNorm,
                 gmres::Project, gmres::Rotate, gmres::BackSubstitute, minres::FirstBeta,
                 minres::Alpha, minres::Rotate>;

}  // namespace foxgrid::detail
