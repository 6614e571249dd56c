#include "solvers/matrix_free.hpp"

#include "foxgrid/error.hpp"
#include "kernels/dense_kernels.hpp"
#include "solvers/entry_checks.hpp"
#include "solvers/inverse.hpp"
#include "solvers/options.hpp"

namespace foxgrid::detail {
namespace {

AgreedFailure needs_entries() {
  return refusal(
      "a matrix-free operator has no entries, so it takes only the methods cg, pipelined-cg and "
      "jacobi, the preconditioners none and jacobi, and no kernel, reordering or update");
}

// The caller's Ax is taken as the one partial sum of a dense product, which has every fusion.
template <class T>
class CallersOperator final : public Operator<T> {
 public:
  CallersOperator(Runtime& runtime, const MatrixFree<T>& a, Leaves leaves, T factor)
      : runtime_(runtime), a_(a), leaves_(leaves), factor_(factor) {
    a_.diagonal = {};
  }

  [[nodiscard]] Margins margins() const override { return {}; }
  [[nodiscard]] std::int64_t bytes() const override { return 0; }
  [[nodiscard]] bool capturable() const override { return false; }

  void reserve(std::int64_t columns) override {
    products_ = {runtime_, leaves_, columns};
    partials_ = {runtime_, leaves_, 2 * columns};  // the errors of a compensated product stay zero
    if (!runtime_.device_is_host() && !a_.multiply_on_gpu) staged_.resize(2 * a_.local_rows);
    iterations_.resize(columns);
  }

  void apply(MatrixView<T> x, const Product<T>& product, Stream& on) override {
    Device& device = runtime_.device();
    const Gate gate = product.gate;
    if (!gate.empty()) device.copy_to_host(gate.data(), iterations_.data(), gate.bytes(), on);
    on.synchronize();
    for (std::int64_t c = 0; c < x.cols(); ++c) {
      if (!gate.empty() && !iterations_[c].running()) continue;
      try {
        multiply(x.column(c).subspan(0, a_.local_rows),
                 products_.view().column(c).subspan(0, a_.local_rows), on);
      } catch (const Error& error) {  // the other ranks need not have this one
        throw Failure(error.kind() == Error::Kind::input ? Blame::input : Blame::machine,
                      error.what());
      }
    }
    const Kernels<T>& kernels = device.kernels<T>();
    kernels.vector->update({.leaves = leaves_,
                            .y = partials_.view().columns(0, x.cols()),
                            .other = products_.view(),
                            .gate = gate,
                            .omega = factor_},
                           on);
    kernels.dense->add_partials(partials_.view().columns(0, partial_planes(product)), product, on);
  }

 private:
  void multiply(DeviceSpan<T> x, DeviceSpan<T> y, Stream& on) {
    const auto rows = static_cast<std::size_t>(a_.local_rows);
    if (runtime_.device_is_host()) return a_.multiply({x.data(), rows}, {y.data(), rows});
    if (a_.multiply_on_gpu) {
      auto* stream = static_cast<CUstream_st*>(runtime_.gpu_handle_of(on));
      return a_.multiply_on_gpu({x.data(), rows, stream}, {y.data(), rows, stream});
    }
    const std::span<T> both(staged_);
    download(runtime_.device(), x, both.first(rows), on);
    a_.multiply(both.first(rows), both.last(rows));
    upload(runtime_.device(), both.last(rows), y, on);
  }

  Runtime& runtime_;
  MatrixFree<T> a_;
  Leaves leaves_;
  T factor_;
  Vectors<T> products_;
  Vectors<T> partials_;
  std::vector<T> staged_;
  std::vector<Iteration> iterations_;
};

}  // namespace

template <class T>
MatrixFreeSystem<T>::MatrixFreeSystem(Runtime& runtime, const MatrixFree<T>& a,
                                      const SolverOptions& options)
    : runtime_(runtime),
      a_(a),
      options_(options),
      rows_(given_split(runtime.comm(), a.local_rows, "the operator")),
      has_diagonal_(runtime.comm().any(!a.diagonal.empty())) {
  const bool divides =
      options.method == Method::jacobi || options.preconditioner == Preconditioner::jacobi;
  agree(runtime.comm(), [&] {
    if (!a.multiply && (runtime.device_is_host() || !a.multiply_on_gpu)) {
      throw bad_input("the operator has no product for the device {}", runtime.device().name());
    }
    if (has_diagonal_ && std::ssize(a.diagonal) != a.local_rows) {
      throw bad_input("size mismatch: {} rows of the operator, but {} of its diagonal",
                      a.local_rows, a.diagonal.size());
    }
    if ((!is_cg(options.method) && options.method != Method::jacobi) ||
        options.preconditioner > Preconditioner::jacobi || options.kernel != Kernel::automatic ||
        options.reordering == Reordering::graph) {
      throw needs_entries();
    }
    if (divides && !has_diagonal_ && rows_.total() > 0) {
      throw bad_input("jacobi needs the operator's diagonal");
    }
  });
  if (options.preconditioner == Preconditioner::automatic) {
    options_.preconditioner = has_diagonal_ ? Preconditioner::jacobi : Preconditioner::none;
  }
}

template <class T>
const RowMatrix<T>& MatrixFreeSystem<T>::sparse_rows() const {
  throw needs_entries();
}

template <class T>
GridMatrix<T> MatrixFreeSystem<T>::on_root(T /*factor*/) const {
  throw needs_entries();
}

// With the rest of a row unknown, any diagonal far above the typical one is taken for a penalty.
template <class T>
Survey<T> MatrixFreeSystem<T>::survey() const {
  Survey<T> survey;
  const std::int64_t first = rows_.of(runtime_.comm().rank()).first;
  agree(runtime_.comm(), [&] {
    survey.diagonal.assign(a_.diagonal.begin(), a_.diagonal.end());
    survey.diagonal.resize(a_.local_rows, 1);
    survey.largest_other.resize(a_.local_rows);
    for (std::int64_t row = 0; row < a_.local_rows; ++row) {
      require_finite(survey.diagonal[row], "the operator", first + row, first + row);
    }
  });
  return survey;
}

// Who asks for CG vouches for symmetry. If that is wrong, the true residual still decides.
template <class T>
SymmetryCheck MatrixFreeSystem<T>::check_symmetry(std::span<const T> /*diagonal*/) const {
  if (is_cg(options_.method)) return {.first = std::nullopt, .exact = false};
  return {.first = Asymmetry{}, .exact = false};
}

template <class T>
std::unique_ptr<Operator<T>> MatrixFreeSystem<T>::make_operator(T factor,
                                                                const SymmetryCheck& /*symmetry*/,
                                                                Kernel /*kernel*/) const {
  const Leaves leaves = leaves_of(rows_, runtime_.comm().rank());
  return std::make_unique<CallersOperator<T>>(runtime_, a_, leaves, factor);
}

template class MatrixFreeSystem<float>;
template class MatrixFreeSystem<double>;

}  // namespace foxgrid::detail
