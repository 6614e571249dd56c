#include "amg/multigrid.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "amg/cycle.hpp"
#include "solvers/spectrum.hpp"
#include "sparse/small_cholesky.hpp"
#include "sparse/sparse_operator.hpp"

namespace foxgrid::detail {
namespace {

// The inverse of a factor of this order costs a cycle about as much as 20,000 sparse rows.
constexpr std::int64_t most_direct_rows = 400;

std::int64_t single_rows(const BlockMatrix& a) { return a.rows.total() * a.height; }

// The smoother damps the upper part of the spectrum, with a margin for the estimate's error.
template <class U>
std::array<U, 2> chebyshev_steps(double largest) {
  const double high = 1.1 * largest;
  const double low = 0.15 * largest;
  const double offset = (high - low) / 2 * std::sqrt(0.5);
  return {static_cast<U>(1 / ((high + low) / 2 + offset)),
          static_cast<U>(1 / ((high + low) / 2 - offset))};
}

template <class T, class U>
class Hierarchy {
 public:
  Hierarchy(Runtime& runtime, FineLevel<T> fine, std::vector<BlockMatrix>& prolongators,
            bool reuses)
      : runtime_(runtime),
        comm_(runtime.comm()),
        level_(std::move(fine)),
        prolongators_(prolongators),
        reuses_(reuses) {}

  Multigrid<T> build() {
    const auto entries = [&] {
      return static_cast<double>(comm_.reduced<std::int64_t>(std::ssize(level_.a.values), MPI_SUM));
    };
    const double fine_entries = std::max(1.0, entries());
    double all_entries = 0;
    do {
      all_entries += entries();
      levels_.push_back({leaves_of(level_.rows, comm_.rank())});
    } while (add_level());
    result_.levels = static_cast<int>(levels_.size());
    result_.complexity = all_entries / fine_entries;
    result_.indefinite = comm_.any(result_.indefinite);
    result_.cycle = std::make_unique<VCycle<T, U>>(runtime_, std::move(levels_));
    return std::move(result_);
  }

 private:
  // Returns whether there is a next one, which level_ then is.
  bool add_level() {
    const std::vector<double> inverse_diagonal = invert_diagonal();
    if (single_rows(level_.a) <= most_direct_rows) {
      add_direct_solve(inverse_diagonal);
      return false;
    }
    const double largest = add_smoother(inverse_diagonal);
    const std::size_t depth = levels_.size() - 1;
    if (!reuses_) {
      auto p = smoothed_prolongator(runtime_, level_.a, inverse_diagonal, largest, level_.modes);
      if (p) prolongators_.push_back(std::move(*p));
    }
    result_.coarsens = depth < prolongators_.size();
    if (!result_.coarsens) return false;

    const BlockMatrix& p = prolongators_[depth];
    const Split coarse_rows = rows_of(p.cols, p.width, comm_.size());
    levels_.back().up = on_device(p, level_.rows, coarse_rows);
    const BlockMatrix r = transposed(runtime_, p);
    levels_.back().down = on_device(r, coarse_rows, level_.rows);
    level_.a = galerkin_product(runtime_, r, level_.a, p);
    level_.rows = coarse_rows;
    level_.on_device = nullptr;
    level_.given = nullptr;
    return true;
  }

  std::unique_ptr<Operator<U>> on_device(const BlockMatrix& a, const Split& rows,
                                         const Split& cols) {
    return make_sparse_operator<U>(runtime_, to_rows<U>(runtime_, a, rows, cols), U{1}, false);
  }

  // Zero for an unknown that has no energy: a mode that its aggregate is too small for, or a free
  // body's own motion. Rounding leaves those a trace, which is judged by the finer level's least.
  std::vector<double> invert_diagonal() {
    const BlockMatrix& a = level_.a;
    const double trace = 1e-12 * least_diagonal_;
    double least = std::numeric_limits<double>::max();
    std::vector<double> inverse;
    agree(comm_, [&] { inverse.resize(std::int64_t{a.local_rows()} * a.height); });
    for (std::int32_t node = 0; node < a.local_rows(); ++node) {
      const double* block = a.diagonal_block(node);
      for (std::int64_t i = 0; block != nullptr && i < a.height; ++i) {
        const double diagonal = block[i * a.height + i];
        result_.indefinite = result_.indefinite || diagonal < -1e6 * trace;
        if (diagonal <= trace) continue;
        least = std::min(least, diagonal);
        inverse[node * std::int64_t{a.height} + i] = 1 / diagonal;
      }
    }
    least_diagonal_ = comm_.reduced(least, MPI_MIN);
    return inverse;
  }

