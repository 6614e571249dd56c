#include "solvers/system.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <utility>

#include "kernels/vector_kernels.hpp"
#include "solvers/preconditioning.hpp"
#include "sparse/sparse_system.hpp"

namespace foxgrid::detail {
namespace {

// Collective. The median binary exponent of the diagonal. Rows that may be penalties count only
// if there are no others, since in a small mesh most nodes can be on the boundary.
template <class T>
int typical_exponent(const Communicator& comm, const Survey<T>& survey) {
  constexpr int lowest = std::numeric_limits<T>::min_exponent - std::numeric_limits<T>::digits;
  constexpr int range = std::numeric_limits<T>::max_exponent - lowest;
  for (const bool all_rows : {false, true}) {
    std::vector<std::int64_t> counts(range);
    for (std::size_t row = 0; row < survey.diagonal.size(); ++row) {
      if (all_rows || !dwarfs_its_row(survey, row)) {
        ++counts[std::ilogb(survey.diagonal[row]) - lowest];
      }
    }
    comm.reduce(std::span(counts), MPI_SUM);
    std::partial_sum(counts.begin(), counts.end(), counts.begin());
    if (counts.back() == 0) continue;
    const auto median = std::lower_bound(counts.begin(), counts.end(), (counts.back() + 1) / 2);
    return lowest + static_cast<int>(median - counts.begin());
  }
  return 0;
}

// Collective. As near to -typical as keeps the factor normal and the largest entry finite.
template <class T>
int scaling_exponent(const Communicator& comm, const Survey<T>& survey, int typical) {
  constexpr int limit = std::numeric_limits<T>::max_exponent - 2;
  T largest = std::numeric_limits<T>::min();
  for (const T value : survey.diagonal) largest = std::max(largest, std::abs(value));
  for (const T value : survey.largest_other) largest = std::max(largest, value);
  const int headroom = limit - 4 - std::ilogb(comm.reduced(largest, MPI_MAX));
  return std::clamp(std::min(-typical, headroom), -limit, limit);
}

// Collective. Empty if no rank has a penalty row.
template <class T>
std::vector<T> penalty_weights(const Communicator& comm, const Survey<T>& survey, int typical,
                               std::int64_t& penalty_rows) {
  std::vector<T> weights;
  agree(comm, [&] { weights.assign(survey.diagonal.size(), 1); });
  std::int64_t count = 0;
  for (std::size_t row = 0; row < weights.size(); ++row) {
    if (!dwarfs_its_row(survey, row)) continue;
    const int excess = std::ilogb(survey.diagonal[row]) - typical;
    if (excess < penalty_bits) continue;
    weights[row] = std::ldexp(T{1}, -excess);
    ++count;
  }
  penalty_rows = comm.reduced(count, MPI_SUM);
  return penalty_rows > 0 ? weights : std::vector<T>{};
}

// Collective. The same for any split.
template <class T>
std::uint64_t hash_of_pattern(const Communicator& comm, const RowMatrix<T>& a) {
  std::uint64_t hash = 0;
  for (std::int32_t row = 0; row < a.local_rows(); ++row) {
    std::uint64_t of_row = a.numbering.global(row);
    for (auto e = a.starts[row]; e < a.starts[row + 1]; ++e)
      of_row = of_row * 0x9e3779b97f4a7c15U + a.numbering.global(a.columns[e]);
    hash += scramble(of_row);
  }
  return comm.reduced(hash, MPI_SUM);
}

}  // namespace

template <class T>
System<T>::System(Runtime& on, const SystemMatrix<T>& matrix, const SolverOptions& options,
                  const Structure& structure)
    : runtime(on), given_rows(matrix.rows()), plan(std::make_shared<Plan>()) {
  const Communicator& comm = runtime.comm();
  plan->has_supports = comm.any(!structure.supports.empty());
  setup.options = completed_options<T>(runtime, options, given_rows.total(),
                                       matrix.kind() == MatrixKind::dense && !plan->has_supports);
  agree(comm, [&] { plan->supports.assign(structure.supports.begin(), structure.supports.end()); });
  plan->natural_order = !matrix.is_sparse();
  if (matrix.is_sparse()) plan->pattern = hash_of_pattern(comm, matrix.sparse_rows());
  set_up(matrix, given_nodes(comm, given_rows, options.block_size, structure));
  plan->is_made = true;
}

template <class T>
System<T>::System(const System& earlier, const SystemMatrix<T>& matrix)
    : runtime(earlier.runtime),
      setup(earlier.setup),
      given_rows(matrix.rows()),
      plan(earlier.plan) {
  if (given_rows != earlier.given_rows ||
      plan->pattern != hash_of_pattern(runtime.comm(), matrix.sparse_rows())) {
    throw refusal(
        "new values need the sparse pattern that the solver was set up with; make a new solver");
  }
  set_up(matrix, {setup.options.block_size});
}

template <class T>
void System<T>::set_up(const SystemMatrix<T>& given, Nodes nodes) {
  const Communicator& comm = runtime.comm();
  SolverOptions& options = setup.options;
  setup.rows = given_rows.total();
  if (options.method == Method::cholesky) RootFactor<T>::require_room(runtime, given);

  // The checks come before any new order, so that their messages name the user's rows.
  std::optional<RowMatrix<T>> changed;
  std::optional<SparseSystem<T>> of_changed;
  const SystemMatrix<T>* matrix = &given;
  if (plan->has_supports) {
    const RowMatrix<T>& whole = given.sparse_rows();
    agree(comm, [&] { changed = whole; });
    supports = std::make_unique<Supports<T>>(runtime, plan->supports, *changed);
    matrix = &of_changed.emplace(runtime, *changed);
  }
  Findings<T> found = examine(comm, *matrix, options.method);
  negative_row = found.negative_row;
  setup.nonzeros = found.nonzeros + (supports ? supports->removed_nonzeros() : 0);
  if (given.kind() == MatrixKind::matrix_free) setup.nonzeros = 0;
  setup.symmetric = found.symmetric;
  std::vector<T> diagonal = scale(found.survey);
  const bool uses_nodes = matrix->is_sparse() || options.preconditioner == Preconditioner::amg ||
                          options.preconditioner == Preconditioner::block_jacobi;
  if (nodes.block == 0) nodes.block = uses_nodes ? detect_block(runtime, matrix->sparse_rows()) : 1;
  if (!plan->is_made) setup.modes = static_cast<int>(nodes.modes.size());
  options.block_size = nodes.block;

  if (!plan->is_made && !plan->natural_order) {
    plan->permutation =
        choose_order(runtime, matrix->sparse_rows(), options, nodes, found.exactly_symmetric);
  }
  options.reordering = plan->permutation ? Reordering::graph : Reordering::none;
  if (plan->permutation) {
    changed = plan->permutation->of_matrix(runtime, matrix->sparse_rows());
    matrix = &of_changed.emplace(runtime, *changed);
    const auto reorder = [&](auto& values) {
      values = plan->permutation->forward(std::span(std::as_const(values)));
    };
    reorder(found.survey.diagonal);
    reorder(found.survey.largest_other);
    reorder(diagonal);
    if (setup.penalty_rows > 0) reorder(host_weights);
    for (std::vector<double>& mode : nodes.modes) reorder(mode);
  }
  rows = matrix->rows();
  leaves = leaves_of(rows, comm.rank());

  const T factor = std::ldexp(T{1}, exponent);
  if (options.method == Method::cholesky)
    cholesky = std::make_unique<RootFactor<T>>(runtime, *matrix, factor);
  if (options.kernel == Kernel::vendor) vendor = matrix->make_vendor_operator(factor);
  a = matrix->make_operator(factor, {.first = {}, .exact = found.exactly_symmetric},
                            options.kernel);
  setup.matrix_bytes = comm.reduced(vendor ? vendor->bytes() : a->bytes(), MPI_SUM);
  agree(comm, [&] { diagonal.resize(leaves.padded_rows); });
  precondition(*this, *matrix, found, nodes, diagonal);

  agree(comm, [&] {
    const auto to_device = [&](std::vector<T> values) {
      if (!values.empty()) values.resize(leaves.padded_rows);
      return uploaded(runtime.device(), values, runtime.compute());
    };
    weights = to_device(host_weights);
    if (is_cg(options.method) && options.preconditioner == Preconditioner::none) {
      // Left alone, hard penalties would put the condition number past what the precision resolves.
      diagonal = host_weights;
      std::replace_if(
          diagonal.begin(), diagonal.end(), [](T w) { return w > hard_penalty_weight; }, 1);
    } else if (options.method == Method::jacobi) {
      for (T& value : diagonal) value *= static_cast<T>(*options.omega);
    }
    preconditioner = to_device(std::move(diagonal));
  });
}

template <class T>
std::vector<T> System<T>::scale(const Survey<T>& survey) {
  const Communicator& comm = runtime.comm();
  const int typical = typical_exponent(comm, survey);
  exponent = scaling_exponent(comm, survey, typical);
  host_weights = penalty_weights(comm, survey, typical, setup.penalty_rows);
  if (const auto row =
          first_row_where(comm, given_rows, host_weights, [](T w) { return !std::isnormal(w); })) {
    throw refusal("the diagonal in row {} is too large beside the others for {}", *row + 1,
                  precision_name<T>);
  }
  const T factor = std::ldexp(T{1}, exponent);
  std::vector<T> inverses;
  agree(comm, [&] { inverses = survey.diagonal; });
  for (T& value : inverses) value = 1 / (factor * value);
  const bool divides =
      !is_cg(setup.options.method) || setup.options.preconditioner != Preconditioner::none;
  const auto row = first_row_where(comm, given_rows, inverses,
                                   [&](T value) { return divides && !std::isfinite(value); });
  if (row)
    throw refusal("the diagonal in row {} is too small beside the others for {}", *row + 1,
                  precision_name<T>);
  return inverses;
}

template struct System<float>;
template struct System<double>;

}  // namespace foxgrid::detail
