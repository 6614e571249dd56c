#include "solvers/preconditioning.hpp"

#include <cmath>

#include "amg/multigrid.hpp"
#include "solvers/block_jacobi.hpp"
#include "solvers/spectrum.hpp"
#include "solvers/sweeps.hpp"
#include "sparse/reordering.hpp"

namespace foxgrid::detail {
namespace {

template <class T>
class Preconditioning {
 public:
  Preconditioning(System<T>& system, const SystemMatrix<T>& matrix, const Findings<T>& found,
                  const Nodes& nodes, const std::vector<T>& inverse_diagonal)
      : system_(system),
        runtime_(system.runtime),
        comm_(runtime_.comm()),
        options_(system.setup.options),
        matrix_(matrix),
        found_(found),
        nodes_(nodes),
        inverse_diagonal_(inverse_diagonal),
        factor_(std::ldexp(T{1}, system.exponent)) {}

  void run() {
    if (options_.method == Method::jacobi) return settle_omega();
    if (options_.method == Method::gauss_seidel) return add_sweeps(1, false);
    if (options_.method == Method::sor) {
      settle_omega();
      return add_sweeps(*options_.omega, false);
    }
    if (options_.preconditioner == Preconditioner::automatic) return choose();
    // CG will refuse to start, and the factorisations need a positive diagonal.
    if (found_.negative_row) return;
    if (options_.preconditioner == Preconditioner::ssor) {
      settle_omega();
      add_sweeps(*options_.omega, true);
    } else if (options_.preconditioner == Preconditioner::block_jacobi) {
      add_block_jacobi();
    } else if (options_.preconditioner == Preconditioner::amg) {
      adopt(multigrid(spectrum(lanczos_steps)));
    }
  }

 private:
  void choose() {
    std::string& reason = system_.setup.reason;
    options_.preconditioner = Preconditioner::jacobi;
    if (!matrix_.is_sparse() || options_.kernel == Kernel::vendor || found_.negative_row) {
      reason = !matrix_.is_sparse()  ? "the matrix is dense"
               : found_.negative_row ? "the diagonal is not positive"
                                     : "the vendor kernel has no other";
      return;
    }
    if (system_.setup.rows < least_rows_for_effort) {
      reason = "the matrix is too small to repay multigrid's set-up";
      return;
    }
    // After so few steps a hard problem shows a ratio of 60 or more, and a mass matrix its own.
    constexpr double easy_ratio = 30;
    const Spectrum ends = spectrum(lanczos_steps);
    if (ends.indefinite || ends.highest <= easy_ratio * ends.lowest) {
      reason = ends.indefinite ? "the matrix is not positive definite"
                               : "the matrix is well conditioned";
      return;
    }
    constexpr double most_complexity = 2.5;
    Multigrid<T> levels = multigrid(ends);
    if (levels.levels > 1 && !levels.indefinite && levels.complexity <= most_complexity) {
      options_.preconditioner = Preconditioner::amg;
      reason = "the matrix is large and ill-conditioned, and coarsens well";
      return adopt(std::move(levels));
    }
    system_.plan->prolongators.clear();
    reason = levels.indefinite ? "multigrid found that the matrix is not positive definite"
                               : "the matrix does not coarsen well, as multigrid needs";
    if (nodes_.block == 1) return;
    options_.preconditioner = Preconditioner::block_jacobi;
    add_block_jacobi();
  }

  Spectrum spectrum(std::int64_t most_steps) {
    return estimate_spectrum(runtime_, *system_.a, system_.rows, inverse_diagonal_, most_steps);
  }

  // The estimates hold for a positive definite matrix, and any other keeps 1. So does SSOR, for
  // which that is best in an order by colours.
  void settle_omega() {
    if (options_.omega) return;
    const bool is_asked = std::exchange(options_.estimate_omega, false);
    const bool is_sor = options_.method == Method::sor;
    const bool estimates = is_sor || (is_asked && options_.method == Method::jacobi);
    options_.omega = 1;
    if (!estimates || !found_.symmetric || found_.negative_row) return;
    const auto steps =
        static_cast<std::int64_t>(100 + 10 * std::sqrt(static_cast<double>(system_.setup.rows)));
    const Spectrum ends = spectrum(is_sor ? steps : 60);
    if (ends.lowest == 0) return;
    // Young's optimum, from the radius of Jacobi's iteration; and Jacobi's own, with a margin.
    const double radius = std::clamp(1 - ends.lowest, 0.0, 1 - 1e-7);
    options_.omega =
        is_sor ? 2 / (1 + std::sqrt(1 - radius * radius)) : 2 / (ends.lowest + 1.02 * ends.highest);
  }

  void add_sweeps(double omega, bool and_back) {
    system_.inverse =
        make_sweeps(runtime_, matrix_.sparse_rows(), factor_,
                    {omega, and_back, system_.plan->natural_order, found_.exactly_symmetric});
  }

  void add_block_jacobi() {
    if (nodes_.block == 1) return;
    system_.inverse = std::make_unique<BlockJacobi<T>>(
        runtime_, to_blocks(runtime_, matrix_.sparse_rows(), nodes_.block, factor_), system_.rows);
  }

