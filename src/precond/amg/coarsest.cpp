#include "precond/amg/coarsest.hpp"

#include <numeric>

#include "sparse/small_cholesky.hpp"
#include "sparse/small_inverse.hpp"
#include "sparse/sparse_operator.hpp"

namespace foxgrid::detail {
namespace {

RowPartition all_on_root(const Communicator& comm, const BlockMatrix& a) {
  std::vector<std::int64_t> starts(comm.size() + 1, a.rows.total() * a.height);
  starts[0] = 0;
  return RowPartition(starts);
}

// Collective. What change(values, order) makes of the matrix, which it gets dense and by rows, on
// rank 0.
template <class Change>
BlockMatrix changed_on_root(const Runtime& runtime, const BlockMatrix& a, const Change& change) {
  const RowPartition on_root = all_on_root(runtime.comm(), a);
  const std::int64_t n = on_root.total();
  const RowMatrix<double> whole = to_rows<double>(runtime, a, on_root, on_root);
  BlockMatrix result{on_root, on_root, 1, 1, whole.numbering};
  agree(runtime.comm(), [&] {
    if (runtime.comm().rank() != 0) return;
    std::vector<double> dense(n * n);
    for (std::int64_t i = 0; i < n; ++i) {
      for (std::int64_t e = whole.starts[i]; e < whole.starts[i + 1]; ++e)
        dense[i * n + whole.columns[e]] = whole.values[e];
    }
    change(dense, n);
    for (std::int32_t i = 0; i < n; ++i) {
      for (std::int32_t j = 0; j < n; ++j) {
        if (dense[i * n + j] == 0) continue;
        result.columns.push_back(j);
        result.values.push_back(dense[i * n + j]);
      }
      result.starts.push_back(std::ssize(result.columns));
    }
  });
  return result;
}

// Takes from each of some rows its part along a unit vector.
void project_out(const std::vector<double>& unit, std::span<double> rows) {
  for (auto row = rows.begin(); row != rows.end(); row += std::ssize(unit)) {
    const double part = std::inner_product(unit.begin(), unit.end(), row, 0.0);
    for (std::int64_t j = 0; j < std::ssize(unit); ++j) row[j] -= part * unit[j];
  }
}

// Makes L^-T L^-1 the pseudo-inverse, and as soft as Jacobi on the free motions. Merely leaving an
// unknown out would hold a free body there, and the least rounding in its load would bend it like a
// cantilever.
void set_free_motions_apart(SmallCholesky& cholesky, const std::vector<double>& inverse_diagonal) {
  const std::int64_t n = cholesky.n;
  std::vector<std::vector<double>> motions;
  std::vector<std::int64_t> unknowns;
  for (std::int64_t i = 0; i < n; ++i) {
    if (inverse_diagonal[i] == 0 || cholesky.l[i * n + i] != 0) continue;
    std::vector<double> z(n);
    cholesky.view().motion(i, z.data());
    for (int twice = 0; twice < 2; ++twice) {
      for (const std::vector<double>& earlier : motions) project_out(earlier, z);
    }
    const double length = std::sqrt(std::inner_product(z.begin(), z.end(), z.begin(), 0.0));
    for (double& value : z) value /= length;
    motions.push_back(std::move(z));
    unknowns.push_back(i);
  }
  for (const std::vector<double>& motion : motions) project_out(motion, cholesky.inverse);
  for (std::size_t m = 0; m < motions.size(); ++m) {
    for (std::int64_t j = 0; j < n; ++j)
      cholesky.inverse[unknowns[m] * n + j] =
          std::sqrt(inverse_diagonal[unknowns[m]]) * motions[m][j];
  }
}

// L^-1, on rank 0.
BlockMatrix inverse_factor(const Runtime& runtime, const BlockMatrix& a,
                           const std::vector<double>& inverse_diagonal, bool& indefinite) {
  const Communicator& comm = runtime.comm();
  const RowPartition on_root = all_on_root(comm, a);
  std::vector<double> alive(on_root.of(comm.rank()).size());
  repartition<double>(comm, rows_of(a.rows, a.height, comm.size()), inverse_diagonal, on_root,
                      alive);
  return changed_on_root(runtime, a, [&](std::vector<double>& dense, std::int64_t n) {
    for (std::int64_t e = 0; e < n * n; ++e) {
      if (alive[e / n] == 0 || alive[e % n] == 0) dense[e] = 0;
    }
    SmallCholesky cholesky(n);
    cholesky.factor(dense.data());
    indefinite = indefinite || cholesky.indefinite;
    if (!cholesky.indefinite) set_free_motions_apart(cholesky, alive);
    dense = std::move(cholesky.inverse);
  });
}

// A product of some matrices, of which the first is applied first.
template <class U>
class FactoredInverse final : public Preconditioner<U> {
 public:
  FactoredInverse(Runtime& runtime, const std::vector<const BlockMatrix*>& factors,
                  const RowPartition& rows) {
    for (const BlockMatrix* factor : factors)
      factors_.push_back(
          make_sparse_operator<U>(runtime, to_rows<U>(runtime, *factor, rows, rows)));
  }

