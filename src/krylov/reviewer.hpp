// Looks at the true residuals whenever a method has stopped, keeps each column's best iterate, and
// checks a diagnosis before it is given.
#pragma once

#include <span>
#include <vector>

#include "krylov/verdict.hpp"
#include "krylov/workspace.hpp"

namespace foxgrid::detail {

// All calls but the accessors are collective. It changes the host's copy of the iterations, which
// it borrows, and leaves it to the caller to upload them.
template <class T>
class Reviewer {
 public:
  // `atol` is of each column, scaled as its b was.
  Reviewer(Workspace<T>& workspace, const Criteria& criteria, std::span<const double> atol,
           std::vector<Iteration>& iterations);

  // Returns the residuals of the guess, or of what it has put in its place. It comes before
  // begin().
  const std::vector<ResidualNorms>& take_guess(bool has_guess);
  void begin();
  // Ends each column, or sets it running again.
  void review(bool interrupted);
  // Once all have ended. One that has failed gets its best iterate back.
  std::vector<ColumnResult> results(std::span<const double> conditions);

  [[nodiscard]] ConvergenceTest& test(std::size_t column) { return columns_[column].test; }
  void archive_more(Archive& scalars);

 private:
  struct Column {
    ConvergenceTest test;
    Phase last_phase = Phase::check;
    std::int64_t start_count = 0;  // of the latest review
    bool is_unbalanced = false;
    bool has_blown_up = false;
  };

  void check_diagnoses();
  void judge(bool interrupted);
  void look_for_free_motions();
  void return_to_best();
  bool return_to_zero(const std::vector<Accuracy>& accuracies);
  [[nodiscard]] bool has_failed(std::size_t column) const;
  std::vector<Proof> examine(MatrixView<const T> z) {
    return detail::examine(state_, scaler_, z, criteria_, b_);
  }

  State<T>& state_;
  IterativeMethod<T>& method_;
  ColumnScaler<T>& scaler_;
  const Criteria& criteria_;
  std::vector<Iteration>& iterations_;
  std::vector<ResidualNorms> b_;
  std::vector<ResidualNorms> starts_;     // of an x that is zero but for the identity rows
  std::vector<ResidualNorms> residuals_;  // of the state's x, as its r is
  std::vector<Column> columns_;
};

}  // namespace foxgrid::detail
