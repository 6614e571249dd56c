// Multigrid's levels on the device, and the cycle over them.
#pragma once

#include <memory>
#include <optional>
#include <type_traits>
#include <vector>

#include "linalg/preconditioner.hpp"
#include "precond/amg/smoother.hpp"

namespace foxgrid::detail {

// Any level but the coarsest.
template <class U>
struct Level {
  std::shared_ptr<Operator<U>> a;
  std::unique_ptr<Smoother<U>> smoother;
  std::shared_ptr<Operator<U>> restriction;  // to the next level
  std::shared_ptr<Operator<U>> prolongation;
  // Only if the cycle from here down is symmetric, and overshoots nowhere.
  bool is_cycled_twice = false;
};

// The levels may be in a lower precision, U, than the vectors that the cycle is given.
template <class T, class U>
class Cycle final : public Preconditioner<T> {
 public:
  // `leaves` are those of the finest level.
  Cycle(Runtime& runtime, Leaves leaves, std::vector<Level<U>> levels,
        std::unique_ptr<Preconditioner<U>> coarsest)
      : runtime_(runtime),
        leaves_(leaves),
        levels_(std::move(levels)),
        coarsest_(std::move(coarsest)) {}

  void reserve(std::int64_t columns) override {
    vectors_.clear();
    for (std::size_t depth = 0; depth <= levels_.size(); ++depth) {
      const Level<U>* above = depth > 0 ? &levels_[depth - 1] : nullptr;
      std::vector<Operator<U>*> readers;  // of this level's vectors
      if (depth < levels_.size()) {
        readers = {levels_[depth].a.get(), levels_[depth].restriction.get()};
        levels_[depth].smoother->reserve(columns);
      }
      if (above != nullptr) readers.push_back(above->prolongation.get());
      Margins margins;
      for (Operator<U>* reader : readers) {
        reader->reserve(columns);
        margins = wider(margins, reader->margins());
      }
      const Leaves leaves = above != nullptr ? above->restriction->leaves() : leaves_;
      const auto make = [&] { return Vector<U>(runtime_, leaves, columns, margins); };
      vectors_.push_back({make(), make(), make()});
      if (depth < levels_.size() && levels_[depth].is_cycled_twice)
        vectors_.back().second_b.emplace(make());
    }
    coarsest_->reserve(columns);
  }

  void apply(MatrixView<const T> r, MatrixView<T> z, ActiveColumns active, Stream& on) override {
    if constexpr (std::is_same_v<T, U>) {
      cycle(0, r, z, active, on);
    } else {
      const LevelVectors& finest = vectors_.front();
      vector_kernels<T>(runtime_).to_float(leaves_, r, finest.b.view(), active, on);
      cycle(0, finest.b.view(), finest.x.view(), active, on);
      vector_kernels<T>(runtime_).from_float(leaves_, finest.x.view(), z, active, on);
    }
  }

 private:
  // A product cannot overwrite its operand, so the work goes to and fro between x and `spare`.
  struct LevelVectors {
    Vector<U> b;
    Vector<U> x;
    Vector<U> spare;
    std::optional<Vector<U>> second_b = {};
  };

  // Each level's correction falls short of the smoothest errors, and the shortfalls multiply. Two
  // cycles B make up for that as a polynomial: an eigenvalue s of BA becomes s + w s (1 - s).
  void solve_coarse(std::size_t depth, ActiveColumns active, Stream& on) {
    constexpr U w = 2;
    const MatrixView<U> b = vectors_[depth].b.view();
    const MatrixView<U> x = vectors_[depth].x.view();
    cycle(depth, b, x, active, on);
    if (!vectors_[depth].second_b) return;
    const MatrixView<U> second_b = vectors_[depth].second_b->view();
    Operator<U>& a = *levels_[depth].a;
    a.apply(x,
            {.fusion = Fusion::update,
             .leaves = a.leaves(),
             .y = second_b,
             .other = b,
             .active = active,
             .base = b,
             .omega = w},
            on);
    cycle(depth, second_b, x, active, on);
  }

  void cycle(std::size_t depth, MatrixView<const U> b, MatrixView<U> result, ActiveColumns active,
             Stream& on) {
    if (depth == levels_.size()) return coarsest_->apply(b, result, active, on);
    const auto& [a, smoother, restriction, prolongation, is_cycled_twice] = levels_[depth];
    const MatrixView<U> smoothed = vectors_[depth].spare.view();
    const MatrixView<U> residual = vectors_[depth].x.view();
    const MatrixView<U> corrected = residual;
    const MatrixView<U> coarse_b = vectors_[depth + 1].b.view();
    const MatrixView<U> coarse_x = vectors_[depth + 1].x.view();

    smoother->presmooth(b, /*scratch=*/residual, smoothed, active, on);
    a->residual(b, smoothed, residual, active, on);
    restriction->multiply(residual, coarse_b, active, on);
    solve_coarse(depth + 1, active, on);
    prolongation->multiply(coarse_x, corrected, active, on, /*base=*/smoothed);
    smoother->postsmooth(b, corrected, /*scratch=*/smoothed, result, active, on);
  }

  Runtime& runtime_;
  Leaves leaves_;
  std::vector<Level<U>> levels_;
  std::unique_ptr<Preconditioner<U>> coarsest_;
  std::vector<LevelVectors> vectors_;  // of each level, the coarsest too
};

}  // namespace foxgrid::detail
