#include "solvers/system.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

#include "kernels/vector_kernels.hpp"
#include "solvers/entry_checks.hpp"
#include "solvers/options.hpp"

namespace foxgrid::detail {
namespace {

// A penalty is at least 2^this times the rest of its row, and the typical diagonal entry. Even a
// mild one would let an error of that many times the tolerance pass.
constexpr int penalty_bits = 8;

template <class T>
bool dwarfs_its_row(const Survey<T>& survey, std::size_t row) {
  return std::abs(survey.diagonal[row]) / (1 << penalty_bits) >= survey.largest_other[row];
}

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

template <class T>
std::optional<Asymmetry> first_asymmetry(const Communicator& comm, const SymmetryCheck& own) {
  AsymmetrySearch<T> search;
  for (const auto& pair : comm.allgather(own.first)) {
    if (pair) search.keep(*pair);
  }
  return search.result().first;
}

template <class T>
[[noreturn]] void refuse_asymmetry(const Asymmetry& pair, bool one_triangle, Method method) {
  throw refusal(
      "the matrix is not symmetric, as {5} needs: A({0},{1}) = {2}, but A({1},{0}) = {3}; {4}",
      pair.row + 1, pair.col + 1, static_cast<T>(pair.upper), static_cast<T>(pair.lower),
      one_triangle ? "it holds only one triangle, so mirror it (--symmetric)"
                   : "try the Jacobi method (--method jacobi)",
      method == Method::cg ? "CG" : "Cholesky");
}

// Collective. The first global row whose value passes the test.
template <class T, class Test>
std::optional<std::int64_t> first_row_where(const Communicator& comm, const Split& rows,
                                            const std::vector<T>& diagonal, const Test& test) {
  const auto found = std::find_if(diagonal.begin(), diagonal.end(), test);
  const std::int64_t own = rows.of(comm.rank()).first + (found - diagonal.begin());
  const std::int64_t first = comm.reduced(found == diagonal.end() ? rows.total() : own, MPI_MIN);
  return first < rows.total() ? std::optional(first) : std::nullopt;
}

}  // namespace

template <class T>
System<T>::System(Runtime& on, const SystemMatrix<T>& matrix, const SolverOptions& options)
    : runtime(on), rows(matrix.rows()), leaves(leaves_of(rows, on.comm().rank())) {
  const Communicator& comm = runtime.comm();
  setup.rows = rows.total();
  setup.options = completed_options(runtime, options, matrix);
  if (options.method == Method::cholesky) RootFactor<T>::require_room(runtime, matrix);

  Survey<T> survey = matrix.survey();
  std::vector<T>& diagonal = survey.diagonal;
  if (const auto row = first_row_where(comm, rows, diagonal, [](T d) { return d == 0; })) {
    throw refusal(
        "zero or missing diagonal in row {}{}; check that every unknown belongs to an element, or "
        "order the equations so that no diagonal entry is zero",
        *row + 1, std::is_same_v<T, float> ? ", or one too small for f32" : "");
  }
  negative_row = first_row_where(comm, rows, diagonal, [](T d) { return d < 0; });
  const std::int64_t below = comm.reduced(survey.below, MPI_SUM);
  const std::int64_t above = comm.reduced(survey.above, MPI_SUM);
  setup.nonzeros = below + setup.rows + above;
  const SymmetryCheck symmetry = matrix.check_symmetry(diagonal);
  const std::optional<Asymmetry> pair = first_asymmetry<T>(comm, symmetry);
  setup.symmetric = !pair;
  if (pair && options.method != Method::jacobi) {
    refuse_asymmetry<T>(*pair, below == 0 || above == 0, options.method);
  }

  const int typical = typical_exponent(comm, survey);
  exponent = scaling_exponent(comm, survey, typical);
  host_weights = penalty_weights(comm, survey, typical, setup.penalty_rows);
  if (const auto row =
          first_row_where(comm, rows, host_weights, [](T w) { return !std::isnormal(w); })) {
    throw refusal("the diagonal in row {} is too large beside the others for {}", *row + 1,
                  precision_name<T>);
  }
  const T factor = std::ldexp(T{1}, exponent);
  if (options.method == Method::cholesky) {
    cholesky = std::make_unique<RootFactor<T>>(runtime, matrix, factor);
  }
  if (options.kernel == Kernel::vendor) vendor = matrix.make_vendor_operator(factor);
  a = matrix.make_operator(factor, symmetry, setup.options.kernel);
  setup.matrix_bytes = comm.reduced(vendor ? vendor->bytes() : a->bytes(), MPI_SUM);

  agree(comm, [&] {
    const auto to_device = [&](std::vector<T> values) {
      if (!values.empty()) values.resize(leaves.padded_rows);
      return uploaded(runtime.device(), values, runtime.compute());
    };
    weights = to_device(host_weights);
    if (options.method == Method::cg && setup.options.preconditioner == Preconditioner::none) {
      // Left alone, hard penalties would put the condition number past what the precision resolves.
      std::vector<T> scales = host_weights;
      std::replace_if(
          scales.begin(), scales.end(), [](T w) { return w > hard_penalty_weight; }, 1);
      preconditioner = to_device(std::move(scales));
      return;
    }
    for (std::size_t row = 0; row < diagonal.size(); ++row) {
      diagonal[row] = 1 / (factor * diagonal[row]);
      if (std::isfinite(diagonal[row])) continue;
      throw bad_input("the diagonal in row {} is too small beside the others for {}",
                      rows.of(comm.rank()).first + row + 1, precision_name<T>);
    }
    preconditioner = to_device(std::move(diagonal));
  });
}

template struct System<float>;
template struct System<double>;

}  // namespace foxgrid::detail
