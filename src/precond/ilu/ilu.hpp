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
class Ilu final : public DelegatingPreconditioner<T> {
 public:
  // With `may_round`, the factors may be in single precision, which is not quite linear.
  explicit Ilu(bool may_round) : may_round_(may_round) {}

  void setup(const ScaledMatrix<T>& a) override {
    this->delegate_to(make_ilu_solves<T>(
        a.runtime(), to_blocks(a.runtime(), a.entries.sparse_rows(), a.block, a.factor),
        a.entries.rows(), {a.may_be_definite(), may_round_ && a.gains_from_float()}));
  }
  [[nodiscard]] PreconditionerTraits traits() const override {
    return {.iterations_per_launch = 2};
  }

 private:
  bool may_round_;
};

}  // namespace foxgrid::detail
