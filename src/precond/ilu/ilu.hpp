// The incomplete factors as a preconditioner.
#pragma once

#include <memory>

#include "precond/matrix_preconditioner.hpp"
#include "sparse/block_matrix.hpp"

namespace foxgrid::detail {

struct IluOptions {
  bool must_be_definite = false;
  bool in_single_precision = false;
  double damping = 1;  // multiplies M^-1
};

// Collective. For vectors that are split as `rows` says. It may work in place.
template <class T>
std::unique_ptr<Preconditioner<T>> make_ilu_solves(Runtime& runtime, const BlockMatrix& a,
                                                   const RowPartition& rows, IluOptions options);

template <class T>
class Ilu final : public MatrixPreconditioner<T> {
 public:
  // With `may_round`, the factors may be in single precision, which is not quite linear.
  explicit Ilu(bool may_round) : may_round_(may_round) {}

  void setup(const ScaledMatrix<T>& a) override {
    solves_ = make_ilu_solves<T>(
        a.runtime(), to_blocks(a.runtime(), a.entries.sparse_rows(), a.block, a.factor),
        a.entries.rows(),
        {a.symmetric && a.has_positive_diagonal, may_round_ && a.gains_from_float()});
  }
  [[nodiscard]] PreconditionerTraits traits() const override {
    return {.iterations_per_launch = 2};
  }
  void reserve(std::int64_t columns) override { solves_->reserve(columns); }
  void apply(MatrixView<const T> r, MatrixView<T> z, ActiveColumns active, Stream& on) override {
    solves_->apply(r, z, active, on);
  }

 private:
  bool may_round_;
  std::unique_ptr<Preconditioner<T>> solves_;
};

}  // namespace foxgrid::detail
