#include "setup/matrix_free.hpp"

#include <bit>

#include "kernels/dense/dense_kernels.hpp"
#include "setup/callers_function.hpp"
#include "setup/entry_checks.hpp"
#include "setup/options.hpp"

namespace foxgrid::detail {
namespace {

AgreedFailure needs_entries() {
  return refusal(
      "a matrix-free operator has no entries, so it takes only the Krylov methods and "
      "jacobi, the preconditioners none and jacobi unless another matrix is given for them, and no "
      "kernel, reordering, supports or update");
}

// The caller's Ax is taken as the one partial sum of a dense product, which has every fusion.
template <class T>
class CallersOperator final : public Operator<T> {
 public:
  CallersOperator(Runtime& runtime, const MatrixFree<T>& a, const RowPartition& rows, T factor)
      : Operator<T>(runtime, rows), function_(a.multiply, a.multiply_on_gpu), factor_(factor) {}

  [[nodiscard]] std::int64_t bytes() const override { return 0; }
  [[nodiscard]] bool capturable() const override { return false; }
  [[nodiscard]] bool has_entries() const override { return false; }

  void reserve(std::int64_t columns) override {
    products_ = this->make_vector(columns);
    partials_ = this->make_vector(2 * columns);  // the errors of a compensated product stay zero
    function_.reserve(this->runtime(), this->own_rows().size(), columns);
  }

  void apply(MatrixView<T> x, const Product<T>& product, Stream& on) override {
    function_.apply(this->runtime(), x, products_.view(), product.active, on);
    const Kernels<T>& kernels = this->runtime().device().template kernels<T>();
    kernels.vector->update({.leaves = this->leaves(),
                            .y = partials_.view().columns(0, x.cols()),
                            .other = products_.view(),
                            .active = product.active,
                            .omega = factor_},
                           on);
    kernels.dense->add_partials(partials_.view().columns(0, partial_planes(product)), product, on);
  }

 private:
  CallersFunction<T> function_;
  T factor_;
  Vector<T> products_;
  Vector<T> partials_;
};

}  // namespace

template <class T>
MatrixFreeSystem<T>::MatrixFreeSystem(Runtime& runtime, const MatrixFree<T>& a,
                                      const SolverOptions& options, bool is_supplied)
    : runtime_(runtime),
      a_(a),
      options_(options),
      rows_(given_partition(runtime.comm(), a.local_rows, "the operator")),
      has_diagonal_(runtime.comm().any(!a.diagonal.empty())) {
  const PreconditionerKind own = is_supplied ? PreconditionerKind::none : options.preconditioner;
  const bool divides = options.method == Method::jacobi || own == PreconditionerKind::jacobi;
  agree(runtime.comm(), [&] {
    if (!CallersFunction<T>(a.multiply, a.multiply_on_gpu).runs_on(runtime)) {
      throw bad_input("the operator has no product for the device {}", runtime.device().name());
    }
    if (has_diagonal_ && std::ssize(a.diagonal) != a.local_rows) {
      throw bad_input("size mismatch: {} rows of the operator, but {} of its diagonal",
                      a.local_rows, a.diagonal.size());
    }
    if (method_traits(options.method).needs_entries || own > PreconditionerKind::jacobi ||
        options.kernel != Kernel::automatic ||
        (options.reordering == Reordering::graph && !is_supplied)) {
      throw needs_entries();
    }
    if (divides && !has_diagonal_ && rows_.total() > 0) {
      throw bad_input("jacobi needs the operator's diagonal");
    }
  });
  if (own == PreconditionerKind::automatic) {
    options_.preconditioner = has_diagonal_ ? PreconditionerKind::jacobi : PreconditionerKind::none;
  }
}

template <class T>
const RowMatrix<T>& MatrixFreeSystem<T>::sparse_rows() const {
  throw needs_entries();
}

// With the rest of a row unknown, any diagonal far above the typical one is taken for a penalty.
template <class T>
RowStatistics<T> MatrixFreeSystem<T>::row_statistics() const {
  RowStatistics<T> statistics;
  const std::int64_t first = rows_.of(runtime_.comm().rank()).first;
  agree(runtime_.comm(), [&] {
    statistics.diagonal.assign(a_.diagonal.begin(), a_.diagonal.end());
    statistics.diagonal.resize(a_.local_rows, 1);
    statistics.largest_other.resize(a_.local_rows);
    for (std::int64_t row = 0; row < a_.local_rows; ++row) {
      require_finite(statistics.diagonal[row], "the operator", first + row, first + row);
      statistics.checksum +=
          hash_pair(first + row, std::bit_cast<std::uint64_t>(statistics.diagonal[row] + 0.0));
    }
  });
  return statistics;
}

// Who asks for CG vouches for symmetry. If that is wrong, the true residual still decides.
template <class T>
SymmetryCheck MatrixFreeSystem<T>::check_symmetry(const RowStatistics<T>& /*statistics*/,
                                                  bool /*finds_first*/) const {
  if (method_traits(options_.method).needs_symmetry) return {.first = std::nullopt, .exact = false};
  return {.first = Asymmetry{}, .exact = false};
}

template <class T>
std::unique_ptr<Operator<T>> MatrixFreeSystem<T>::make_operator(T factor,
                                                                SparseLayoutOptions /*layout*/,
                                                                Kernel /*kernel*/) const {
  return std::make_unique<CallersOperator<T>>(runtime_, a_, rows_, factor);
}

template class MatrixFreeSystem<float>;
template class MatrixFreeSystem<double>;

}  // namespace foxgrid::detail
