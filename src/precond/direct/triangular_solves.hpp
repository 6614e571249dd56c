// Solves with a factor, on the device. Vectors go up the assembly tree and come down again.
#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "mpi/scatter.hpp"
#include "precond/direct/message_batch.hpp"
#include "precond/direct/multifrontal.hpp"

namespace foxgrid::detail {

// Each front has its own rows in the work vectors. A shared front's are at home in its first
// process column, and visit the column of each panel in turn.
template <class T>
class TriangularSolves {
 public:
  // So many load cases share a pass over the factor.
  static constexpr std::int64_t columns_per_pass = 16;

  // Collective. For vectors that are split as `rows` says.
  TriangularSolves(Runtime& runtime, std::shared_ptr<const FactorPlan> plan, FactorValues<T> values,
                   const Equilibration& scaling, const RowPartition& rows);

  void reserve(std::int64_t columns);
  // Collective. x = A^-1 b. They may be the same memory.
  void solve(MatrixView<const T> b, MatrixView<T> x, Stream& on);

 private:
  // Some rows of a child's border, or the same ones of its parent, and the rank that has the
  // others.
  struct Link {
    int peer;
    Range rows;  // in `link_rows_`
  };
  struct ChildLinks {
    std::vector<Link> child;
    std::vector<Link> parent;
  };
  struct TopFront {
    Front<T> front;
    FrontTeam team;
    std::int64_t first_row;
    std::vector<ChildLinks> children;
  };
  // The way between the caller's rows and the pivots' rows of the work vectors.
  struct Passage {
    std::optional<Scatter<T>> scatter;
    Buffer<T> scale;
  };

  void plan_subtrees(const std::vector<std::int64_t>& first_rows);
  void plan_top(const std::vector<std::int64_t>& first_rows);
  void plan_passages(const std::vector<std::int64_t>& first_rows, const Equilibration& scaling,
                     const RowPartition& rows);

  void forward(const TopFront& top, MatrixView<T> work, Stream& on);
  void backward(const TopFront& top, MatrixView<T> work, Stream& on);
  void follow_links(const std::vector<Link>& from, const std::vector<Link>& to, bool adds,
                    MatrixView<T> work, Stream& on);
  void visit(const TopFront& top, int from_col, int to_col, MatrixView<T> vectors, Stream& on);
  void pass(int from, int to, MatrixView<T> rows);

  Runtime& runtime_;
  FrontKernels<T>& kernels_;
  std::shared_ptr<const FactorPlan> plan_;
  FactorValues<T> values_;

  Buffer<SubtreeFront<T>> subtree_fronts_;
  Buffer<Range> subtree_ranges_;
  Buffer<std::int32_t> parent_rows_;
  std::vector<TopFront> top_;
  Buffer<std::int32_t> link_rows_;
  Buffer<std::int32_t> pivot_rows_;  // of those that are at home here
  Passage in_;
  Passage out_;

  std::int64_t work_rows_ = 0;
  std::int64_t spare_rows_ = 0;
  Buffer<T> work_;
  Buffer<T> spare_;
  MessageBatch messages_{runtime_.transport()};
};

}  // namespace foxgrid::detail
