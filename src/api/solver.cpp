#include "foxgrid/solver.hpp"

#include "api/session.hpp"
#include "io/formats/checkpoint/checkpoint_file.hpp"
#include "setup/dense_system.hpp"
#include "setup/matrix_free.hpp"
#include "setup/renumbered_structure.hpp"
#include "setup/solve.hpp"
#include "setup/sparse_system.hpp"

namespace foxgrid {

template <class T>
struct detail::SolverState {
  // Collective.
  static std::unique_ptr<SolverState> make(const SessionPointer& session, const SystemMatrix<T>& a,
                                           const SolverOptions& options, const Structure& structure,
                                           const Preconditioning<T>& preconditioning) {
    const ProfileRange range(*session, "foxgrid set-up");
    PreconditionerSource<T> source{nullptr, {preconditioning.apply, preconditioning.apply_on_gpu}};
    std::optional<SparseSystem<T>> other;
    std::shared_ptr<const OwnedRows> owned = a.owned_rows();
    if (preconditioning.matrix != nullptr) {
      const SparseState<T>& given = Access::state(*preconditioning.matrix);
      require_one_context(given.session, session);
      source.matrix = &other.emplace(*session, given.matrix);
      if (a.kind() == MatrixKind::matrix_free) owned = other->owned_rows();
    }
    require_same(session->comm(), "the source of the preconditioner", other ? "a matrix" : "none");
    const RenumberedStructure renumbered(session->comm(), structure, owned.get());
    return std::unique_ptr<SolverState>(
        new SolverState{session, {*session, a, options, renumbered.get(), source}});
  }

  // Collective.
  SolveResult solve(CallerArray<const T> b, CallerArray<T> x, std::int64_t columns,
                    const Monitor& monitor, const CheckpointOptions& checkpoints) {
    const ProfileRange range(*session, "foxgrid solve");
    check_checkpoint_options(session->comm(), checkpoints, system.requested_method());
    std::optional<CheckpointFile> file;
    if (!checkpoints.path.empty())
      file.emplace(session->comm(), checkpoints.path, session->checkpoint_lock(checkpoints.path));
    return solver.solve(b, x, columns, monitor, checkpoints, file ? &*file : nullptr);
  }

  // Collective. Waits for the caller's work on it.
  template <class Value>
  CallerArray<Value> on_gpu(GpuSpan<Value> span) const {
    agree(session->comm(), [&] { session->wait_for_callers(span.stream()); });
    return {{span.data(), span.size()}, true};
  }

  // Refuses one of another context.
  const GivenMatrix<T>& values_of(const SparseMatrix<T>& a) const {
    require_one_context(Access::state(a).session, session);
    return Access::state(a).matrix;
  }

  SessionPointer session;
  System<T> system;
  SystemSolver<T> solver{system};
};

using detail::Access;
using detail::ProfileRange;
using detail::SolverState;

template <class T>
Solver<T>::Solver(const SparseMatrix<T>& a, const SolverOptions& options,
                  const Structure& structure, const Preconditioning<T>& preconditioning) {
  const detail::SparseState<T>& given = Access::state(a);
  state_ = given.session->guard([&] {
    const detail::SparseSystem<T> matrix(*given.session, given.matrix);
    return SolverState<T>::make(given.session, matrix, options, structure, preconditioning);
  });
}

template <class T>
Solver<T>::Solver(const DenseMatrix<T>& a, const SolverOptions& options, const Structure& structure,
                  const Preconditioning<T>& preconditioning) {
  const detail::DenseState<T>& given = Access::state(a);
  state_ = given.session->guard([&] {
    const detail::DenseSystem<T> matrix(*given.session, given.matrix.read());
    return SolverState<T>::make(given.session, matrix, options, structure, preconditioning);
  });
}

template <class T>
Solver<T>::Solver(const Context& context, const MatrixFree<T>& a, const SolverOptions& options,
                  const Structure& structure, const Preconditioning<T>& preconditioning) {
  const detail::SessionPointer& session = Access::session(context);
  state_ = session->guard([&] {
    detail::agree(session->comm(), [&] { session->device().kernels<T>(); });
    const bool is_supplied =
        preconditioning.matrix != nullptr || preconditioning.apply || preconditioning.apply_on_gpu;
    const detail::MatrixFreeSystem<T> matrix(*session, a, options, is_supplied);
    return SolverState<T>::make(session, matrix, matrix.options(), structure, preconditioning);
  });
}

template <class T>
Solver<T>::Solver(Solver&&) noexcept = default;
template <class T>
Solver<T>& Solver<T>::operator=(Solver&&) noexcept = default;
template <class T>
Solver<T>::~Solver() = default;

template <class T>
const SolverSetup& Solver<T>::setup() const {
  return state_->system.setup();
}

template <class T>
void Solver<T>::update(const SparseMatrix<T>& a, Reuse reuse) {
  state_->session->guard([&] {
    const ProfileRange range(*state_->session, "foxgrid set-up");
    state_->system.update(state_->values_of(a), reuse);
  });
}

template <class T>
void Solver<T>::update_preconditioner(const SparseMatrix<T>& p, Reuse reuse) {
  state_->session->guard([&] {
    const ProfileRange range(*state_->session, "foxgrid set-up");
    state_->system.update_preconditioner(state_->values_of(p), reuse);
  });
}

template <class T>
void Solver<T>::set_tolerances(double rtol, std::optional<double> atol,
                               std::optional<std::int64_t> max_iterations) {
  state_->session->guard([&] { state_->system.set_tolerances(rtol, atol, max_iterations); });
}

template <class T>
void Solver<T>::set_support_values(std::span<const double> values) {
  state_->session->guard([&] { state_->system.set_support_values(values); });
}

template <class T>
SolveResult Solver<T>::solve(std::span<const T> b, std::span<T> x, std::int64_t columns,
                             const Monitor& monitor, const CheckpointOptions& checkpoints) {
  return state_->session->guard(
      [&] { return state_->solve({b}, {x}, columns, monitor, checkpoints); });
}

template <class T>
SolveResult Solver<T>::solve(GpuSpan<const T> b, GpuSpan<T> x, std::int64_t columns,
                             const Monitor& monitor, const CheckpointOptions& checkpoints) {
  return state_->session->guard([&] {
    const auto loads = state_->on_gpu(b);
    return state_->solve(loads, state_->on_gpu(x), columns, monitor, checkpoints);
  });
}

template <class T>
void Solver<T>::precondition(std::span<const T> r, std::span<T> z, std::int64_t columns) {
  state_->session->guard([&] { state_->solver.precondition({r}, {z}, columns); });
}

template <class T>
void Solver<T>::precondition(GpuSpan<const T> r, GpuSpan<T> z, std::int64_t columns) {
  state_->session->guard([&] {
    const auto residuals = state_->on_gpu(r);
    state_->solver.precondition(residuals, state_->on_gpu(z), columns);
  });
}

template <class T>
std::vector<double> Solver<T>::reactions(std::span<const T> b, std::span<const T> x,
                                         std::int64_t columns) {
  return state_->session->guard([&] { return state_->solver.reactions(b, x, columns); });
}

template <class T>
void Solver<T>::multiply(std::span<const T> x, std::span<T> y, std::int64_t columns) {
  state_->session->guard([&] { state_->solver.multiply(x, y, columns); });
}

template class Solver<float>;
template class Solver<double>;

}  // namespace foxgrid
