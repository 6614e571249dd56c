#include "precond/amg/hierarchy.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "krylov/spectrum.hpp"
#include "precond/amg/coarsest.hpp"
#include "precond/amg/cycle.hpp"
#include "precond/ilu/ilu.hpp"
#include "sparse/sparse_operator.hpp"

namespace foxgrid::detail {
namespace {

// The inverse of a factor of this order costs a cycle about as much as 20,000 sparse rows.
constexpr std::int64_t most_direct_rows = 400;

// In an order by colours, a full step of ILU overshoots where convection is strong.
constexpr double ilu_damping = 0.75;

std::int64_t single_rows(const BlockMatrix& a) { return a.rows.total() * a.height; }

template <class T, class U>
class HierarchyBuilder {
 public:
  HierarchyBuilder(Runtime& runtime, FineLevel<T> fine, Transfers kept)
      : runtime_(runtime), comm_(runtime.comm()), level_(std::move(fine)), reuses_(!kept.empty()) {
    result_.transfers = std::move(kept);
  }

  Hierarchy<T> build() {
    const auto entries = [&] {
      return static_cast<double>(comm_.reduced<std::int64_t>(std::ssize(level_.a.values), MPI_SUM));
    };
    const Leaves leaves = leaves_of(level_.rows, comm_.rank());
    const double fine_entries = std::max(1.0, entries());
    double all_entries = 0;
    for (; !coarsest_; add_level()) all_entries += entries();
    result_.levels = static_cast<int>(levels_.size()) + 1;
    result_.complexity = all_entries / fine_entries;
    result_.indefinite = comm_.any(result_.indefinite);
    result_.cycle =
        std::make_unique<VCycle<T, U>>(runtime_, leaves, std::move(levels_), std::move(coarsest_));
    return std::move(result_);
  }

 private:
  // Makes level_ the coarsest, or else adds it and moves on to the next.
  void add_level() {
    const std::vector<double> inverse_diagonal = invert_diagonal();
    if (single_rows(level_.a) <= most_direct_rows) {
      coarsest_ = level_.may_be_definite
                      ? make_coarsest_inverse<U>(runtime_, level_.a, level_.rows, inverse_diagonal,
                                                 result_.indefinite)
                      : make_general_inverse<U>(runtime_, level_.a, level_.rows);
      return;
    }
    const std::shared_ptr<Operator<U>> a = level_on_device();
    std::unique_ptr<Smoother<U>> smoother = make_smoother(a, inverse_diagonal);
    Transfers& transfers = result_.transfers;
    if (!reuses_) {
      std::optional<TransferMatrices> made =
          level_.may_be_definite
              ? symmetric_transfers(runtime_, level_.a, inverse_diagonal, level_.largest,
                                    level_.modes, traits_)
              : nonsymmetric_transfers(runtime_, level_.a, inverse_diagonal, level_.modes);
      const auto shared = [](BlockMatrix& matrix) {
        return std::make_shared<const BlockMatrix>(std::move(matrix));
      };
      if (made)
        transfers.push_back(
            {shared(made->prolongator), made->restrictor ? shared(*made->restrictor) : nullptr});
    }
    if (levels_.size() == transfers.size()) {
      coarsest_ = std::make_unique<SmoothingOnly<U>>(a, std::move(smoother));
      return;
    }

    Transfer& transfer = transfers[levels_.size()];
    const BlockMatrix& p = *transfer.prolongator;
    std::optional<BlockMatrix> p_transposed;
    const BlockMatrix& r =
        transfer.restrictor ? *transfer.restrictor : p_transposed.emplace(transposed(runtime_, p));
    const RowPartition coarse_rows = rows_of(p.cols, p.width, comm_.size());
    auto& [restriction, prolongation] = std::get<Transfer::OnDevice<U>>(transfer.on_device);
    if (!restriction) {
      prolongation = on_device(p, level_.rows, coarse_rows);
      restriction = on_device(r, coarse_rows, level_.rows);
    }
    levels_.push_back({a, std::move(smoother), restriction, prolongation});
    level_.a = galerkin_product(runtime_, r, level_.a, p);
    level_.rows = coarse_rows;
    level_.on_device = nullptr;
    level_.given = nullptr;
    level_.largest = 0;
  }

  std::unique_ptr<Operator<U>> on_device(const BlockMatrix& a, const RowPartition& rows,
                                         const RowPartition& cols) {
    return make_sparse_operator<U>(runtime_, to_rows<U>(runtime_, a, rows, cols));
  }

  std::shared_ptr<Operator<U>> level_on_device() {
    if constexpr (std::is_same_v<T, U>) {
      if (level_.on_device) return level_.on_device;
    }
    if (level_.given == nullptr) return on_device(level_.a, level_.rows, level_.rows);
    return make_sparse_operator<U>(runtime_, *level_.given, level_.factor,
                                   {.exactly_symmetric = level_.exactly_symmetric});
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
        const double size = level_.may_be_definite ? diagonal : std::abs(diagonal);
        result_.indefinite = result_.indefinite || size < -1e6 * trace;
        if (size <= trace) continue;
        least = std::min(least, size);
        inverse[node * std::int64_t{a.height} + i] = 1 / diagonal;
      }
    }
    least_diagonal_ = comm_.reduced(least, MPI_MIN);
    return inverse;
  }

  // Also settles the level's largest eigenvalue.
  std::unique_ptr<Smoother<U>> make_smoother(const std::shared_ptr<Operator<U>>& a,
                                             const std::vector<double>& inverse_diagonal) {
    if (!level_.may_be_definite) {
      return std::make_unique<SplittingSmoother<U>>(
          a, make_ilu_solves<U>(runtime_, level_.a, level_.rows, {.damping = ilu_damping}));
    }
    std::vector<double> own;
    agree(comm_, [&] { own.resize(a->own_rows().size()); });
    repartition<double>(comm_, rows_of(level_.a.rows, level_.a.height, comm_.size()),
                        inverse_diagonal, level_.rows, own);
    std::vector<U> rounded;
    Buffer<U> uploaded_diagonal;
    agree(comm_, [&] {
      rounded.assign(own.begin(), own.end());
      rounded.resize(a->leaves().padded_rows);
      uploaded_diagonal = uploaded(runtime_.device(), rounded, runtime_.compute());
    });
    if (level_.largest == 0) level_.largest = estimate_spectrum(*a, rounded, lanczos_steps).highest;
    level_.largest = std::max(1.0, level_.largest);
    return std::make_unique<ChebyshevSmoother<U>>(a, std::move(uploaded_diagonal), level_.largest);
  }

  Runtime& runtime_;
  const Communicator& comm_;
  FineLevel<T> level_;
  bool reuses_;
  double least_diagonal_ = 0;
  std::optional<GraphTraits> traits_;
  std::vector<Level<U>> levels_;
  std::unique_ptr<Preconditioner<U>> coarsest_;
  Hierarchy<T> result_;
};

}  // namespace

template <class T>
Hierarchy<T> build_hierarchy(Runtime& runtime, FineLevel<T> fine, Transfers kept) {
  if (fine.in_single_precision)
    return HierarchyBuilder<T, float>(runtime, std::move(fine), std::move(kept)).build();
  return HierarchyBuilder<T, T>(runtime, std::move(fine), std::move(kept)).build();
}

template Hierarchy<float> build_hierarchy(Runtime&, FineLevel<float>, Transfers);
template Hierarchy<double> build_hierarchy(Runtime&, FineLevel<double>, Transfers);

}  // namespace foxgrid::detail
