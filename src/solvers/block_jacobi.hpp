#pragma once

#include "kernels/host_lists.hpp"
#include "solvers/inverse.hpp"
#include "sparse/block_matrix.hpp"
#include "sparse/small_cholesky.hpp"
#include "sparse/sparse_operator.hpp"

namespace foxgrid::detail {

// The inverses of the nodes' own blocks, as a sparse matrix.
template <class T>
class BlockJacobi final : public Inverse<T> {
 public:
  // Collective. `rows` is the split of the vectors.
  BlockJacobi(Runtime& runtime, const BlockMatrix& a, const Split& rows)
      : runtime_(runtime), leaves_(leaves_of(rows, runtime.comm().rank())) {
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
    matrix_ = make_sparse_operator<T>(runtime, to_rows<T>(runtime, inverses, rows, rows), 1, false);
  }

  void reserve(std::int64_t columns) override {
    matrix_->reserve(columns);
    r_ = {runtime_, leaves_, columns, matrix_->margins()};
  }

  void apply(MatrixView<const T> r, MatrixView<T> z, Gate gate, Stream& on) override {
    runtime_.device().kernels<T>().vector->update(
        {.leaves = leaves_, .y = r_.view(), .other = r, .gate = gate}, on);
    matrix_->apply(r_.view(), plain_product(leaves_, z, gate), on);
  }

 private:
  Runtime& runtime_;
  Leaves leaves_;
  std::unique_ptr<Operator<T>> matrix_;
  Vectors<T> r_;  // with margins
};

}  // namespace foxgrid::detail
