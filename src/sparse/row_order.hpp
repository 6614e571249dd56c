// The order in which a solver holds a system's rows, beside the one in which the user numbers them.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "mpi/scatter.hpp"
#include "sparse/row_matrix.hpp"

namespace foxgrid::detail {

// Collective. The matrix with row and column i moved to targets[i], where those are of this rank's
// rows. It is split as `rows` says, or else balanced.
template <class T>
RowMatrix<T> permuted(const Runtime& runtime, const RowMatrix<T>& a,
                      const std::vector<std::int64_t>& targets,
                      const std::optional<RowPartition>& rows = {});

struct NewOrder {
  std::vector<std::int64_t> targets;
  // Whole leaves that are compact parts in that order, if it has any in mind.
  std::optional<RowPartition> parts = {};
};

// Collective. The same, split into the order's parts unless they are out of balance by over a leaf.
template <class T>
RowMatrix<T> permuted(const Runtime& runtime, const RowMatrix<T>& a, const NewOrder& order);

// All calls but the accessors are collective.
class RowOrder {
 public:
  // The user's own.
  RowOrder(const Communicator& comm, const RowPartition& rows)
      : comm_(&comm), given_(rows), rows_(rows) {}
  // `targets` has the new number of each of this rank's rows in `given`.
  RowOrder(const Communicator& comm, RowPartition given, std::vector<std::int64_t> targets,
           RowPartition rows);

  [[nodiscard]] bool is_natural() const { return !plan_; }
  // How the rows are split in the user's order, and in the solver's.
  [[nodiscard]] const RowPartition& given() const { return given_; }
  [[nodiscard]] const RowPartition& rows() const { return rows_; }
  [[nodiscard]] const std::vector<std::int64_t>& targets() const { return targets_; }

  template <class V>
  [[nodiscard]] std::vector<V> to_solver(std::vector<V> values) const {
    return plan_ ? plan_->backward<V>(values) : std::move(values);
  }
  template <class V>
  [[nodiscard]] std::vector<V> to_given(std::vector<V> values) const {
    return plan_ ? plan_->forward<V>(values) : std::move(values);
  }
  // The user's number of each of this rank's rows.
  [[nodiscard]] std::vector<std::int64_t> user_rows() const;

  // Plans whose source is the solver's rows. Their target is some rows by the user's numbers.
  [[nodiscard]] ScatterPlan plan_to(std::span<const std::int64_t> user_rows) const;
  [[nodiscard]] ScatterPlan plan_to(const RowPartition& user_rows) const;

 private:
  const Communicator* comm_;
  RowPartition given_;
  RowPartition rows_;
  std::vector<std::int64_t> targets_;
  std::optional<ScatterPlan> plan_;  // from rows_ to given_
};

}  // namespace foxgrid::detail
