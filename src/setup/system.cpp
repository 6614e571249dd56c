#include "setup/system.hpp"

#include <limits>
#include <utility>

#include "precond/direct/dense_cholesky.hpp"
#include "precond/jacobi.hpp"
#include "setup/options.hpp"
#include "setup/reordering.hpp"
#include "setup/supplied_preconditioners.hpp"

namespace foxgrid::detail {
namespace {

GhostCounts count_ghosts(const Communicator& comm, const RowPattern& a) {
  const std::int64_t own = std::ssize(a.numbering.ghosts());
  return {comm.reduced(own, MPI_MIN), static_cast<double>(comm.reduced(own, MPI_SUM)) / comm.size(),
          comm.reduced(own, MPI_MAX)};
}

}  // namespace

template <class T>
System<T>::System(Runtime& runtime, const SystemMatrix<T>& given, const SolverOptions& options,
                  const Structure& structure, const PreconditionerSource<T>& source)
    : runtime_(runtime),
      pattern_hash_(given.pattern_hash()),
      kind_(given.kind()),
      order_(runtime.comm(), given.rows()),
      layouts_(runtime, order_, given.owned_rows()) {
  const Communicator& comm = runtime.comm();
  const bool has_supports = comm.any(!structure.supports.empty());
  setup_.rows = given.rows().total();
  setup_.options = requested_ = completed_options<T>(
      runtime, options, setup_.rows, given.kind() == MatrixKind::dense && !has_supports);
  is_supplied_ = check_source(runtime, requested_, source.matrix != nullptr,
                              source.function.is_given(), source.function.runs_on(runtime));
  Nodes nodes = given_nodes(runtime, given, options.block_size, structure);
  if (options.method == Method::cholesky && !given.is_sparse() && !has_supports)
    DenseCholesky<T>::require_room(runtime, given);

  // The checks come before any new order, so that their messages name the user's rows.
  SupportedMatrix<T> parts;
  std::optional<SparseSystem<T>> changed;
  const SystemMatrix<T>* matrix = &given;
  if (has_supports) {
    supports_ = std::make_unique<Supports<T>>(runtime, structure.supports, given.sparse_rows());
    supports_->take_out(given.sparse_rows(), parts);
    matrix = &changed.emplace(runtime, parts.free);
  }
  Examined examined = examine(*matrix, parts.removed_nonzeros);

  const bool uses_nodes =
      matrix->is_sparse() || (!is_supplied_ && works_on_nodes(options.preconditioner));
  may_be_definite_ = examined.properties.may_be_definite();
  if (nodes.block == 0 && uses_nodes)
    complete_nodes(runtime, matrix->sparse_rows(), may_be_definite_ && may_coarsen(), nodes);
  setup_.options.block_size = block_ = nodes.block = std::max(nodes.block, 1);
  prepare_choices(*matrix, examined, nodes);
  std::optional<NewOrder> new_order;
  if (given.is_sparse()) {
    SolverOptions first = options;
    first.method = setup_.options.method;
    const OrderChoice choice(runtime, matrix->sparse_rows(), first, block_);
    if (!expects_factor(matrix->sparse_rows(), nodes, choice.is_scattered()))
      new_order = choice.order();
    if (choice.is_scattered()) nodes_of_version_1_ = std::move(nodes.even);
  } else if (matrix->is_sparse()) {
    expects_factor(matrix->sparse_rows(), nodes, false);
  }
  nodes.unknowns = {};
  if (new_order) {
    if (history_.factor) history_.factor->forget_pattern();
    parts.free = permuted(runtime, matrix->sparse_rows(), *new_order);
    matrix = &changed.emplace(runtime, parts.free);
    order_ = {comm, given.rows(), std::move(new_order->targets), matrix->rows()};
  }
  move_to_solver_order(examined);
  pad(examined.scaling);
  setup_.options.reordering = order_.is_natural() ? Reordering::none : Reordering::graph;
  setup_.modes = static_cast<int>(nodes.modes.size());
  for (std::vector<double>& mode : nodes.modes) modes_.push_back(order_.to_solver(std::move(mode)));
  if (supports_) supports_->adopt(supports_->make_terms(std::move(parts.removed), order_));

  if (is_supplied_) adopt_source(given, structure, source);
  install(*matrix, examined, Reuse::rebuild);
  latest_ = std::move(examined);
  if (may_change_over() || nodes_of_version_1_) {
    agree(comm, [&] {
      first_values_ = changed ? std::move(parts.free) : RowMatrix<T>(given.sparse_rows());
    });
  }
  if (may_change_over()) return;
  if (!changed && may_factor_dense(latest_->properties) && !setup_.factor) {
    dense_values_ = given.dense_copy();
  } else {
    latest_.reset();
  }
}

template <class T>
bool System<T>::may_coarsen() const {
  const PreconditionerKind kind = requested_.preconditioner;
  return !is_supplied_ && method_traits(requested_.method).takes_preconditioner &&
         (kind == PreconditionerKind::amg ||
          (kind == PreconditionerKind::automatic && setup_.rows >= least_rows_for_effort));
}

// A fixed count of iterations is for timing them, so it never gets a factorization.
template <class T>
bool System<T>::may_choose_factor() const {
  return requested_.preconditioner == PreconditionerKind::automatic && !is_supplied_ &&
         !requested_.iterations && requested_.kernel != Kernel::vendor;
}

template <class T>
bool System<T>::may_factor_dense(const MatrixProperties<T>& found) const {
  return kind_ == MatrixKind::dense && history_.may_change_method && may_choose_factor() &&
         FactorChoice::is_conceivable(static_cast<double>(found.nonzeros));
}

// A dense matrix is factored only if it is of no use to CG.
template <class T>
void System<T>::prepare_choices(const SystemMatrix<T>& matrix, const Examined& examined,
                                const Nodes& nodes) {
  history_.may_change_method = requested_.method == Method::automatic;
  if (matrix.is_sparse() ? may_choose_factor()
                         : may_factor_dense(examined.properties) && !may_be_definite_) {
    history_.factor.emplace(runtime_, matrix.sparse_rows(), block_, nodes.usual_run);
  }
  choose_method(matrix, examined, setup_);
}

template <class T>
bool System<T>::expects_factor(const RowMatrix<T>& a, const Nodes& nodes, bool is_scattered) {
  if (!history_.factor || !may_be_definite_ || setup_.rows < least_rows_for_effort ||
      requested_.reordering == Reordering::graph)
    return false;
  std::optional<double> stiffness_ratio;
  if (nodes.unknowns.are_of_solid())
    stiffness_ratio = stretch_over_shear(runtime_, a, nodes.unknowns);
  return history_.factor->may_beat_multigrid(a, is_scattered, stiffness_ratio);
}

template <class T>
void System<T>::settle_order_of_version_1(bool is_needed) {
  if (nodes_of_version_1_ && first_values_ && is_needed) {
    const RowMatrix<T> given =
        permuted(runtime_, *first_values_, order_.user_rows(), order_.given());
    order_of_version_1_ = detail::order_of_version_1(runtime_, given, *nodes_of_version_1_);
  }
  if (nodes_of_version_1_ && !latest_) first_values_.reset();
  nodes_of_version_1_.reset();
}

// Only a definite preconditioner will do for CG, and nothing is known of a caller's function.
template <class T>
void System<T>::choose_method(const SystemMatrix<T>& matrix, const Examined& examined,
                              SolverSetup& setup) {
  if (requested_.method != Method::automatic) return;
  MethodChoice choice =
      detail::choose_method(matrix, kind_, examined, requested_.preconditioner, history_.lessons,
                            history_.factor ? &*history_.factor : nullptr);
  if (is_supplied_ && !(choice.method == Method::cg && other_ && other_->may_be_definite_))
    choice = {Method::gmres, "it takes any matrix and any preconditioner"};
  setup.options.method = choice.method;
  setup.method_reason = std::move(choice.reason);
}

template <class T>
auto System<T>::examine(const SystemMatrix<T>& matrix, std::int64_t removed_nonzeros) const
    -> Examined {
  Examined examined = examine_matrix(runtime_, matrix, requested_, !is_supplied_);
  MatrixProperties<T>& found = examined.properties;
  found.nonzeros = matrix.kind() == MatrixKind::matrix_free ? 0 : found.nonzeros + removed_nonzeros;
  return examined;
}

// Only the user's order gives a message the right rows, so anything amiss is looked at again there.
template <class T>
auto System<T>::examine_new_values(const RowMatrix<T>& a) const -> Examined {
  const std::int64_t removed_nonzeros = new_values_->parts().removed_nonzeros;
  try {
    Examined examined = examine(new_values_->in_solver_order(), removed_nonzeros);
    if (!examined.properties.negative_row || !method_traits(requested_.method).needs_definiteness)
      return examined;
  } catch (const AgreedFailure&) {
  }
  Examined examined = examine(new_values_->in_user_order(a), removed_nonzeros);
  move_to_solver_order(examined);
  return examined;
}

template <class T>
void System<T>::move_to_solver_order(Examined& examined) const {
  const auto move = [&](std::vector<T>& list) { list = order_.to_solver(std::move(list)); };
  move(examined.properties.statistics.largest_other);
  move(examined.scaling.inverse_diagonal);
  if (examined.scaling.penalty_rows > 0) move(examined.scaling.weights);
}

template <class T>
void System<T>::pad(Scaling<T>& scaling) const {
  const Leaves leaves = leaves_of(order_.rows(), runtime_.comm().rank());
  agree(runtime_.comm(), [&] {
    scaling.inverse_diagonal.resize(leaves.padded_rows);
    if (scaling.penalty_rows > 0) scaling.weights.resize(leaves.padded_rows);
  });
}

template <class T>
void System<T>::adopt_source(const SystemMatrix<T>& given, const Structure& structure,
                             const PreconditionerSource<T>& source) {
  if (source.matrix == nullptr) {
    m_ = std::make_unique<CallersPreconditioner<T>>(runtime_, source.function, layouts_,
                                                    supports_.get());
    setup_.reason = "the caller supplies it";
    return;
  }
  if (source.matrix->rows().total() != setup_.rows) {
    throw refusal("size mismatch: the matrix has {} rows, but the preconditioner's has {}",
                  setup_.rows, source.matrix->rows().total());
  }
  // An operator has no numbers for its rows, so they are those that the other matrix lists.
  const auto listed =
      given.kind() == MatrixKind::matrix_free ? source.matrix->owned_rows() : nullptr;
  if (listed && listed->positions() != given.rows())
    throw refusal(
        "size mismatch: each rank's operator must have as many rows as it listed of the "
        "preconditioner's matrix");
  SolverOptions theirs = requested_;
  theirs.kernel = Kernel::automatic;
  if (theirs.method == Method::automatic) theirs.method = Method::gmres;
  other_ = std::make_unique<System>(runtime_, *source.matrix, theirs, structure);
  other_->settle_order_of_version_1(false);
  m_ = std::make_unique<OtherSystemsPreconditioner<T>>(
      *other_, listed ? listed->numbers() : order_.user_rows());
}

template <class T>
void System<T>::update(const GivenMatrix<T>& a, Reuse reuse) {
  check_reuse(runtime_.comm(), reuse);
  if (a.rows().partition != order_.given() || a.pattern_hash() != pattern_hash_) {
    throw refusal(
        "new values need the sparse pattern that the solver was set up with; make a new solver");
  }
  if (!layouts_.follow(a.owned_rows().get()))
    throw refusal(
        "new values need the list of rows that the solver was set up with; make a new solver");
  if (!new_values_)
    new_values_ = std::make_unique<NewValues<T>>(runtime_, a.rows(), supports_.get(), order_);
  latest_.reset();
  first_values_.reset();
  history_.spurned_multigrid.reset();
  has_put_off_renewal_ = false;
  new_values_->take(a.rows());
  const SparseSystem<T> matrix = new_values_->in_solver_order();
  Examined examined = examine_new_values(a.rows());
  pad(examined.scaling);
  typename Supports<T>::Terms terms;
  if (supports_) terms = supports_->make_terms(new_values_->parts().removed, order_);

  // What suited another kind of matrix may not work at all.
  const bool is_of_another_kind = !method_traits(requested_.method).needs_definiteness &&
                                  (examined.properties.may_be_definite() != may_be_definite_ ||
                                   examined.properties.symmetric != setup_.symmetric ||
                                   examined.scaling.negates != is_negated_);
  if (is_of_another_kind) history_.lessons = {};
  const Reuse what = is_of_another_kind && !is_supplied_ ? Reuse::rebuild : decide(reuse, examined);
  install(matrix, examined, what);
  if (supports_) supports_->adopt(std::move(terms));
  const bool could_improve =
      what == Reuse::keep || (what == Reuse::refresh && policy_.gains_from_rebuild());
  has_put_off_renewal_ = reuse == Reuse::automatic && could_improve && !is_supplied_;
  // The caller who says what becomes of the preconditioner gets no other.
  if (!is_supplied_ && (reuse == Reuse::automatic || reuse == Reuse::rebuild))
    latest_ = std::move(examined);
}

template <class T>
void System<T>::update_preconditioner(const GivenMatrix<T>& p, Reuse reuse) {
  if (!other_) throw refusal("the preconditioner has no matrix of its own, so it follows update()");
  other_->update(p, reuse);
  m_->describe(setup_);
}

template <class T>
Reuse System<T>::decide(Reuse wanted, const Examined& examined) const {
  if (is_supplied_) return Reuse::keep;
  // A splitting or a factor is the method itself, and an old one might diverge.
  const MethodTraits& method = method_traits(setup_.options.method);
  if (!method.takes_preconditioner) return wanted == Reuse::rebuild ? wanted : Reuse::refresh;
  if (examined.properties.negative_row && method.needs_definiteness)
    return Reuse::keep;  // it will not start
  if (is_placeholder_ || breakdown_.is_fatal()) return Reuse::rebuild;
  if (wanted != Reuse::automatic) return wanted;
  if (m_->updates_in_place()) return std::max(Reuse::refresh, policy_.advice());
  // As when a contact closes. No old preconditioner is near such a matrix.
  return examined.scaling.penalty_rows != setup_.penalty_rows ? Reuse::rebuild : policy_.advice();
}

// Null unless all that changes can be written in place. A kept preconditioner must stay as it is,
// or it might cease to be positive definite, so an operator that it shares is left to it.
template <class T>
SparseOperator<T>* System<T>::operator_to_overwrite(const Examined& examined, Reuse what) const {
  if (what == Reuse::rebuild || (what == Reuse::refresh && m_->update_reads_operator()))
    return nullptr;
  if (vendor_ || a_.use_count() > 1 ||
      (examined.scaling.penalty_rows > 0) != (setup_.penalty_rows > 0))
    return nullptr;
  auto* sparse = dynamic_cast<SparseOperator<T>*>(a_.get());
  return sparse != nullptr && sparse->takes_values(examined.properties.exactly_symmetric) ? sparse
                                                                                          : nullptr;
}

// What can fail is made aside, before anything is replaced.
template <class T>
void System<T>::install(const SystemMatrix<T>& given, const Examined& examined, Reuse what) {
  const Communicator& comm = runtime_.comm();
  RowMatrix<T> rest;
  std::optional<SparseSystem<T>> without_columns;
  std::unique_ptr<Operator<T>> with_columns;
  Buffer<T> identity_diagonal;
  if (examined.drops_identity_columns) {
    std::vector<T> diagonal;
    rest = without_identity_columns(runtime_, given.sparse_rows(), diagonal);
    without_columns.emplace(runtime_, rest);
    with_columns =
        make_sparse_operator<T>(runtime_, given.sparse_rows(), examined.scaling.factor());
    for (T& value : diagonal) value *= examined.scaling.factor();
    agree(comm,
          [&] { identity_diagonal = uploaded(runtime_.device(), diagonal, runtime_.compute()); });
  }
  const SystemMatrix<T>& matrix = without_columns ? *without_columns : given;
  const RowSizes<T> sizes =
      measure_rows(comm, examined.scaling, examined.properties.statistics.largest_other);
  if (!a_)
    agree(comm,
          [&] { equilibration_ = Buffer<T>(runtime_.device(), std::ssize(sizes.equilibration)); });

  const Method method = setup_.options.method;
  for (bool is_done = false; !is_done;) {
    SolverSetup setup = setup_;
    if (what == Reuse::rebuild || is_supplied_) choose_method(matrix, examined, setup);
    setup.identity_rows = without_columns ? examined.properties.identity_rows : 0;
    try {
      install_as(matrix, examined, what, setup);
      is_done = true;
    } catch (const AgreedFailure& failure) {
      const bool has_chosen_factor =
          history_.factor && !history_.factor->lacked_memory() &&
          (setup.options.method == Method::direct || history_.lessons.needs_factor);
      const bool may_iterate =
          history_.may_change_method && has_chosen_factor && what == Reuse::rebuild;
      if (failure.blame() != Blame::machine || !may_iterate) throw;
      history_.factor->note_lack_of_memory();
    }
  }

  if (with_columns || with_identity_columns_ || sizes.are_uneven != is_unevenly_scaled_ ||
      method != setup_.options.method)
    ++generation_;
  with_identity_columns_ = std::move(with_columns);
  identity_diagonal_ = std::move(identity_diagonal);
  is_unevenly_scaled_ = sizes.are_uneven;
  least_diagonal_ = sizes.least_diagonal;
  if (sizes.are_uneven)
    upload(runtime_.device(), sizes.equilibration, equilibration_.span(), runtime_.compute());
}

template <class T>
void System<T>::install_as(const SystemMatrix<T>& matrix, const Examined& examined, Reuse what,
                           SolverSetup setup) {
  const Communicator& comm = runtime_.comm();
  const MatrixProperties<T>& found = examined.properties;
  const Scaling<T>& scaling = examined.scaling;
  const MethodTraits& method = method_traits(requested_.method);
  const bool cannot_start =
      found.negative_row && method.needs_definiteness && method.takes_preconditioner;
  SparseOperator<T>* const in_place = operator_to_overwrite(examined, what);
  std::shared_ptr<Operator<T>> a = a_;
  std::unique_ptr<VendorOperator<T>> vendor;
  Buffer<T> weights;
  const auto put_on_device = [&] {
    if (requested_.kernel == Kernel::vendor) vendor = matrix.make_vendor_operator(scaling.factor());
    a = matrix.make_operator(scaling.factor(), {found.exactly_symmetric, new_values_ != nullptr},
                             requested_.kernel);
    setup.matrix_bytes = comm.reduced(vendor ? vendor->bytes() : a->bytes(), MPI_SUM);
    agree(comm,
          [&] { weights = Buffer<T>(runtime_.device(), std::ssize(examined.scaling.weights)); });
  };
  // A first factorization goes ahead, so that the operator can have the memory of its fronts.
  const bool factors_first =
      !a_ && !is_supplied_ && asks_for_factor(setup.options) && !cannot_start;
  if (in_place == nullptr && !factors_first) put_on_device();

  const bool builds = what == Reuse::rebuild && !is_supplied_;
  const bool renews = what != Reuse::keep || m_->updates_in_place();
  const ScaledMatrix<T> scaled{runtime_,
                               matrix,
                               scaling.factor(),
                               a,
                               found.symmetric,
                               found.exactly_symmetric,
                               found.has_positive_diagonal,
                               scaling.inverse_diagonal,
                               found.statistics.largest_other,
                               scaling.weights,
                               block_,
                               modes_};
  if (builds) {
    forget_choices(setup, requested_);
    if (setup.options.method == Method::direct)
      setup.options.preconditioner = PreconditionerKind::none;
    std::unique_ptr<MatrixPreconditioner<T>> m =
        make_preconditioner(scaled, found, kind_ != MatrixKind::sparse, history_, setup);
    if (factors_first) put_on_device();
    jacobi_ = m->as_diagonal() ? nullptr : make_jacobi(scaled);
    m_ = std::move(m);
    is_placeholder_ = cannot_start;
    policy_ = {setup, requested_.preconditioner == PreconditionerKind::automatic};
  } else {
    if (renews) m_->update(scaled);
    if (jacobi_) jacobi_->update(scaled);
    if (is_supplied_ && !jacobi_) jacobi_ = make_jacobi(scaled);
    if (what == Reuse::refresh) policy_.record_refresh();
  }
  if (renews) {
    preconditioner_exponent_ = scaling.exponent;
    is_preconditioner_negated_ = scaling.negates;
  }

  if (in_place != nullptr) {
    in_place->set_values(matrix.sparse_rows().values, scaling.factor());
    if (renews && !m_->updates_in_place()) ++generation_;
  } else {
    a_ = std::move(a);
    vendor_ = std::move(vendor);
    weights_ = std::move(weights);
    ++generation_;
  }
  upload(runtime_.device(), scaling.weights, weights_.span(), runtime_.compute());
  exponent_ = scaling.exponent;
  is_negated_ = scaling.negates;
  may_be_definite_ = found.may_be_definite();
  is_triangular_ = found.is_triangular;
  negative_row_ = cannot_start ? found.negative_row : std::nullopt;
  checksum_ = found.checksum;
  setup.nonzeros = found.nonzeros;
  if (kind_ == MatrixKind::sparse && !setup.ghosts)
    setup.ghosts = count_ghosts(comm, matrix.sparse_rows());
  setup.symmetric = found.symmetric;
  setup.penalty_rows = scaling.penalty_rows;
  setup.reuse = what;
  m_->describe(setup);
  if (setup.factor && setup.factor->negative_pivots && scaling.negates && !is_supplied_)
    *setup.factor->negative_pivots =
        setup.rows - setup.factor->null_pivots - *setup.factor->negative_pivots;
  if (setup.factor && setup.identity_rows > 0) setup.factor->negative_pivots.reset();
  breakdown_ = by_user_rows(m_->breakdown());
  if (breakdown_.null_pivot) setup.factor->null_unknown = breakdown_.null_pivot;
  setup_ = std::move(setup);
}

template <class T>
std::optional<std::int64_t> System<T>::patience() const {
  const System& owner = other_ ? *other_ : *this;
  if (!owner.has_put_off_renewal_ || !method_traits(setup_.options.method).takes_preconditioner)
    return std::nullopt;
  return owner.policy_.patience(*setup_.options.rtol);
}

template <class T>
void System<T>::renew_preconditioner(Reuse how) {
  System& owner = other_ ? *other_ : *this;
  if (!owner.has_put_off_renewal_ || how <= owner.setup_.reuse) return;
  owner.install(owner.latest_matrix(), *owner.latest_, how);
  owner.has_put_off_renewal_ = how != Reuse::rebuild && owner.policy_.gains_from_rebuild();
  if (other_) m_->describe(setup_);
}

template <class T>
SparseSystem<T> System<T>::latest_matrix() const {
  return first_values_ ? SparseSystem<T>(runtime_, *first_values_) : new_values_->in_solver_order();
}

template <class T>
bool System<T>::may_change_over() const {
  return latest_ && !negative_row_ && ladder_.has_stronger_preconditioner();
}

template <class T>
bool System<T>::should_change_over(double iterations) {
  return may_change_over() && ladder_.stronger_one_beats(latest_matrix().sparse_rows(), iterations);
}

template <class T>
void System<T>::change_over() {
  ladder_.learn_from_slowness(latest_matrix().sparse_rows());
  reinstall();
}

template <class T>
void System<T>::reinstall() {
  install(latest_matrix(), *latest_, Reuse::rebuild);
  has_put_off_renewal_ = false;
  if (may_change_over()) return;
  latest_.reset();
  first_values_.reset();
}

template <class T>
bool System<T>::change_after(const ColumnResult& failure) {
  constexpr double endless = std::numeric_limits<double>::infinity();
  const bool is_indefinite = failure.status == Status::not_positive_definite;
  if (failure.gave_up ||
      (!is_indefinite && !history_.may_change_method && should_change_over(endless))) {
    change_over();
    return true;
  }
  if (!ladder_.may_change_method_after(failure.status)) return false;

  if (const std::unique_ptr<SystemMatrix<T>> dense = std::move(dense_values_)) {
    const RowMatrix<T>& rows = dense->sparse_rows();
    agree(runtime_.comm(), [&] { first_values_ = rows; });
    history_.factor.emplace(runtime_, rows, block_);
  }
  if (!ladder_.learn_from_failure(failure.status, latest_ && !negative_row_)) return false;
  if (latest_ && history_.factor) {
    history_.is_well_conditioned = false;
    reinstall();
    return true;
  }
  // Without the matrix, the preconditioner has to stay.
  const Lessons& lessons = history_.lessons;
  setup_.options.method = !lessons.needs_gmres && !is_supplied_ ? Method::minres : Method::gmres;
  setup_.method_reason = lessons.latest;
  ++generation_;
  return true;
}

template <class T>
void System<T>::catch_up(Method method, PreconditionerKind preconditioner) {
  const auto is_later = [](auto kind, auto present, std::initializer_list<decltype(kind)> order) {
    const auto place = [&](auto of) { return std::find(order.begin(), order.end(), of); };
    return place(kind) != order.end() &&
           (place(present) == order.end() || place(kind) > place(present));
  };
  const SolverOptions& present = setup_.options;
  ColumnResult failure;
  while (history_.may_change_method &&
         is_later(method, present.method, {Method::minres, Method::gmres, Method::direct})) {
    failure.status =
        present.method == Method::cg ? Status::not_positive_definite : Status::diverged;
    if (!change_after(failure)) return;
    setup_.method_reason = history_.lessons.latest = "the checkpoint's solve had come to it";
  }
  while (method == present.method &&
         is_later(preconditioner, present.preconditioner,
                  {PreconditionerKind::amg, PreconditionerKind::direct}) &&
         should_change_over(std::numeric_limits<double>::infinity())) {
    change_over();
  }
}

template <class T>
Breakdown System<T>::by_user_rows(Breakdown found) const {
  const Communicator& comm = runtime_.comm();
  const Range own = order_.rows().of(comm.rank());
  for (std::optional<std::int64_t>* row : {&found.negative_pivot, &found.null_pivot}) {
    if (!*row) continue;
    const std::vector<std::int64_t> user_rows = order_.user_rows();
    *row = comm.reduced(own.contains(**row) ? user_rows[**row - own.first] : 0, MPI_MAX);
  }
  return found;
}

template <class T>
void System<T>::set_tolerances(double rtol, std::optional<double> atol,
                               std::optional<std::int64_t> max_iterations) {
  SolverOptions options = setup_.options;
  options.rtol = rtol;
  options.atol = atol.value_or(options.atol);
  if (max_iterations) options.max_iterations = max_iterations;
  check_tolerances(runtime_.comm(), options);
  setup_.options = options;
}

template <class T>
void System<T>::set_support_values(std::span<const double> values) {
  if (supports_) return supports_->set_values(values, order_);
  if (runtime_.comm().any(!values.empty()))
    throw refusal("the solver has no supports to give values to");
}

template <class T>
LinearSystem<T> System<T>::equations() const {
  return {*a_,
          *m_,
          {weights_.span(), *(jacobi_ ? jacobi_ : m_)->as_diagonal()},
          vendor_.get(),
          is_unevenly_scaled_,
          equilibration_.span(),
          {with_identity_columns_.get(), identity_diagonal_.span()}};
}

template <class T>
Criteria System<T>::criteria(const IterativeMethod<T>& method) const {
  const SolverOptions& options = setup_.options;
  const MethodTraits& traits = method_traits(options.method);
  if (other_ && other_->negative_row_) {
    throw refusal(
        "the preconditioner's matrix is not positive definite: its diagonal is negative in row {}",
        *other_->negative_row_ + 1);
  }
  if (other_ && other_->breakdown_.is_fatal()) {
    throw refusal(
        "the preconditioner's matrix is not positive definite: Cholesky fails at unknown {}",
        *other_->breakdown_.negative_pivot + 1);
  }
  // A motion is free if it costs far less than the weakest link could give. In single precision,
  // nothing tells that from a slender body's.
  const bool may_be_free = std::is_same_v<T, double> && may_be_definite_ &&
                           !history_.lessons.is_indefinite &&
                           (traits.takes_preconditioner ||
                            (setup_.factor && setup_.factor->negative_pivots.value_or(0) == 0));
  return {.rtol = *options.rtol,
          .limit = options.iterations.value_or(options.max_iterations.value_or(0)),
          .runs_to_limit = options.iterations.has_value(),
          .epsilon = std::numeric_limits<T>::epsilon(),
          .iteration = traits.iteration,
          .behaviour = method.behaviour(may_be_definite_),
          .negative_row = negative_row_,
          .breakdown = breakdown_,
          .has_callers_preconditioner = is_supplied_ && !other_,
          .free_energy = may_be_free ? std::min(1e-13, 1e-9 * least_diagonal_) : 0,
          .least_diagonal = least_diagonal_};
}

template class System<float>;
template class System<double>;

}  // namespace foxgrid::detail
