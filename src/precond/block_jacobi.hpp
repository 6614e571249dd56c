#pragma once

#include <numeric>
#include <optional>

#include "kernels/primitives/host_lists.hpp"
#include "precond/matrix_preconditioner.hpp"
#include "sparse/block_matrix.hpp"
#include "sparse/small_cholesky.hpp"
#include "sparse/small_inverse.hpp"
#include "sparse/sparse_operator.hpp"

namespace foxgrid::detail {

// M^-1 as a block for each node, held as a sparse matrix.
template <class T>
class BlockDiagonal final : public Preconditioner<T> {
 public:
  // Collective. The blocks are of the nodes of `a`, and vectors are split as `rows` says.
  BlockDiagonal(Runtime& runtime, const BlockMatrix& a, std::vector<double> blocks,
                const RowPartition& rows) {
    BlockMatrix diagonal{a.rows, a.cols, a.height, a.width};
    agree(runtime.comm(), [&] {
      diagonal.numbering =
          LocalNumbering(runtime.host_lists(), a.rows.of(runtime.comm().rank()), {});
      diagonal.starts.resize(a.local_rows() + 1);
      diagonal.columns.resize(a.local_rows());
      std::iota(diagonal.starts.begin(), diagonal.starts.end(), 0);
      std::iota(diagonal.columns.begin(), diagonal.columns.end(), 0);
      diagonal.values = std::move(blocks);
    });
    matrix_ = make_sparse_operator<T>(runtime, to_rows<T>(runtime, diagonal, rows, rows));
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
  std::unique_ptr<Operator<T>> matrix_;
  Vector<T> r_;  // with margins
};

// The inverses of the nodes' own blocks.
template <class T>
class BlockJacobi final : public DelegatingPreconditioner<T> {
 public:
  // With `must_be_definite`, it is so for any symmetric matrix.
  explicit BlockJacobi(bool must_be_definite) : must_be_definite_(must_be_definite) {}

  void setup(const ScaledMatrix<T>& a) override {
    Runtime& runtime = a.runtime();
    const BlockMatrix nodes = to_blocks(runtime, a.entries.sparse_rows(), a.block, a.factor);
    std::vector<double> blocks;
    agree(runtime.comm(), [&] {
      blocks = diagonal_blocks(nodes);
      SmallCholesky cholesky(a.block);
      SmallInverse general(a.block);
      for (std::int32_t node = 0; node < nodes.local_rows(); ++node) {
        double* block = &blocks[node * nodes.block_values()];
        must_be_definite_ ? invert_definitely(cholesky, block) : general.invert(block);
      }
    });
    this->delegate_to(
        std::make_unique<BlockDiagonal<T>>(runtime, nodes, std::move(blocks), a.entries.rows()));
  }

  [[nodiscard]] PreconditionerTraits traits() const override {
    return {.iterations_per_launch = 16};
  }

 private:
  // An unknown that the factor leaves out is scaled by itself.
  static void invert_definitely(SmallCholesky& cholesky, double* block) {
    const std::int64_t n = cholesky.n;
    cholesky.factor(block);
    for (std::int64_t e = 0; e < n * n; ++e) {
      const bool is_left_out = e % (n + 1) == 0 && cholesky.inverse[e] == 0;
      block[e] = !is_left_out ? 0 : block[e] != 0 ? 1 / std::abs(block[e]) : 1;
    }
    for (std::int64_t k = 0; k < n; ++k) {
      const double* row = &cholesky.inverse[k * n];
      for (std::int64_t e = 0; e < n * n; ++e) block[e] += row[e / n] * row[e % n];
    }
  }

  bool must_be_definite_;
};

}  // namespace foxgrid::detail