  void reserve(std::int64_t columns) override {
    operands_.clear();
    for (const auto& factor : factors_) {
      factor->reserve(columns);
      operands_.push_back(factor->make_operand(columns));
    }
  }

  void apply(MatrixView<const U> b, MatrixView<U> x, ActiveColumns active, Stream& on) override {
    const Vector<U>& first = operands_.front();
    vector_kernels<U>(first.runtime())
        .axpy({.leaves = first.leaves(), .y = first.view(), .x = b, .active = active}, on);
    for (std::size_t i = 0; i < factors_.size(); ++i)
      factors_[i]->multiply(operands_[i].view(),
                            i + 1 < factors_.size() ? operands_[i + 1].view() : x, active, on);
  }

 private:
  std::vector<std::unique_ptr<Operator<U>>> factors_;
  std::vector<Vector<U>> operands_;
};

}  // namespace

template <class U>
std::unique_ptr<Preconditioner<U>> make_coarsest_inverse(
    Runtime& runtime, const BlockMatrix& a, const RowPartition& rows,
    const std::vector<double>& inverse_diagonal, bool& indefinite) {
  const BlockMatrix lower = inverse_factor(runtime, a, inverse_diagonal, indefinite);
  const BlockMatrix upper = transposed(runtime, lower);
  return std::make_unique<FactoredInverse<U>>(runtime, std::vector{&lower, &upper}, rows);
}

template <class U>
std::unique_ptr<Preconditioner<U>> make_general_inverse(Runtime& runtime, const BlockMatrix& a,
                                                        const RowPartition& rows) {
  const BlockMatrix inverse = changed_on_root(
      runtime, a,
      [](std::vector<double>& dense, std::int64_t n) { SmallInverse(n).invert(dense.data()); });
  return std::make_unique<FactoredInverse<U>>(runtime, std::vector{&inverse}, rows);
}

template std::unique_ptr<Preconditioner<float>> make_general_inverse(Runtime&, const BlockMatrix&,
                                                                     const RowPartition&);
template std::unique_ptr<Preconditioner<double>> make_general_inverse(Runtime&, const BlockMatrix&,
                                                                      const RowPartition&);
template std::unique_ptr<Preconditioner<float>> make_coarsest_inverse(Runtime&, const BlockMatrix&,
                                                                      const RowPartition&,
                                                                      const std::vector<double>&,
                                                                      bool&);
template std::unique_ptr<Preconditioner<double>> make_coarsest_inverse(Runtime&, const BlockMatrix&,
                                                                       const RowPartition&,
                                                                       const std::vector<double>&,
                                                                       bool&);

}  // namespace foxgrid::detail
