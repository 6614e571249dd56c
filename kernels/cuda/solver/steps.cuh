// The kernels of the row steps and the scalar steps, and the passes over GMRES's basis.
#pragma once

#include "kernels/cuda/solver/leaf_block.cuh"
#include "kernels/vector/steps.hpp"

namespace foxgrid::detail::cuda {

// What a thread holds of its rows while a step goes through them.
template <class T>
struct StepWords {
  Pack<T> loaded[most_step_vectors];
  Pack<T> stored[most_step_vectors];
  Pack<T> diagonal;
  Pack<T> weights;
  DotFactors<T, per_word<T>> factors[most_step_sums];
};

template <class T>
using StepDots = LeafDots<T, most_step_sums, 1>;

// One of a thread's rows. The first loads whole words, and the last stores them.
template <class T, int Index>
struct StepRow : StepConstants<T> {
  static constexpr bool is_first = Index == 0;
  static constexpr bool is_last = Index + 1 == per_word<T>;

  const StepView<T>& view;
  const Place<T>& place;
  StepWords<T>& words;
  StepDots<T>& dots;

  [[nodiscard]] __device__ __forceinline__ T load(int vector) const {
    if (is_first) words.loaded[vector] = place.load(view.vectors[vector]);
    return words.loaded[vector].at[Index];
  }
  __device__ __forceinline__ void store(int vector, T value) const {
    words.stored[vector].at[Index] = value;
    if (is_last) place.store(view.vectors[vector], words.stored[vector]);
  }
  [[nodiscard]] __device__ __forceinline__ T diagonal() const {
    if (is_first) words.diagonal = place.load(view.diagonal);
    return words.diagonal.at[Index];
  }
  [[nodiscard]] __device__ __forceinline__ T weight() const {
    if (is_first) words.weights = place.load(view.weights_of(place.column));
    return words.weights.at[Index];
  }
  __device__ __forceinline__ void add(int sum, T x, T y) const {
    words.factors[sum].left.at[Index] = x;
    words.factors[sum].right.at[Index] = y;
    if (is_last) dots.add_leaf(place, {words.factors[sum]}, sum);
  }
};

template <class Kind, class T, int Index>
__device__ __forceinline__ void run_from(const StepRow<T, Index>& row) {
  Kind::run(row);
  if constexpr (!StepRow<T, Index>::is_last)
    run_from<Kind>(StepRow<T, Index + 1>{row, row.view, row.place, row.words, row.dots});
}

template <class T, class Kind>
__global__ void __launch_bounds__(most_leaf_threads<T>, 1)
    run_row_step(LeafGrid grid, StepView<T> view) {
  using Dots = StepDots<T>;
  FOXGRID_SHARED(Dots, dots);
  if (!is_among(Kind::columns, view.iteration(grid.column()))) return;
  const auto constants = StepConstants<T>::of(view, grid.column());
  if constexpr (Kind::sums > 0) dots.clear();
  each_leaf<T>(grid, [&](const Place<T>& at, bool /*is_first*/) {
    StepWords<T> words{};
    run_from<Kind>(StepRow<T, 0>{constants, view, at, words, dots});
  });
  if constexpr (Kind::sums > 0)
    dots.add_to(view.recurrence.part(view.recurrence.sums, grid.column()).data(), Kind::sums);
}

// A warp for each column.
template <class Kind>
__global__ void run_on_scalars(Recurrence recurrence) {
  const DeviceSpan<ExactSum> sums = recurrence.part(recurrence.sums, blockIdx.x);
  double* const totals = recurrence.part(recurrence.totals, blockIdx.x).data();
  for (std::int64_t i = threadIdx.x; i < sums.size(); i += warp_lanes)
    totals[i] = sums.data()[i].take();
  __syncthreads();
  if (threadIdx.x == 0) run_scalar_step<Kind>(recurrence, blockIdx.x);
}

template <class T>
__device__ __forceinline__ Pack<T> weighed_by(const Pack<T>& weights, Pack<T> values) {
  FOXGRID_UNROLL
  for (int i = 0; i < per_word<T>; ++i) values.at[i] *= weights.at[i];
  return values;
}

// Each pass over the rows takes a few vectors of the basis, whose loads are in flight together.
template <class T>
__global__ void __launch_bounds__(most_leaf_threads<T>, 1)
    project_on_basis(LeafGrid grid, gmres::Basis<T> basis) {
  constexpr int group = 8;
  using Dots = LeafDots<T, group, 1>;
  FOXGRID_SHARED(Dots, dots);
  const StepView<T>& view = basis.step;
  if (!view.iteration(grid.column()).running()) return;
  const auto newest = static_cast<int>(basis.scalars(grid.column())[gmres::length]);
  each_leaf<T>(grid, [&](const Place<T>& at, bool /*is_first*/) {
    at.store(basis.vector(basis.vectors, newest), at.load(view.vectors[gmres::v]));
    if (basis.preconditioned.cols() > 0)
      at.store(basis.vector(basis.preconditioned, newest), at.load(view.vectors[gmres::z]));
  });
  for (int first = 0; first <= newest; first += group) {
    const int count = newest + 1 - first < group ? newest + 1 - first : group;
    __syncthreads();
    dots.clear();
    each_leaf<T>(grid, [&](const Place<T>& at, bool /*is_first*/) {
      const Pack<T> weights = at.load(view.weights_of(at.column));
      const Pack<T> w = weighed_by(weights, weighed_by(weights, at.load(view.vectors[gmres::w])));
      Pack<T> vectors[group] = {};
      FOXGRID_UNROLL
      for (int k = 0; k < group; ++k) {
        if (k < count) vectors[k] = at.load(basis.vector(basis.vectors, first + k));
      }
      FOXGRID_UNROLL
      for (int k = 0; k < group; ++k) {
        if (k < count) dots.add_leaf(at, {{w, vectors[k]}}, k);
      }
    });
    dots.add_to(view.recurrence.part(view.recurrence.sums, grid.column()).data() + first, count);
  }
}

template <class T>
__global__ void __launch_bounds__(most_leaf_threads<T>, 1)
    add_combination(LeafGrid grid, gmres::Basis<T> basis, WhichColumns columns) {
  using Dots = LeafDots<T, 1>;
  FOXGRID_SHARED(Dots, dots);
  const StepView<T>& view = basis.step;
  if (!is_among(columns, view.iteration(grid.column()))) return;
  const bool closes = columns == WhichColumns::closing;
  const MatrixView<T> of =
      closes && basis.preconditioned.cols() > 0 ? basis.preconditioned : basis.vectors;
  const double* scalars = basis.scalars(grid.column());
  const auto count = static_cast<int>(scalars[gmres::length]);
  dots.clear();
  each_leaf<T>(grid, [&](const Place<T>& at, bool /*is_first*/) {
    Pack<T> w = closes ? Pack<T>{} : at.load(view.vectors[gmres::w]);
    for (int k = 0; k < count; ++k) {
      const Pack<T> vector = at.load(basis.vector(of, k));
      const auto coefficient = static_cast<T>(scalars[gmres::first_coefficient + k]);
      FOXGRID_UNROLL
      for (int i = 0; i < per_word<T>; ++i) w.at[i] = std::fma(coefficient, vector.at[i], w.at[i]);
    }
    at.store(view.vectors[gmres::w], w);
    w = weighed_by(at.load(view.weights_of(at.column)), w);
    dots.add_leaf(at, {{w, w}});
  });
  if (!closes) dots.add_to(view.recurrence.part(view.recurrence.sums, grid.column()).data());
}

}  // namespace foxgrid::detail::cuda
