#pragma once

#include "kernels/primitives/host_lists.hpp"
#include "precond/matrix_preconditioner.hpp"
#include "sparse/block_matrix.hpp"
#include "sparse/small_cholesky.hpp"
#include "sparse/sparse_operator.hpp"

namespace foxgrid::detail {

// The inverses of the nodes' own blocks, as a sparse matrix.
template <class T>
class BlockJacobi final : public MatrixPreconditioner<T> {
 public:
  void setup(const ScaledMatrix<T>& a) override {
    Runtime& runtime = a.runtime();
    const RowPartition& rows = a.entries.rows();
    const BlockMatrix inverses =
        invert_blocks(runtime, to_blocks(runtime, a.entries.sparse_rows(), a.block, a.factor));
    matrix_ = make_sparse_operator<T>(runtime, to_rows<T>(runtime, inverses, rows, rows));
  }

  [[nodiscard]] PreconditionerTraits traits() const override {
    return {.iterations_per_launch = 16};
  }

  void reserve(std::int64_t columns) override {
    matrix_->reserve(columns);
    r_ = matrix_->make_operand(columns);
  }

  void apply(MatrixView<const T> r, MatrixView<T> z, ActiveColumns active, Stream& on) override {
    vector_kernels<T>(matrix_->runtime())
        .axpy({.leaves = r_.leaves(), .y = r_.view(), .x = r, .active = active}, on);
    matrix_->multiply(r_.view(), z, active, on);
  }

 private:
  static BlockMatrix invert_blocks(const Runtime& runtime, const BlockMatrix& a) {
    const std::int64_t n = a.height;
    BlockMatrix inverses{a.rows, a.cols, a.height, a.width};
    agree(runtime.comm(), [&] {
      inverses.numbering =
          LocalNumbering(runtime.host_lists(), a.rows.of(runtime.comm().rank()), {});
      inverses.values.resize(a.local_rows() * n * n);
      SmallCholesky cholesky(n);
      for (std::int32_t node = 0; node < a.local_rows(); ++node) {
        inverses.columns.push_back(node);
        inverses.starts.push_back(node + 1);
        const double* block = a.diagonal_block(node);
        cholesky.factor(block);
        double* inverse = inverses.block(node);
        for (std::int64_t k = 0; k < n; ++k) {
          const double* row = &cholesky.inverse[k * n];
          for (std::int64_t e = 0; e < n * n; ++e) inverse[e] += row[e / n] * row[e % n];
          // An unknown that the factor left out is scaled by itself, so that M is definite.
          if (row[k] == 0) inverse[k * n + k] += 1 / std::abs(block[k * n + k]);
        }
      }
    });
    return inverses;
  }

  std::unique_ptr<Operator<T>> matrix_;
  Vector<T> r_;  // with margins
};

}  // namespace foxgrid::detail