  // Returns about the largest eigenvalue of D^-1 A.
  double add_smoother(const std::vector<double>& inverse_diagonal) {
    Level<U>& level = levels_.back();
    if constexpr (std::is_same_v<T, U>) level.a = level_.on_device;
    if (!level.a && level_.given != nullptr)
      level.a =
          make_sparse_operator<U>(runtime_, *level_.given, level_.factor, level_.exactly_symmetric);
    if (!level.a) level.a = on_device(level_.a, level_.rows, level_.rows);
    std::vector<double> own;
    agree(comm_, [&] { own.resize(level_.rows.of(comm_.rank()).size()); });
    resplit<double>(comm_, rows_of(level_.a.rows, level_.a.height, comm_.size()), inverse_diagonal,
                    level_.rows, own);
    std::vector<U> rounded;
    agree(comm_, [&] {
      rounded.assign(own.begin(), own.end());
      rounded.resize(level.leaves.padded_rows);
      level.inverse_diagonal = uploaded(runtime_.device(), rounded, runtime_.compute());
    });
    double largest = std::exchange(level_.largest, 0);
    if (largest == 0)
      largest =
          estimate_spectrum<U>(runtime_, *level.a, level_.rows, rounded, lanczos_steps).highest;
    largest = std::max(1.0, largest);
    level.steps = chebyshev_steps<U>(largest);
    return largest;
  }

  // A^-1 = L^-T L^-1, as two more sparse matrices. So rounding cannot make it indefinite, and the
  // device needs no other kernel.
  void add_direct_solve(const std::vector<double>& inverse_diagonal) {
    const std::int64_t n = single_rows(level_.a);
    std::vector<std::int64_t> starts(comm_.size() + 1, n);
    starts[0] = 0;
    const Split on_root(starts);
    const RowMatrix<double> whole = to_rows<double>(runtime_, level_.a, on_root, on_root);
    std::vector<double> alive(whole.local_rows());
    resplit<double>(comm_, rows_of(level_.a.rows, level_.a.height, comm_.size()), inverse_diagonal,
                    on_root, alive);

    BlockMatrix inverse{on_root, on_root, 1, 1, whole.numbering};
    agree(comm_, [&] {
      if (comm_.rank() != 0) return;
      std::vector<double> dense(n * n);
      for (std::int64_t i = 0; i < n; ++i) {
        for (std::int64_t e = whole.starts[i]; e < whole.starts[i + 1]; ++e) {
          if (alive[i] != 0)
            dense[i * n + whole.columns[e]] = alive[whole.columns[e]] != 0 ? whole.values[e] : 0;
        }
      }
      SmallCholesky cholesky(n);
      cholesky.factor(dense.data());
      result_.indefinite = result_.indefinite || cholesky.indefinite;
      for (std::int32_t i = 0; i < n; ++i) {
        for (std::int32_t j = 0; j <= i; ++j) {
          if (cholesky.inverse[i * n + j] == 0) continue;
          inverse.columns.push_back(j);
          inverse.values.push_back(cholesky.inverse[i * n + j]);
        }
        inverse.starts.push_back(std::ssize(inverse.columns));
      }
    });
    levels_.back().down = on_device(inverse, level_.rows, level_.rows);
    levels_.back().up = on_device(transposed(runtime_, inverse), level_.rows, level_.rows);
  }

  Runtime& runtime_;
  const Communicator& comm_;
  FineLevel<T> level_;
  std::vector<BlockMatrix>& prolongators_;
  bool reuses_;
  double least_diagonal_ = 0;
  std::vector<Level<U>> levels_;
  Multigrid<T> result_;
};

}  // namespace

template <class T>
Multigrid<T> make_multigrid(Runtime& runtime, FineLevel<T> fine,
                            std::vector<BlockMatrix>& prolongators, bool reuses) {
  // Single precision halves the cycle's memory traffic, which a smaller matrix is not bound by.
  constexpr std::int64_t least_rows_for_float = 20'000;
  if (fine.fits_float && single_rows(fine.a) >= least_rows_for_float) {
    return Hierarchy<T, float>(runtime, std::move(fine), prolongators, reuses).build();
  }
  return Hierarchy<T, T>(runtime, std::move(fine), prolongators, reuses).build();
}

template Multigrid<float> make_multigrid(Runtime&, FineLevel<float>, std::vector<BlockMatrix>&,
                                         bool);
template Multigrid<double> make_multigrid(Runtime&, FineLevel<double>, std::vector<BlockMatrix>&,
                                          bool);

}  // namespace foxgrid::detail
