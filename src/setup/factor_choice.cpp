#include "setup/factor_choice.hpp"

#include <algorithm>
#include <cmath>

namespace foxgrid::detail {
namespace {

// No solve of a definite system is expected to take more multigrid iterations than this.
constexpr double most_iterations = 2000;
// A stiffness ratio, which is that of a Poisson's ratio of 0.44.
constexpr double nearly_incompressible = 10;

// What multigrid may cost with its set-up, or 0 where it is at its best. This leans towards the
// factorization, whose cost has no long tail.
double multigrid_iterations(int node_size, bool needs_reordering,
                            std::optional<double> stiffness_ratio) {
  constexpr double on_a_mesh = 175;
  constexpr double with_rotations = 300;  // shells and beams
  // A solid's condition number under multigrid grows as the ratio does.
  if (stiffness_ratio >= nearly_incompressible)
    return std::min(30 + 25 * std::sqrt(*stiffness_ratio), most_iterations);
  if (stiffness_ratio) return 0;
  if (node_size == 6) return with_rotations;
  // Rows that come in a local order are mostly those of a grid.
  return needs_reordering ? on_a_mesh : 0;
}

}  // namespace

FactorChoice::FactorChoice(Runtime& runtime, const RowPattern& a, int block, int usual_run)
    : runtime_(&runtime),
      block_(block),
      node_size_(std::max(block, usual_run)),
      rows_(static_cast<double>(a.partition.total())),
      entries_(static_cast<double>(runtime.comm().reduced(a.starts.back(), MPI_SUM))) {}

// Every rank would hold the graph of nodes.
bool FactorChoice::is_conceivable(double links) {
  constexpr double most_links = 3e7;
  return links <= most_links;
}

// Costs are about nanoseconds on one core. Only their ratios matter.
double FactorChoice::ordering_cost() const { return 6000 * rows_ / node_size_ + 300 * links(); }

double FactorChoice::iteration_cost(bool of_multigrid) const {
  return of_multigrid ? 4.5 * entries_ + 30 * rows_ : entries_ + 5 * rows_;
}

double FactorChoice::factor_cost(FactorCounts counts) const {
  const double triangles = pivoting_ == Pivoting::general ? 2 : 1;
  return triangles * (counts.operations / 35 + 15 * counts.entries) + 60 * entries_;
}

bool FactorChoice::suits_small_matrix(const RowPattern& a, std::int64_t value_bytes) {
  constexpr double unnoticed = 2e8;
  return begin_analysis(a) &&
         costs_less(value_bytes, std::max(unnoticed, 1000 * iteration_cost(false)));
}

bool FactorChoice::may_beat_multigrid(const RowPattern& a, bool needs_reordering,
                                      std::optional<double> stiffness_ratio) {
  is_nearly_incompressible_ = stiffness_ratio >= nearly_incompressible;
  const double budget =
      iteration_cost(true) * multigrid_iterations(node_size_, needs_reordering, stiffness_ratio);
  // Where the ordering alone takes much of it, even asking would cost too much.
  if (3 * ordering_cost() <= budget && seems_to_cost_less(a, budget)) multigrid_budget_ = budget;
  return multigrid_budget_ > 0;
}

bool FactorChoice::beats_multigrid(std::int64_t value_bytes) {
  return multigrid_budget_ > 0 && costs_less(value_bytes, multigrid_budget_);
}

bool FactorChoice::beats_iterations(const RowPattern& a, std::int64_t value_bytes,
                                    double iterations, bool are_elaborate) {
  double budget = iterations * iteration_cost(are_elaborate);
  if (pivoting_ == Pivoting::none)
    budget = std::min(budget, most_iterations * iteration_cost(true));
  return seems_to_cost_less(a, budget) && costs_less(value_bytes, budget);
}

bool FactorChoice::multigrid_beats_iterations(double complexity, double iterations,
                                              bool are_elaborate) const {
  constexpr double usual_iterations = 30;
  return usual_iterations * complexity * iteration_cost(true) <=
         iterations * iteration_cost(are_elaborate);
}

void FactorChoice::note_lack_of_memory() {
  lacked_memory_ = true;
  analysis_.reset();
}

bool FactorChoice::begin_analysis(const RowPattern& a) {
  return is_conceivable() && if_memory_allows([&] {
           if (!analysis_) analysis_ = std::make_shared<Analysis>(*runtime_, a, block_);
           return true;
         });
}

bool FactorChoice::seems_to_cost_less(const RowPattern& a, double budget) {
  // Even with no fill.
  if (ordering_cost() + factor_cost({.entries = entries_ / 2}) > budget) return false;
  return begin_analysis(a) && if_memory_allows([&] {
           // An estimate is only worth its cost where it might save a costly ordering.
           const FactorCounts counts =
               20 * ordering_cost() <= budget ? analysis_->tree().counts : analysis_->estimate();
           return ordering_cost() + factor_cost(counts) <= budget;
         });
}

// The ordering is paid for by now.
bool FactorChoice::costs_less(std::int64_t value_bytes, double budget) {
  return if_memory_allows([&] {
    return factor_cost(analysis_->tree().counts) <= budget &&
           analysis_->plan(Pivoting::none, value_bytes) != nullptr;
  });
}

template <class Question>
bool FactorChoice::if_memory_allows(const Question& question) {
  try {
    return !lacked_memory_ && question();
  } catch (const AgreedFailure& failure) {
    if (failure.blame() != Blame::machine) throw;
    note_lack_of_memory();
    return false;
  }
}

}  // namespace foxgrid::detail
