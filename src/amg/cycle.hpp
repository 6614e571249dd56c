// Multigrid's levels on the device, and the V-cycle over them.
#pragma once

#include <array>
#include <memory>
#include <type_traits>
#include <vector>

#include "solvers/inverse.hpp"

namespace foxgrid::detail {

template <class U>
struct Level {
  Leaves leaves;
  std::shared_ptr<Operator<U>> a = {};  // null on a level that is solved directly
  Buffer<U> inverse_diagonal = {};
  // The inverses of the roots of the smoother's Chebyshev polynomial.
  std::array<U, 2> steps = {};
  // To and from the next level. Solved directly, a level has L^-1 and its transpose here instead.
  std::unique_ptr<Operator<U>> down = {};
  std::unique_ptr<Operator<U>> up = {};

  Vectors<U> b = {};
  Vectors<U> x = {};
  Vectors<U> spare = {};
};

// The levels may be in a lower precision, U, than the vectors that the cycle is given.
template <class T, class U>
class VCycle final : public Inverse<T> {
 public:
  VCycle(Runtime& runtime, std::vector<Level<U>> levels)
      : runtime_(runtime), levels_(std::move(levels)) {}

  void reserve(std::int64_t columns) override {
    const Operator<U>* from_above = nullptr;
    for (Level<U>& level : levels_) {
      Margins margins = from_above != nullptr ? from_above->margins() : Margins{};
      for (Operator<U>* matrix : {level.a.get(), level.down.get(), level.up.get()}) {
        if (matrix == nullptr) continue;
        matrix->reserve(columns);
        margins = wider(margins, matrix->margins());
      }
      for (Vectors<U>* vectors : {&level.b, &level.x, &level.spare}) {
        *vectors = {};
        *vectors = {runtime_, level.leaves, columns, margins};
      }
      from_above = level.up.get();
    }
  }

  void apply(MatrixView<const T> r, MatrixView<T> z, Gate gate, Stream& on) override {
    VectorKernels<T>& kernels = *runtime_.device().kernels<T>().vector;
    Level<U>& top = levels_.front();
    if constexpr (std::is_same_v<T, U>) {
      if (top.a) return cycle(0, r, z, gate, on);
      kernels.update({.leaves = top.leaves, .y = top.b.view(), .other = r, .gate = gate}, on);
      cycle(0, top.b.view(), z, gate, on);
    } else {
      kernels.to_float(top.leaves, r, top.b.view(), gate, on);
      cycle(0, top.b.view(), top.x.view(), gate, on);
      kernels.from_float(top.leaves, top.x.view(), z, gate, on);
    }
  }

 private:
  // A product cannot overwrite its x, so the iterate goes to and fro between two vectors.
  void cycle(std::size_t depth, MatrixView<const U> b, MatrixView<U> result, Gate gate,
             Stream& on) {
    Level<U>& level = levels_[depth];
    const MatrixView<U> x = level.x.view();
    const MatrixView<U> y = level.spare.view();
    const auto smoothing = [&](MatrixView<const U> from, MatrixView<U> to, int step) {
      return Product<U>{.fusion = Fusion::update,
                        .leaves = level.leaves,
                        .y = to,
                        .other = b,
                        .diagonals = {{}, level.inverse_diagonal.span()},
                        .gate = gate,
                        .base = from,
                        .omega = level.steps[step]};
    };
    if (!level.a) {
      level.down->apply(level.b.view(), plain_product(level.leaves, y, gate), on);
      return level.up->apply(y, plain_product(level.leaves, result, gate), on);
    }
    if (!level.down) {
      runtime_.device().kernels<U>().vector->update(smoothing({}, y, 0), on);
      return level.a->apply(y, smoothing(y, result, 1), on);
    }

    Level<U>& next = levels_[depth + 1];
    runtime_.device().kernels<U>().vector->update(smoothing({}, x, 0), on);  // x = w D^-1 b
    level.a->apply(x, smoothing(x, y, 1), on);  // y = x + w D^-1 (b - Ax)
    level.a->apply(
        y, {.fusion = Fusion::update, .leaves = level.leaves, .y = x, .other = b, .gate = gate},
        on);
    level.down->apply(x, plain_product(next.leaves, next.b.view(), gate), on);  // R (b - Ay)
    cycle(depth + 1, next.b.view(), next.x.view(), gate, on);
    level.up->apply(next.x.view(), plain_product<U>(level.leaves, x, gate, y), on);  // x = y + P e
    level.a->apply(x, smoothing(x, y, 1), on);
    level.a->apply(y, smoothing(y, result, 0), on);
  }

  Runtime& runtime_;
  std::vector<Level<U>> levels_;
};

}  // namespace foxgrid::detail
