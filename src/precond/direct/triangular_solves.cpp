#include "precond/direct/triangular_solves.hpp"

#include <algorithm>
#include <cmath>

namespace foxgrid::detail {

template <class T>
TriangularSolves<T>::TriangularSolves(Runtime& runtime, std::shared_ptr<const FactorPlan> plan,
                                      FactorValues<T> values, const Equilibration& scaling,
                                      const RowPartition& rows)
    : runtime_(runtime),
      kernels_(*runtime.device().kernels<T>().front),
      plan_(std::move(plan)),
      values_(std::move(values)) {
  std::vector<std::int64_t> first_rows;  // of each own front
  agree(runtime.comm(), [&] {
    for (const FactorPlan::OwnFront& own : plan_->fronts)
      first_rows.push_back(std::exchange(work_rows_, work_rows_ + own.shape.local_rows()));
    narrow<std::int32_t>(work_rows_, "rows of fronts on one rank");
    plan_subtrees(first_rows);
    plan_top(first_rows);
  });
  plan_passages(first_rows, scaling, rows);
}

template <class T>
void TriangularSolves<T>::plan_subtrees(const std::vector<std::int64_t>& first_rows) {
  const FactorPlan& plan = *plan_;
  std::vector<SubtreeFront<T>> fronts;
  std::vector<std::int32_t> parent_rows(work_rows_);
  std::vector<std::int32_t> rows;
  for (const Range subtree : plan.subtrees) {
    for (auto i = subtree.first; i < subtree.last; ++i) {
      const FactorPlan::OwnFront& own = plan.fronts[i];
      fronts.push_back({values_.front(own), static_cast<int>(first_rows[i])});
      if (i + 1 == subtree.last) continue;
      plan.tree->rows_in_parent(own.number, rows);
      const auto first = static_cast<std::int32_t>(
          first_rows[plan.own_index[plan.tree->fronts[own.number].parent]]);
      std::transform(rows.begin(), rows.end(),
                     parent_rows.begin() + first_rows[i] + own.shape.pivots,
                     [&](std::int32_t row) { return first + row; });
    }
  }
  subtree_fronts_ = uploaded(runtime_.device(), fronts, runtime_.compute());
  subtree_ranges_ = uploaded(runtime_.device(), plan.subtrees, runtime_.compute());
  parent_rows_ = uploaded(runtime_.device(), parent_rows, runtime_.compute());
}

template <class T>
void TriangularSolves<T>::plan_top(const std::vector<std::int64_t>& first_rows) {
  const FactorPlan& plan = *plan_;
  std::vector<std::int32_t> link_rows;
  // Row i of the child's border is near_rows[i] in one front, and far_rows[i] in the other.
  const auto links = [&](std::int32_t near, const std::vector<std::int32_t>& near_rows,
                         std::int32_t far, const std::vector<std::int32_t>& far_rows) {
    std::vector<Link> found;
    if (plan.own_index[near] < 0 || plan.own(near).shape.cols.index > 0) return found;
    const FrontShape& shape = plan.own(near).shape;
    for (int row = 0; row < plan.teams[far].rows; ++row) {
      const int peer = plan.teams[far].rank_at(row, 0);
      const FrontShape theirs = plan.shape_at(far, peer);
      const std::int64_t before = std::ssize(link_rows);
      for (std::size_t i = 0; i < near_rows.size(); ++i) {
        if (!shape.rows.owns(shape.tile_of(near_rows[i])) ||
            !theirs.rows.owns(theirs.tile_of(far_rows[i]))) {
          continue;
        }
        link_rows.push_back(static_cast<std::int32_t>(first_rows[plan.own_index[near]]) +
                            shape.local_row(near_rows[i]));
      }
      if (std::ssize(link_rows) > before) found.push_back({peer, {before, std::ssize(link_rows)}});
    }
    return found;
  };

  std::vector<std::int32_t> in_parent;
  std::vector<std::int32_t> in_child;
  for (auto i = plan.top.first; i < plan.top.last; ++i) {
    const FactorPlan::OwnFront& own = plan.fronts[i];
    TopFront top{values_.front(own), plan.teams[own.number], first_rows[i], {}};
    for (const std::int32_t child : plan.tree->children_of(own.number)) {
      plan.tree->rows_in_parent(child, in_parent);
      in_child.resize(in_parent.size());
      std::iota(in_child.begin(), in_child.end(), plan.tree->fronts[child].pivots);
      top.children.push_back({links(child, in_child, own.number, in_parent),
                              links(own.number, in_parent, child, in_child)});
      spare_rows_ = std::max(spare_rows_, 2 * std::ssize(in_parent));
    }
    spare_rows_ = std::max(spare_rows_, round_up(own.shape.tiles(), top.team.rows) * front_tile);
    top_.push_back(std::move(top));
  }
  link_rows_ = uploaded(runtime_.device(), link_rows, runtime_.compute());
}

template <class T>
void TriangularSolves<T>::plan_passages(const std::vector<std::int64_t>& first_rows,
                                        const Equilibration& scaling, const RowPartition& rows) {
  const AssemblyTree& tree = *plan_->tree;
  std::vector<std::int32_t> positions;
  agree(runtime_.comm(), [&] {
    std::vector<std::int32_t> pivot_rows;
    for (std::size_t i = 0; i < first_rows.size(); ++i) {
      const FrontShape& shape = plan_->fronts[i].shape;
      for (int k = 0; k < shape.pivots && shape.cols.index == 0; ++k) {
        if (!shape.rows.owns(shape.tile_of(k))) continue;
        positions.push_back(tree.fronts[plan_->fronts[i].number].first + k);
        pivot_rows.push_back(static_cast<std::int32_t>(first_rows[i]) + shape.local_row(k));
      }
    }
    pivot_rows_ = uploaded(runtime_.device(), pivot_rows, runtime_.compute());
    spare_rows_ = std::max(spare_rows_, pivot_rows_.size());
  });
  const auto plan_passage = [&](Passage& passage, const std::vector<std::int16_t>& exponents,
                                const std::vector<std::int32_t>& targets) {
    std::vector<std::int64_t> wanted;
    agree(runtime_.comm(), [&] {
      const std::vector<std::int32_t> at_position = tree.rows_by_position(targets);
      std::vector<T> scale;
      for (const std::int32_t position : positions) {
        wanted.push_back(at_position[position]);
        scale.push_back(std::ldexp(T{1}, exponents[wanted.back()]));
      }
      passage.scale = uploaded(runtime_.device(), scale, runtime_.compute());
    });
    passage.scatter.emplace(runtime_, ScatterPlan(runtime_.comm(), rows, wanted));
  };
  plan_passage(in_, scaling.row_exponents, scaling.hints.row_targets);
  plan_passage(out_, scaling.column_exponents, {});
}

template <class T>
void TriangularSolves<T>::reserve(std::int64_t columns) {
  columns = std::min(columns, columns_per_pass);
  in_.scatter->reserve(columns);
  out_.scatter->reserve(columns);
  work_ = {runtime_.device(), work_rows_ * columns};
  spare_ = {runtime_.device(), spare_rows_ * columns};
}

template <class T>
void TriangularSolves<T>::solve(MatrixView<const T> b, MatrixView<T> x, Stream& on) {
  const Subtrees<T> subtrees{subtree_fronts_.span(), subtree_ranges_.span(),
                             parent_rows_.span().data(), plan_->factor_values};
  const std::int32_t* pivot_rows = pivot_rows_.span().data();
  const auto pivots = static_cast<int>(pivot_rows_.size());
  for (std::int64_t first = 0; first < b.cols(); first += columns_per_pass) {
    const std::int64_t columns = std::min(columns_per_pass, b.cols() - first);
    const MatrixView<T> work(work_.span(), work_rows_, columns);
    const MatrixView<T> by_pivots(spare_.span(), pivots, columns);
    in_.scatter->forward(b.columns(first, columns), by_pivots, on);
    kernels_.clear(work.data(), work_rows_ * columns, on);
    kernels_.move_rows({by_pivots, nullptr, work, pivot_rows, pivots, in_.scale.span().data()}, on);

    kernels_.forward_subtrees(subtrees, work, on);
    for (const TopFront& top : top_) forward(top, work, on);
    for (auto top = top_.rbegin(); top != top_.rend(); ++top) backward(*top, work, on);
    kernels_.backward_subtrees(subtrees, work, on);

    kernels_.move_rows({work, pivot_rows, by_pivots, nullptr, pivots, out_.scale.span().data()},
                       on);
    out_.scatter->backward(by_pivots, x.columns(first, columns), on);
  }
  // The ranks queue unequal numbers of transfers, so one may be waiting for room to queue more
  // while another would go on to block in MPI.
  on.synchronize();
}

template <class T>
void TriangularSolves<T>::forward(const TopFront& top, MatrixView<T> work, Stream& on) {
  const FrontShape& shape = top.front.shape;
  const MatrixView<T> vectors = work.row_range(top.first_row, shape.local_rows());
  for (const ChildLinks& links : top.children)
    follow_links(links.child, links.parent, true, work, on);
  for (int k = 0; k < shape.pivot_tiles(); ++k) {
    if (shape.cols.owns(k)) {
      const PanelSolve<T> step{top.front, k, vectors, {spare_.span(), shape.width(k), work.cols()}};
      if (shape.rows.owns(k)) kernels_.forward_diagonal(step, on);
      for (int row = 0; row < top.team.rows; ++row) {
        pass(top.team.rank_at(shape.rows.owner(k), shape.cols.index),
             top.team.rank_at(row, shape.cols.index), step.passed);
      }
      messages_.exchange(on);
      kernels_.forward_below(step, on);
    }
    if (k + 1 < shape.pivot_tiles())
      visit(top, shape.cols.owner(k), shape.cols.owner(k + 1), vectors, on);
  }
  visit(top, shape.cols.owner(shape.pivot_tiles() - 1), 0, vectors, on);
}

template <class T>
void TriangularSolves<T>::backward(const TopFront& top, MatrixView<T> work, Stream& on) {
  const FrontShape& shape = top.front.shape;
  const MatrixView<T> vectors = work.row_range(top.first_row, shape.local_rows());
  const MatrixView<T> partials(spare_.span(), spare_rows_, work.cols());
  int col = 0;  // that has the vectors
  for (int k = shape.pivot_tiles() - 1; k >= 0; --k) {
    visit(top, col, shape.cols.owner(k), vectors, on);
    col = shape.cols.owner(k);
    if (!shape.cols.owns(k)) continue;
    const PanelSolve<T> step{top.front, k, vectors, partials};
    kernels_.backward_below(step, on);
    for (int row = 0; row < top.team.rows; ++row) {
      const Cyclic theirs{top.team.rows, row};
      const std::int64_t tiles = theirs.owned_before(shape.tiles()) - theirs.owned_before(k + 1);
      if (tiles == 0) continue;
      pass(top.team.rank_at(row, col), top.team.rank_at(shape.rows.owner(k), col),
           partials.row_range(step.partial_row(theirs.next_from(k + 1)), tiles * front_tile));
    }
    messages_.exchange(on);
    if (shape.rows.owns(k)) kernels_.backward_diagonal(step, on);
  }
  for (const ChildLinks& links : top.children)
    follow_links(links.parent, links.child, false, work, on);
}

template <class T>
void TriangularSolves<T>::follow_links(const std::vector<Link>& from, const std::vector<Link>& to,
                                       bool adds, MatrixView<T> work, Stream& on) {
  const auto rows_of = [&](const Link& link) { return link_rows_.span().data() + link.rows.first; };
  T* next = spare_.span().data();
  const auto room_for = [&](const Link& link) {
    const std::int64_t rows = link.rows.size();
    return MatrixView<T>(std::exchange(next, next + rows * work.cols()), rows, work.cols(), rows);
  };
  MatrixView<T> kept;
  for (const Link& link : from) {
    const MatrixView<T> room = room_for(link);
    kernels_.move_rows({work, rows_of(link), room, nullptr, static_cast<int>(room.rows())}, on);
    if (link.peer == plan_->rank) kept = room;
    pass(plan_->rank, link.peer, room);
  }
  T* const arrivals = next;
  for (const Link& link : to) pass(link.peer, plan_->rank, room_for(link));
  messages_.exchange(on);
  next = arrivals;
  for (const Link& link : to) {
    const MatrixView<T> room = room_for(link);
    kernels_.move_rows({link.peer == plan_->rank ? kept : room, nullptr, work, rows_of(link),
                        static_cast<int>(room.rows()), nullptr, adds},
                       on);
  }
}

template <class T>
void TriangularSolves<T>::visit(const TopFront& top, int from_col, int to_col,
                                MatrixView<T> vectors, Stream& on) {
  const int row = top.front.shape.rows.index;
  pass(top.team.rank_at(row, from_col), top.team.rank_at(row, to_col), vectors);
  messages_.exchange(on);
}

template <class T>
void TriangularSolves<T>::pass(int from, int to, MatrixView<T> rows) {
  for (std::int64_t c = 0; c < rows.cols(); ++c) messages_.pass(from, to, rows.column(c));
}

template class TriangularSolves<float>;
template class TriangularSolves<double>;

}  // namespace foxgrid::detail
