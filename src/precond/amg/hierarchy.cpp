#include "precond/amg/hierarchy.hpp"

#include <algorithm>
#include <functional>
#include <limits>
#include <tuple>

#include "krylov/spectrum.hpp"
#include "precond/amg/coarsener.hpp"
#include "precond/amg/coarsest.hpp"
#include "precond/amg/cycle.hpp"
#include "precond/amg/two_cycles.hpp"
#include "precond/ilu/ilu.hpp"
#include "sparse/node_blocks.hpp"
#include "sparse/sparse_operator.hpp"

namespace foxgrid::detail {

struct LevelPlans {
  template <class U>
  struct Operators {
    std::shared_ptr<SparseOperator<U>> a;  // null if it is the solver's
    std::shared_ptr<Operator<U>> restriction;
    std::shared_ptr<Operator<U>> prolongation;
  };
  struct OfLevel {
    Transfer transfer;
    std::tuple<Operators<float>, Operators<double>> operators = {};  // in the precision in use
  };

  std::optional<NodeBlocks> nodes;  // of the finest level, unless they are single rows
  std::vector<OfLevel> levels;      // but for the coarsest
};

namespace {

// The inverse of a factor of this order costs a cycle about as much as 20,000 sparse rows.
constexpr std::int64_t most_direct_rows = 400;

// The levels from here down have a small share of the entries. Doubling only one keeps the messages
// of a cycle in proportion to the number of levels.
constexpr std::size_t twice_cycled_depth = 2;

// In an order by colours, a full step of ILU overshoots where convection is strong.
constexpr double ilu_damping = 0.75;

// The cycle's levels are in the precision U.
template <class T, class U>
class HierarchyBuilder {
 public:
  HierarchyBuilder(Runtime& runtime, const FineLevel<T>& fine, const LevelPlans* kept)
      : runtime_(runtime),
        site_(SetupSite::on_device(runtime)),
        comm_(runtime.comm()),
        fine_(fine),
        reuses_(kept != nullptr),
        plans_(std::make_shared<LevelPlans>(reuses_ ? *kept : LevelPlans{})),
        rows_(fine.given.partition),
        largest_(fine.largest) {}

  Hierarchy<T> build() {
    take_finest();
    const std::int64_t fine_values = std::max<std::int64_t>(1, all_values());
    if (!reuses_) {
      Modes modes{fine_.mode_count};
      agree(comm_, [&] { modes.values = site_.borrowed(fine_.modes); });
      coarsener_.emplace(site_, a_, modes);
    }
    std::int64_t values = 0;
    for (; !coarsest_; add_level()) values += all_values();
    result_.levels = static_cast<int>(levels_.size()) + 1;
    result_.complexity = static_cast<double>(values) / static_cast<double>(fine_values);
    result_.indefinite = comm_.any(result_.indefinite);
    if (levels_.size() > twice_cycled_depth && fine_.may_be_definite && !result_.indefinite)
      cycle_twice();
    if (!levels_.empty()) result_.plans = plans_;
    result_.cycle =
        std::make_unique<VCycle<T, U>>(runtime_, leaves_of(fine_.given.partition, comm_.rank()),
                                       std::move(levels_), std::move(coarsest_));
    for (const std::function<void()>& step : last_steps_) step();
    return std::move(result_);
  }

 private:
  [[nodiscard]] std::int64_t all_values() const { return comm_.reduced(a_.values.size(), MPI_SUM); }

  void take_finest() {
    given_ = on_site(site_, fine_.given);
    if (fine_.block == 1) {
      agree(comm_, [&] { a_ = {given_, 1, 1, site_.scaled<double>(given_.values, fine_.factor)}; });
      return;
    }
    const RowPartition whole_nodes =
        rows_of(nodes_of(rows_, fine_.block, comm_.size()), fine_.block, comm_.size());
    std::optional<RowMatrix<T>> moved;
    if (whole_nodes != rows_) moved = with_splits(runtime_, fine_.given, whole_nodes, whole_nodes);
    const DeviceRows<T> by_nodes = moved ? on_site(site_, *moved) : given_;
    if (!reuses_) plans_->nodes.emplace(site_, by_nodes, fine_.block);
    a_ = plans_->nodes->of(site_, by_nodes, fine_.factor);
  }