  Multigrid<T> multigrid(const Spectrum& ends) {
    // A cycle in single precision sees residuals of the size of the diagonal. Its rounding would
    // also break pipelined CG's recurrences, which need a linear preconditioner.
    const bool has_extremes =
        std::any_of(inverse_diagonal_.begin(), inverse_diagonal_.end(),
                    [](T d) { return d != 0 && (d < 0x1p-30 || d > 0x1p30); });
    FineLevel<T> fine{to_blocks(runtime_, matrix_.sparse_rows(), nodes_.block, factor_),
                      system_.rows,
                      !matrix_.is_sparse() ? nullptr : system_.a,
                      &matrix_.sparse_rows(),
                      factor_,
                      found_.exactly_symmetric,
                      !comm_.any(has_extremes) && options_.method != Method::pipelined_cg,
                      ends.highest,
                      {}};
    fine.modes = modes(rows_of(fine.a.rows, nodes_.block, comm_.size()));
    return make_multigrid(runtime_, std::move(fine), system_.plan->prolongators,
                          !system_.plan->prolongators.empty());
  }

  // A row that is held, by a penalty or by having no neighbours, does not move with the modes.
  Modes modes(const Split& by_nodes) {
    const Range own = system_.rows.of(comm_.rank());
    const auto count = static_cast<int>(nodes_.modes.empty() ? nodes_.block : nodes_.modes.size());
    std::vector<double> values;
    Modes result{count, {}};
    agree(comm_, [&] {
      values.resize(own.size() * count);
      result.values.resize(by_nodes.of(comm_.rank()).size() * count);
    });
    for (std::int64_t row = 0; row < own.size(); ++row) {
      if (found_.survey.largest_other[row] == 0 ||
          (!system_.host_weights.empty() && system_.host_weights[row] <= 0x1p-16))
        continue;
      for (int mode = 0; mode < count; ++mode) {
        values[row * count + mode] = nodes_.modes.empty()
                                         ? ((own.first + row) % count == mode ? 1 : 0)
                                         : nodes_.modes[mode][row];
      }
    }
    resplit_bytes(comm_, system_.rows, std::as_bytes(std::span(values)), by_nodes,
                  std::as_writable_bytes(std::span(result.values)),
                  count * std::int64_t{sizeof(double)});
    return result;
  }

  void adopt(Multigrid<T> levels) {
    system_.inverse = std::move(levels.cycle);
    system_.setup.levels = levels.levels;
    system_.setup.complexity = levels.complexity;
  }

  System<T>& system_;
  Runtime& runtime_;
  const Communicator& comm_;
  SolverOptions& options_;
  const SystemMatrix<T>& matrix_;
  const Findings<T>& found_;
  const Nodes& nodes_;
  const std::vector<T>& inverse_diagonal_;
  T factor_;
};

}  // namespace

template <class T>
std::optional<Permutation> choose_order(const Runtime& runtime, const RowMatrix<T>& a,
                                        const SolverOptions& options, const Nodes& nodes,
                                        bool exactly_symmetric) {
  const Communicator& comm = runtime.comm();
  const std::int64_t n = a.split.total();
  constexpr double scattered = 0.2;
  const bool is_asked = options.reordering == Reordering::graph;
  if (options.reordering == Reordering::none || options.method == Method::cholesky)
    return std::nullopt;
  if (!is_asked && (n < least_rows_for_effort || share_of_far_entries(comm, a) < scattered))
    return std::nullopt;

  // Each level costs a few collectives, which a long chain of nodes would not repay.
  const auto most_levels =
      is_asked ? n : static_cast<std::int64_t>(20 * std::sqrt(static_cast<double>(n)));
  const Split node_split = nodes_of(a.split, nodes.block, comm.size());
  const std::optional<std::vector<std::int64_t>> order =
      nodes.axes.empty()
          ? level_order(runtime, node_graph(runtime, a, nodes.block, exactly_symmetric),
                        most_levels)
          : morton_order(comm, node_split.of(comm.rank()).first, nodes.axes);
  if (!order) return std::nullopt;
  std::vector<std::int64_t> by_nodes;
  std::vector<std::int64_t> targets;
  agree(comm, [&] {
    for (const std::int64_t node : *order) {
      for (int unknown = 0; unknown < nodes.block; ++unknown)
        by_nodes.push_back(node * nodes.block + unknown);
    }
    targets.resize(a.local_rows());
  });
  resplit<std::int64_t>(comm, rows_of(node_split, nodes.block, comm.size()), by_nodes, a.split,
                        targets);
  return Permutation(comm, a.split, std::move(targets));
}

template <class T>
void precondition(System<T>& system, const SystemMatrix<T>& matrix, const Findings<T>& found,
                  const Nodes& nodes, const std::vector<T>& inverse_diagonal) {
  Preconditioning<T>(system, matrix, found, nodes, inverse_diagonal).run();
}

template std::optional<Permutation> choose_order(const Runtime&, const RowMatrix<float>&,
                                                 const SolverOptions&, const Nodes&, bool);
template std::optional<Permutation> choose_order(const Runtime&, const RowMatrix<double>&,
                                                 const SolverOptions&, const Nodes&, bool);
template void precondition(System<float>&, const SystemMatrix<float>&, const Findings<float>&,
                           const Nodes&, const std::vector<float>&);
template void precondition(System<double>&, const SystemMatrix<double>&, const Findings<double>&,
                           const Nodes&, const std::vector<double>&);

}  // namespace foxgrid::detail
