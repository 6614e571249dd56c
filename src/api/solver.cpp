#include "foxgrid/solver.hpp"

#include "api/session.hpp"
#include "dense/dense_system.hpp"
#include "solvers/matrix_free.hpp"
#include "solvers/solve.hpp"
#include "sparse/sparse_system.hpp"

namespace foxgrid {

template <class T>
struct detail::SolverState {
  SolverState(SessionPointer on, const SystemMatrix<T>& matrix, const SolverOptions& options,
              const Structure& structure)
      : session(std::move(on)),
        system(std::make_unique<System<T>>(*session, matrix, options, structure)) {}

  SessionPointer session;
  std::unique_ptr<System<T>> system;
  std::unique_ptr<State<T>> vectors;  // of the last solve
  SolverSetup setup = system->setup;  // a copy, as an update replaces the system
};

using namespace detail;

template <class T>
Solver<T>::Solver(const SparseMatrix<T>& a, const SolverOptions& options,
                  const Structure& structure) {
  const SparseState<T>& given = Access::state(a);
  state_ = given.session->guard([&] {
    const ProfileRange range(*given.session, "foxgrid set-up");
    const SparseSystem<T> matrix(*given.session, given.matrix);
    return std::make_unique<SolverState<T>>(given.session, matrix, options, structure);
  });
}

template <class T>
Solver<T>::Solver(const DenseMatrix<T>& a, const SolverOptions& options,
                  const Structure& structure) {
  const DenseState<T>& given = Access::state(a);
  state_ = given.session->guard([&] {
    const ProfileRange range(*given.session, "foxgrid set-up");
    const DenseSystem<T> matrix(*given.session, given.matrix.read());
    return std::make_unique<SolverState<T>>(given.session, matrix, options, structure);
  });
}

template <class T>
Solver<T>::Solver(const Context& context, const MatrixFree<T>& a, const SolverOptions& options) {
  const SessionPointer& session = Access::session(context);
  state_ = session->guard([&] {
    agree(session->comm(), [&] { session->device().kernels<T>(); });
    const MatrixFreeSystem<T> matrix(*session, a, options);
    return std::make_unique<SolverState<T>>(session, matrix, matrix.options(), Structure{});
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
  return state_->setup;
}

template <class T>
SolveResult Solver<T>::solve(std::span<const T> b, std::span<T> x, std::int64_t columns,
                             const Monitor& monitor, const CheckpointOptions& checkpoints) {
  return state_->session->guard([&] {
    const ProfileRange range(*state_->session, "foxgrid solve");
    return detail::solve(*state_->system, state_->vectors, b, x, columns, monitor, checkpoints);
  });
}

template <class T>
SolveResult Solver<T>::solve(GpuSpan<const T> b, GpuSpan<T> x, std::int64_t columns,
                             const Monitor& monitor, const CheckpointOptions& checkpoints) {
  const Session& session = *state_->session;
  return session.guard([&] {
    const DeviceSpan<T> on_gpu(x.data(), std::ssize(x));
    std::vector<T> loads;
    std::vector<T> solution;
    agree(session.comm(), [&] {
      session.wait_for_callers(b.stream());
      session.wait_for_callers(x.stream());
      loads = downloaded<const T>(session.device(), {b.data(), std::ssize(b)}, session.compute());
      solution = downloaded(session.device(), on_gpu, session.compute());
    });
    SolveResult result = solve(loads, solution, columns, monitor, checkpoints);
    agree(session.comm(), [&] { upload(session.device(), solution, on_gpu, session.compute()); });
    return result;
  });
}

template <class T>
void Solver<T>::multiply(std::span<const T> x, std::span<T> y, std::int64_t columns) {
  state_->session->guard([&] {
    state_->vectors.reset();  // to make room
    detail::multiply(*state_->system, x, y, columns);
  });
}

template <class T>
void Solver<T>::update(const SparseMatrix<T>& a) {
  const SparseState<T>& given = Access::state(a);
  state_->session->guard([&] {
    require_one_context(given.session, state_->session);
    const ProfileRange range(*given.session, "foxgrid set-up");
    state_->vectors.reset();
    state_->system =
        std::make_unique<System<T>>(*state_->system, SparseSystem<T>(*given.session, given.matrix));
    state_->setup = state_->system->setup;
  });
}

template <class T>
std::vector<double> Solver<T>::reactions(std::span<const T> b, std::span<const T> x,
                                         std::int64_t columns) {
  return state_->session->guard([&] { return detail::reactions(*state_->system, b, x, columns); });
}

template class Solver<float>;
template class Solver<double>;

}  // namespace foxgrid
