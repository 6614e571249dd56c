// The solvers of multigrid's coarsest level.
#pragma once

#include <memory>
#include <vector>

#include "linalg/preconditioner.hpp"
#include "precond/amg/smoother.hpp"
#include "sparse/block_matrix.hpp"

namespace foxgrid::detail {

// Collective. A^-1 = L^-T L^-1 of a small matrix, as two sparse products. So rounding cannot make
// it indefinite, and the device needs no other kernel. Unknowns whose inverse diagonal is zero are
// left out. It sets `indefinite` on one rank if A is.
template <class U>
std::unique_ptr<Preconditioner<U>> make_coarsest_inverse(
    Runtime& runtime, const BlockMatrix& a, const RowPartition& rows,
    const std::vector<double>& inverse_diagonal, bool& indefinite);

// Collective. The inverse of any small matrix, as one product.
template <class U>
std::unique_ptr<Preconditioner<U>> make_general_inverse(Runtime& runtime, const BlockMatrix& a,
                                                        const RowPartition& rows);

// For a level that is too large for those, and does not coarsen.
template <class U>
class SmoothingOnly final : public Preconditioner<U> {
 public:
  SmoothingOnly(std::shared_ptr<Operator<U>> a, std::unique_ptr<Smoother<U>> smoother)
      : a_(std::move(a)), smoother_(std::move(smoother)) {}

  void reserve(std::int64_t columns) override {
    a_->reserve(columns);
    smoother_->reserve(columns);
    scratch_ = a_->make_operand(columns);
  }
  void apply(MatrixView<const U> b, MatrixView<U> x, ActiveColumns active, Stream& on) override {
    smoother_->presmooth(b, scratch_.view(), x, active, on);
  }

 private:
  std::shared_ptr<Operator<U>> a_;
  std::unique_ptr<Smoother<U>> smoother_;
  Vector<U> scratch_;
};

}  // namespace foxgrid::detail