  // Makes a_ the coarsest level, or else adds it and moves on to the next.
  void add_level() {
    const SharedList<const double> inverse_diagonal = invert_diagonal();
    if (rows_.total() <= most_direct_rows) {
      const BlockMatrix a = on_host(site_, a_);
      coarsest_ =
          fine_.may_be_definite
              ? make_coarsest_inverse<U>(runtime_, a, rows_, site_.downloaded(inverse_diagonal),
                                         result_.indefinite)
              : make_general_inverse<U>(runtime_, a, rows_);
      return;
    }
    const std::size_t depth = levels_.size();
    const bool is_planned = depth < plans_->levels.size();
    LevelPlans::OfLevel plan = is_planned ? plans_->levels[depth] : LevelPlans::OfLevel{};
    auto& [own_operator, restriction, prolongation] =
        std::get<LevelPlans::Operators<U>>(plan.operators);
    const std::shared_ptr<Operator<U>> a = level_operator(own_operator);
    given_ = {};
    // ILU is factored on the host.
    const BlockMatrix for_ilu = fine_.may_be_definite ? BlockMatrix{} : on_host(site_, a_);
    std::unique_ptr<Smoother<U>> smoother =
        fine_.may_be_definite ? make_chebyshev(a, inverse_diagonal) : make_ilu_step(a, for_ilu);
    NextLevel next{plan.transfer};
    if (!reuses_) {
      next = fine_.may_be_definite ? coarsener_->symmetric(a_, inverse_diagonal, largest_)
                                   : coarsener_->nonsymmetric(a_, for_ilu, inverse_diagonal);
      plan.transfer = next.transfer;
    }
    const auto& [product, overcorrection] = plan.transfer;
    if (!product) {
      coarsest_ = std::make_unique<SmoothingOnly<U>>(a, std::move(smoother));
      return;
    }

    a_ = reuses_ ? *product->of(site_, a_) : std::move(next.a);
    const DeviceBlocks& p = product->prolongator();
    const RowPartition coarse_rows = rows_of(p.cols, p.width, comm_.size());
    if (!restriction) {
      prolongation = transfer_operator(p, static_cast<U>(overcorrection), rows_, coarse_rows);
      restriction = transfer_operator(product->restrictor(), 1, coarse_rows, rows_);
    }
    levels_.push_back({a, std::move(smoother), restriction, prolongation});
    rows_ = coarse_rows;
    largest_ = 0;
    (is_planned ? plans_->levels[depth] : plans_->levels.emplace_back()) = plan;
  }

  // The lower levels become the coarsest solver of the upper ones.
  void cycle_twice() {
    const auto first = levels_.begin() + twice_cycled_depth;
    const std::shared_ptr<Operator<U>> a = first->a;
    std::vector<Level<U>> lower(std::make_move_iterator(first),
                                std::make_move_iterator(levels_.end()));
    levels_.erase(first, levels_.end());
    auto both = std::make_unique<TwoCycles<U>>(
        a,
        std::make_unique<VCycle<U, U>>(runtime_, a->leaves(), std::move(lower),
                                       std::move(coarsest_)),
        twice_cycled_inverse_);
    last_steps_.push_back([probed = both.get()] { probed->probe(); });
    coarsest_ = std::move(both);
  }

  // A node of the finest level may lie across two ranks of the solver's.
  std::unique_ptr<Operator<U>> transfer_operator(const DeviceBlocks& a, U factor,
                                                 const RowPartition& rows,
                                                 const RowPartition& cols) {
    if (rows != rows_of(a.rows, a.height, comm_.size()) ||
        cols != rows_of(a.cols, a.width, comm_.size()))
      return make_sparse_operator<U>(runtime_, to_rows<U>(runtime_, on_host(site_, a), rows, cols),
                                     factor);
    return std::make_unique<SparseOperator<U>>(runtime_, single_rows<U>(site_, a), factor);
  }

  // `own` is the one that the level had before, and becomes the one that it has now. Most matrices
  // never get new values, so only a second one is made to take them.
  std::shared_ptr<Operator<U>> level_operator(std::shared_ptr<SparseOperator<U>>& own) {
    const bool is_finest = levels_.empty();
    if constexpr (std::is_same_v<T, U>) {
      if (is_finest && fine_.on_device) {
        result_.shares_operator = true;
        return fine_.on_device;
      }
    }
    const SparseLayoutOptions options{is_finest && fine_.exactly_symmetric, reuses_};
    DeviceRows<U> rows{given_};
    if (is_finest)
      agree(comm_, [&] { rows.values = site_.scaled<U>(given_.values, fine_.factor); });
    if (own && own->takes_values(options.exactly_symmetric)) {
      last_steps_.push_back([own, values = is_finest ? rows.values : single_values<U>(site_, a_)] {
        own->set_values(values.span());
      });
      return own;
    }
    return own = std::make_shared<SparseOperator<U>>(
               runtime_, is_finest ? rows : single_rows<U>(site_, a_), 1, options);
  }

