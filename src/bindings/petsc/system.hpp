// The solver behind a PC of type foxgrid, kept in step with PETSc's matrices.
#pragma once

#include <optional>
#include <vector>

#include "bindings/petsc/calls.hpp"
#include "bindings/petsc/matrix_copy.hpp"
#include "bindings/petsc/settings.hpp"

namespace foxgrid::petsc {

// All that change it are collective.
class System {
 public:
  [[nodiscard]] const Settings& settings() const { return settings_; }
  void configure(const Settings& settings);
  // Point after point, one for each node or for each unknown.
  void set_coordinates(int dimensions, std::span<const double> points);
  // Forgets all but the settings.
  void reset();

  // Makes the solver that of `a`, with a preconditioner from `p`, doing only what their changes
  // call for. If they hold NaN or Inf there is then no solver: PETSc's callers recover from that,
  // so it is not an error.
  void follow(Mat a, Mat p, bool keeps_preconditioner);

  [[nodiscard]] Solver<double>* solver() { return solver_ ? &*solver_ : nullptr; }
  // There must be a solver.
  [[nodiscard]] bool is_known_symmetric() const;
  // Refuses to stand in for the transpose of a matrix that differs from it.
  void require_symmetry() const;
  void view(PetscViewer viewer) const;

 private:
  bool try_update(Change of_a, Change of_p, Reuse reuse);
  void make_solver(Mat a, Mat p);
  [[nodiscard]] std::vector<double> node_coordinates(Mat matrix, int block) const;

  Settings settings_;
  int dimensions_ = 0;
  std::vector<double> points_;
  std::optional<Context> context_;
  MatrixCopy a_;
  MatrixCopy p_;  // unless it is `a`
  std::optional<Solver<double>> solver_;
};

}  // namespace foxgrid::petsc
