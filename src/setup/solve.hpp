// What foxgrid::Solver does with a system and the caller's vectors.
#pragma once

#include <memory>
#include <span>

#include "krylov/driver.hpp"
#include "setup/checkpoint.hpp"
#include "setup/system.hpp"

namespace foxgrid::detail {

// All calls are collective.
template <class T>
class SystemSolver {
 public:
  // Borrows it.
  explicit SystemSolver(System<T>& system) : system_(system), runtime_(system.runtime()) {}

  // `store` is null without checkpoints.
  SolveResult solve(CallerArray<const T> b, CallerArray<T> x, std::int64_t columns,
                    const Monitor& monitor, const CheckpointOptions& checkpoints,
                    CheckpointStore* store);
  void precondition(CallerArray<const T> r, CallerArray<T> z, std::int64_t columns);
  void multiply(std::span<const T> x, std::span<T> y, std::int64_t columns);
  std::vector<double> reactions(std::span<const T> b, std::span<const T> x, std::int64_t columns);

 private:
  // What is kept from one call to the next, while these facts hold.
  struct Kept {
    Workspace<T> workspace;
    std::int64_t generation;
    std::shared_ptr<CallerLayout<T>> layout;

    ColumnScaler<T>& scaler() { return workspace.scaler(); }
  };

  // The caller puts it back if the vectors are still finite, padding and all.
  std::unique_ptr<Kept> take_kept(std::int64_t columns);
  void require_memory(std::int64_t columns, std::int64_t vectors) const;
  // For a system whose preconditioner has changed. The new vectors have the old b and x.
  void carry_over(std::unique_ptr<Kept>& kept);
  void ask_for_trials(Run& run);
  // Collective. If some columns have failed or given up, it takes a stronger method or
  // preconditioner, and makes `run` go on.
  bool changes_over(std::unique_ptr<Kept>& kept, std::vector<ColumnResult>& results, Run& run);
  std::vector<ColumnResult> iterate(std::unique_ptr<Kept>& kept, Run& run, bool may_rebuild);

  System<T>& system_;
  Runtime& runtime_;
  std::unique_ptr<Kept> kept_;
};

}  // namespace foxgrid::detail
