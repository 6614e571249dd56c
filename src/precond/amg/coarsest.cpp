#include "precond/amg/coarsest.hpp"

#include "sparse/small_cholesky.hpp"
#include "sparse/sparse_operator.hpp"

namespace foxgrid::detail {
namespace {

// L^-1, on rank 0.
BlockMatrix inverse_factor(const Runtime& runtime, const BlockMatrix& a,
                           const std::vector<double>& inverse_diagonal, bool& indefinite) {
  const Communicator& comm = runtime.comm();
  const std::int64_t n = a.rows.total() * a.height;
  std::vector<std::int64_t> starts(comm.size() + 1, n);
  starts[0] = 0;
  const RowPartition on_root(starts);
  const RowMatrix<double> whole = to_rows<double>(runtime, a, on_root, on_root);
  std::vector<double> alive(whole.local_rows());
  repartition<double>(comm, rows_of(a.rows, a.height, comm.size()), inverse_diagonal, on_root,
                      alive);

  BlockMatrix inverse{on_root, on_root, 1, 1, whole.numbering};
  agree(comm, [&] {
    if (comm.rank() != 0) return;
    std::vector<double> dense(n * n);
    for (std::int64_t i = 0; i < n; ++i) {
      for (std::int64_t e = whole.starts[i]; e < whole.starts[i + 1]; ++e) {
        if (alive[i] != 0)
          dense[i * n + whole.columns[e]] = alive[whole.columns[e]] != 0 ? whole.values[e] : 0;
      }
    }
    SmallCholesky cholesky(n);
    cholesky.factor(dense.data());
    indefinite = indefinite || cholesky.indefinite;
    for (std::int32_t i = 0; i < n; ++i) {
      for (std::int32_t j = 0; j <= i; ++j) {
        if (cholesky.inverse[i * n + j] == 0) continue;
        inverse.columns.push_back(j);
        inverse.values.push_back(cholesky.inverse[i * n + j]);
      }
      inverse.starts.push_back(std::ssize(inverse.columns));
    }
  });
  return inverse;
}

template <class U>
class FactoredInverse final : public Preconditioner<U> {
 public:
  FactoredInverse(std::unique_ptr<Operator<U>> lower, std::unique_ptr<Operator<U>> upper)
      : lower_(std::move(lower)), upper_(std::move(upper)) {}

  void reserve(std::int64_t columns) override {
    lower_->reserve(columns);
    upper_->reserve(columns);
    b_ = lower_->make_operand(columns);
    y_ = upper_->make_operand(columns);
  }

  void apply(MatrixView<const U> b, MatrixView<U> x, ActiveColumns active, Stream& on) override {
    vector_kernels<U>(b_.runtime())
        .axpy({.leaves = b_.leaves(), .y = b_.view(), .x = b, .active = active}, on);
    lower_->multiply(b_.view(), y_.view(), active, on);
    upper_->multiply(y_.view(), x, active, on);
  }

 private:
  std::unique_ptr<Operator<U>> lower_;
  std::unique_ptr<Operator<U>> upper_;
  Vector<U> b_;
  Vector<U> y_;
};

}  // namespace

template <class U>
std::unique_ptr<Preconditioner<U>> make_coarsest_inverse(
    Runtime& runtime, const BlockMatrix& a, const RowPartition& rows,
    const std::vector<double>& inverse_diagonal, bool& indefinite) {
  const auto on_device = [&](const BlockMatrix& factor) {
    return make_sparse_operator<U>(runtime, to_rows<U>(runtime, factor, rows, rows));
  };
  const BlockMatrix inverse = inverse_factor(runtime, a, inverse_diagonal, indefinite);
  std::unique_ptr<Operator<U>> lower = on_device(inverse);
  return std::make_unique<FactoredInverse<U>>(std::move(lower),
                                              on_device(transposed(runtime, inverse)));
}

template std::unique_ptr<Preconditioner<float>> make_coarsest_inverse(Runtime&, const BlockMatrix&,
                                                                      const RowPartition&,
                                                                      const std::vector<double>&,
                                                                      bool&);
template std::unique_ptr<Preconditioner<double>> make_coarsest_inverse(Runtime&, const BlockMatrix&,
                                                                       const RowPartition&,
                                                                       const std::vector<double>&,
                                                                       bool&);

}  // namespace foxgrid::detail
