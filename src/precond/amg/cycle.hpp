// Multigrid's levels on the device, and the V-cycle over them.
#pragma once

#include <memory>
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
};

// The levels may be in a lower precision, U, than the vectors that the cycle is given.
template <class T, class U>
class VCycle final : public Preconditioner<T> {
 public:
  // `leaves` are those of the finest level.
  VCycle(Runtime& runtime, Leaves leaves, std::vector<Level<U>> levels,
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
  };

  void cycle(std::size_t depth, MatrixView<const U> b, MatrixView<U> result, ActiveColumns active,
             Stream& on) {
    if (depth == levels_.size()) return coarsest_->apply(b, result, active, on);
    const auto& [a, smoother, restriction, prolongation] = levels_[depth];
    const MatrixView<U> smoothed = vectors_[depth].spare.view();
    const MatrixView<U> residual = vectors_[depth].x.view();
    const MatrixView<U> corrected = residual;
    const MatrixView<U> coarse_b = vectors_[depth + 1].b.view();
    const MatrixView<U> coarse_x = vectors_[depth + 1].x.view();

    smoother->presmooth(b, /*scratch=*/residual, smoothed, active, on);
    a->residual(b, smoothed, residual, active, on);
    restriction->multiply(residual, coarse_b, active, on);
    cycle(depth + 1, coarse_b, coarse_x, active, on);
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
