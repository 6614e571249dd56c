#pragma once

namespace foxgrid::bench {

// PETSc's options for the fastest multigrid that was found for diffusion.
inline constexpr const char* best_boomeramg =
    "-pc_type hypre -pc_hypre_boomeramg_coarsen_type HMIS -pc_hypre_boomeramg_agg_nl 1 "
    "-pc_hypre_boomeramg_interp_type ext+i -pc_hypre_boomeramg_P_max 4 "
    "-pc_hypre_boomeramg_no_CF -pc_hypre_boomeramg_relax_type_down l1-Gauss-Seidel "
    "-pc_hypre_boomeramg_relax_type_up backward-l1-Gauss-Seidel";

}  // namespace foxgrid::bench
