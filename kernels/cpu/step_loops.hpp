// Runs row steps, and the passes over GMRES's basis, a column and a leaf at a time.
#pragma once

#include <algorithm>
#include <array>

#include "kernels/cpu/leaf_loop.hpp"

namespace foxgrid::detail::cpu {

template <class T>
class StepLoops {
 public:
  StepLoops(const Team& team, const LeafKernels<T>& leaf) : team_(team), leaf_(leaf) {
    ones_.fill(1);
  }

  void run(const RowStep& step, const StepView<T>& view) const {
    const auto [columns, sums] = std::visit(
        []<class Kind>(Kind) {
          return std::pair{Kind::columns, Kind::sums};
        },
        step);
    const auto run_leaf = leaf_.row_steps[step.index()];
    for (std::int64_t c = 0; c < view.recurrence.iterations.size(); ++c) {
      if (!is_among(columns, view.iteration(c))) continue;
      const auto constants = StepConstants<T>::of(view, c);
      for_each_leaf<T>(team_, view.leaves, {1}, sums_of(view, c, sums),
                       [&](Range rows, std::int64_t) {
                         StepLeaf<T> leaf{{},
                                          or_ones(view.diagonal, rows),
                                          or_ones(view.weights_of(c), rows),
                                          constants,
                                          distance(view.leaves)};
                         for (int v = 0; v < most_step_vectors; ++v)
                           leaf.vectors[v] = at(view.vectors[v], rows, c);
                         return run_leaf(rows.size(), leaf);
                       });
    }
  }

  void extend_and_project(const gmres::Basis<T>& basis) const {
    for (std::int64_t c = 0; c < basis.step.recurrence.iterations.size(); ++c) {
      if (!basis.step.iteration(c).running()) continue;
      const auto count = static_cast<std::int64_t>(basis.scalars(c)[gmres::length]) + 1;
      team_.share(basis.step.leaves.count(), bytes_of(basis, count), [&](Range leaves) {
        for (std::int64_t first = 0; first < count; first += group)
          project(basis, c, leaves, {first, std::min(count, first + group)}, count - 1);
      });
    }
  }

  // It starts on the leaves that the projection has left in cache.
  void add_combination(const gmres::Basis<T>& basis, WhichColumns columns) const {
    const StepView<T>& view = basis.step;
    const bool closes = columns == WhichColumns::closing;
    const MatrixView<T> of =
        closes && basis.preconditioned.cols() > 0 ? basis.preconditioned : basis.vectors;
    for (std::int64_t c = 0; c < view.recurrence.iterations.size(); ++c) {
      if (!is_among(columns, view.iteration(c))) continue;
      const double* scalars = basis.scalars(c);
      const Range all{0, static_cast<std::int64_t>(scalars[gmres::length])};
      for_each_leaf<T, Sweep::backwards>(
          team_, view.leaves, {1}, sums_of(view, c, closes ? 0 : 1), [&](Range rows, std::int64_t) {
            T* w = at(view.vectors[gmres::w], rows, c);
            if (closes) std::fill_n(w, rows.size(), T{0});
            leaf_.add_combination(rows.size(), leaf_of(basis, of, c, rows, all, -1),
                                  scalars + gmres::first_coefficient, w);
            alignas(64) std::array<T, longest_leaf> room;
            const T* weighed = weigh(view.weights_of(c), rows, w, room.data());
            return leaf_.dot(rows.size(), weighed, weighed);
          });
    }
  }

 private:
  static constexpr std::int64_t group = 32;  // of vectors whose sums a thread holds at once

  void project(const gmres::Basis<T>& basis, std::int64_t c, Range leaves, Range vectors,
               std::int64_t newest) const {
    const StepView<T>& view = basis.step;
    std::array<ExactSum, group> own;
    std::fill_n(own.begin(), vectors.size(), ExactSum{});
    for (std::int64_t leaf = leaves.first; leaf < leaves.last; ++leaf) {
      const Range rows = view.leaves.rows(leaf);
      const auto append = [&](gmres::Operand vector, MatrixView<T> to) {
        if (vectors.contains(newest) && to.cols() > 0)
          std::copy_n(at(view.vectors[vector], rows, c), rows.size(),
                      at(basis.vector(to, newest), rows, c));
      };
      append(gmres::v, basis.vectors);
      append(gmres::z, basis.preconditioned);
      alignas(64) std::array<T, longest_leaf> room;
      const T* w = at(view.vectors[gmres::w], rows, c);
      for (int twice = 0; twice < 2; ++twice) w = weigh(view.weights_of(c), rows, w, room.data());
      leaf_.basis_dots(rows.size(), leaf_of(basis, basis.vectors, c, rows, vectors, 1), w,
                       own.data());
    }
    ExactSum* const sums = view.recurrence.part(view.recurrence.sums, c).data() + vectors.first;
#pragma omp critical(foxgrid_leaf_sums)
    for (std::int64_t k = 0; k < vectors.size(); ++k) sums[k].add(own[k]);
  }

  static BasisLeaf<T> leaf_of(const gmres::Basis<T>& basis, MatrixView<T> of, std::int64_t c,
                              Range rows, Range vectors, int direction) {
    const bool is_in_cache = bytes_of(basis, vectors.size()) <= core_cache_bytes;
    return {at(basis.vector(of, vectors.first), rows, c), basis.vector(of, 1).data() - of.data(),
            vectors.size(), is_in_cache ? 0 : direction * basis.step.leaves.length};
  }
  static std::int64_t bytes_of(const gmres::Basis<T>& basis, std::int64_t vectors) {
    return basis.step.leaves.padded_rows * (vectors + 2) * std::int64_t{sizeof(T)};
  }
  static std::int64_t distance(Leaves leaves) {
    return vector_pass_bytes<T>(leaves) > 8 * core_cache_bytes ? 256 : 0;
  }
  static DeviceSpan<ExactSum> sums_of(const StepView<T>& view, std::int64_t column, int count) {
    return view.recurrence.part(view.recurrence.sums, column).subspan(0, count);
  }

  const T* or_ones(DeviceSpan<const T> diagonal, Range rows) const {
    return diagonal.empty() ? ones_.data() : at(diagonal, rows);
  }
  // Returns x itself if there are no weights.
  const T* weigh(DeviceSpan<const T> weights, Range rows, const T* x, T* room) const {
    if (weights.empty()) return x;
    std::transform(x, x + rows.size(), at(weights, rows), room, std::multiplies<T>());
    return room;
  }

  const Team& team_;
  const LeafKernels<T>& leaf_;
  std::array<T, longest_leaf> ones_;
};

}  // namespace foxgrid::detail::cpu