  // Zero for an unknown that has no energy: a mode that its aggregate is too small for, or a free
  // body's own motion. Rounding leaves those a trace, which is judged by the finer level's least.
  SharedList<const double> invert_diagonal() {
    SharedList<double> inverse;
    DiagonalFacts found{std::numeric_limits<double>::max()};
    agree(comm_, [&] {
      inverse = site_.make<double>(a_.local_rows() * a_.height);
      const auto facts = site_.uploaded(std::vector{found});
      site_.each(a_.local_rows(),
                 InvertDiagonal{a_.view(), fine_.may_be_definite, 1e-12 * least_diagonal_,
                                inverse.data(), facts.data()},
                 a_.columns.span().bytes());
      found = site_.read(facts);
    });
    result_.indefinite = result_.indefinite || found.negative > 0;
    least_diagonal_ = comm_.reduced(found.least, MPI_MIN);
    return inverse;
  }

  std::unique_ptr<Smoother<U>> make_ilu_step(const std::shared_ptr<Operator<U>>& a,
                                             const BlockMatrix& on_host) {
    return std::make_unique<SplittingSmoother<U>>(
        a, make_ilu_solves<U>(runtime_, on_host, rows_, {.damping = ilu_damping}));
  }

  // For new transfers, this also settles the level's largest eigenvalue.
  std::unique_ptr<Smoother<U>> make_chebyshev(const std::shared_ptr<Operator<U>>& a,
                                              SharedList<const double> inverse_diagonal) {
    std::vector<double> moved;
    if (const RowPartition by_nodes = rows_of(a_.rows, a_.height, comm_.size());
        by_nodes != rows_) {
      std::vector<double> own;
      agree(comm_, [&] {
        own = site_.downloaded(inverse_diagonal);
        moved.resize(a->own_rows().size());
      });
      repartition<double>(comm_, by_nodes, own, rows_, moved);
      agree(comm_, [&] { inverse_diagonal = site_.borrowed(moved); });
    }
    SharedList<U> padded;
    agree(comm_, [&] { padded = site_.zeros<U>(a->leaves().padded_rows); });
    site_.each(inverse_diagonal.size(),
               ScaleList<double, U>{inverse_diagonal.data(), 1, padded.data()});
    if (levels_.size() == twice_cycled_depth) twice_cycled_inverse_ = padded;
    auto smoother = std::make_unique<ChebyshevSmoother<U>>(a, padded);
    const std::function<Spectrum()> estimate =
        largest_ > 0 ? [known = largest_] { return Spectrum{.highest = known}; }
                     : prepare_spectrum<U>(*a, padded.span(), lanczos_steps);
    const auto tune = [this, estimate, tuned = smoother.get()] {
      tuned->tune(largest_ = std::max(1.0, estimate().highest));
    };
    reuses_ ? last_steps_.push_back(tune) : tune();
    return smoother;
  }

  Runtime& runtime_;
  const SetupSite site_;
  const Communicator& comm_;
  const FineLevel<T>& fine_;
  bool reuses_;
  std::shared_ptr<LevelPlans> plans_;
  std::optional<Coarsener> coarsener_;

  // The level at hand.
  DeviceBlocks a_;
  DeviceRows<T> given_;  // of the finest
  RowPartition rows_;    // of its vectors
  double largest_;
  double least_diagonal_ = 0;

  std::vector<Level<U>> levels_;
  std::unique_ptr<Preconditioner<U>> coarsest_;
  SharedList<const U> twice_cycled_inverse_;       // of that level's diagonal
  std::vector<std::function<void()>> last_steps_;  // which allocate nothing on the device
  Hierarchy<T> result_;
};

}  // namespace

template <class T>
Hierarchy<T> build_hierarchy(Runtime& runtime, const FineLevel<T>& fine, const LevelPlans* kept) {
  if (fine.in_single_precision) return HierarchyBuilder<T, float>(runtime, fine, kept).build();
  return HierarchyBuilder<T, T>(runtime, fine, kept).build();
}

template Hierarchy<float> build_hierarchy(Runtime&, const FineLevel<float>&, const LevelPlans*);
template Hierarchy<double> build_hierarchy(Runtime&, const FineLevel<double>&, const LevelPlans*);

}  // namespace foxgrid::detail
