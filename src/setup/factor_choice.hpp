// Weighs a factorization against iterations. Only counts of the matrix go in, so all ranks and
// devices decide alike.
#pragma once

#include <memory>
#include <optional>

#include "precond/direct/analysis.hpp"

namespace foxgrid::detail {

// It keeps what it has learnt of a pattern. Each question is answered by the cheapest stage of the
// analysis that can.
class FactorChoice {
 public:
  // Collective. `usual_run` is the size of uneven nodes, whose block is 1.
  FactorChoice(Runtime& runtime, const RowPattern& a, int block, int usual_run = 1);

  // False if a factorization would cost more than any solve may.
  [[nodiscard]] bool is_conceivable() const { return is_conceivable(links()); }
  [[nodiscard]] static bool is_conceivable(double links);

  // These are collective, and take the same pattern again. They are false too if the factor would
  // not fit in memory.
  bool suits_small_matrix(const RowPattern& a, std::int64_t value_bytes);
  // Beside multigrid's set-up and its usual count of iterations. The first call orders nothing, and
  // the second is false unless that one was true. The ratio is that of stretch_over_shear(), for a
  // solid whose rigid-body modes are known.
  bool may_beat_multigrid(const RowPattern& a, bool needs_reordering,
                          std::optional<double> stiffness_ratio);
  bool beats_multigrid(std::int64_t value_bytes);
  // An elaborate iteration costs about as much as one of multigrid.
  bool beats_iterations(const RowPattern& a, std::int64_t value_bytes, double iterations,
                        bool are_elaborate);

  // Whether a multigrid that is set up already costs less than so many iterations without it.
  [[nodiscard]] bool multigrid_beats_iterations(double complexity, double iterations,
                                                bool are_elaborate) const;

  // It starts out with none, for a positive definite matrix.
  void expect_pivoting(Pivoting pivoting) { pivoting_ = pivoting; }
  // For a factorization that has run out of it after all.
  void note_lack_of_memory();
  // For a matrix whose rows are about to be renumbered.
  void forget_pattern() { analysis_.reset(); }

  [[nodiscard]] bool is_nearly_incompressible() const { return is_nearly_incompressible_; }
  [[nodiscard]] bool lacked_memory() const { return lacked_memory_; }
  // Null if none was begun.
  [[nodiscard]] const std::shared_ptr<Analysis>& analysis() const { return analysis_; }

 private:
  [[nodiscard]] double links() const { return entries_ / node_size_ / node_size_; }
  [[nodiscard]] double ordering_cost() const;
  [[nodiscard]] double iteration_cost(bool of_multigrid) const;
  [[nodiscard]] double factor_cost(FactorCounts counts) const;
  bool begin_analysis(const RowPattern& a);
  bool seems_to_cost_less(const RowPattern& a, double budget);
  bool costs_less(std::int64_t value_bytes, double budget);
  template <class Question>
  bool if_memory_allows(const Question& question);

  Runtime* runtime_;
  int block_;
  int node_size_;
  double rows_;
  double entries_;
  double multigrid_budget_ = 0;  // if a factor seems to cost less
  Pivoting pivoting_ = Pivoting::none;
  bool is_nearly_incompressible_ = false;
  bool lacked_memory_ = false;
  std::shared_ptr<Analysis> analysis_;
};

}  // namespace foxgrid::detail
