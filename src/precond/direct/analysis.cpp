#include "precond/direct/analysis.hpp"

#include <malloc.h>

namespace foxgrid::detail {

Analysis::Analysis(Runtime& runtime, const RowPattern& a, int block, PivotHints hints)
    : runtime_(&runtime), hints_(std::move(hints)), rows_(a.partition.total()) {
  const Communicator& comm = runtime.comm();
  require_factorable(rows_);
  NodeStarts nodes;
  agree(comm, [&] {
    std::vector<std::uint8_t> alone;
    if (hints_ != PivotHints{}) alone.assign(rows_, hints_.row_targets.empty() ? 0 : 1);
    for (const auto& [weak, partner, are_both_weak] : hints_.partnerships) {
      alone[weak] = 1;
      if (are_both_weak) alone[partner] = 1;
    }
    nodes = find_nodes(a, a.partition.of(comm.rank()).first, block, alone);
  });
  dissection_.emplace(gather_graph(runtime, a, nodes, hints_.row_targets));
  nodes_ = dissection_->graph().size();
  links_ = std::ssize(dissection_->graph().neighbours);
}

FactorCounts Analysis::estimate() {
  if (!estimate_ && tree_) return tree_->counts;
  if (!estimate_) agree(runtime_->comm(), [&] { estimate_ = dissection_->estimate(); });
  return *estimate_;
}

const AssemblyTree& Analysis::tree() {
  if (tree_) return *tree_;
  const std::vector<std::int32_t> places = dissection_->order(runtime_->comm());
  std::shared_ptr<const AssemblyTree> built;
  agree(runtime_->comm(), [&] {
    built = std::make_shared<AssemblyTree>(
        build_assembly_tree(dissection_->graph(), places, hints_.partnerships));
  });
  tree_ = std::move(built);
  dissection_.reset();
  // What the matching and METIS have freed would otherwise stay resident beside the factor.
  constexpr double large_factor = 1e7;
  if (tree_->counts.entries > large_factor) malloc_trim(0);
  return *tree_;
}

std::shared_ptr<const FactorPlan> Analysis::plan(Pivoting pivoting, std::int64_t value_bytes) {
  const Communicator& comm = runtime_->comm();
  const std::string_view advice = "use more nodes, or CG with --precond amg";
  const auto in_gibibytes = [&](double values) {
    return values * static_cast<double>(value_bytes) / 0x1p30;
  };
  // A large graph takes minutes to order, so a factor that is far too large is refused before.
  constexpr std::int64_t most_links_ordered_at_once = 4'000'000;
  if (!tree_ && links_ > most_links_ordered_at_once) {
    constexpr double margin = 2;
    const double entries = factor_entries(estimate(), rows_, pivoting);
    runtime_->require_device_memory(
        entries * static_cast<double>(value_bytes) / margin / comm.size(),
        fmt::format("the factor has about {:.2g} entries, or {:.3g} GiB, and even half of that",
                    entries, in_gibibytes(entries)),
        advice);
  }
  tree();
  const int sides = pivoting == Pivoting::general ? 2 : 1;
  std::shared_ptr<const FactorPlan> plan = plan_;
  if (!plan || plan->sides != sides)
    agree(comm, [&] { plan = std::make_shared<FactorPlan>(tree_, sides, *runtime_); });
  plan_ = plan;
  const double entries = factor_entries(tree_->counts, rows_, pivoting);
  const std::string what = fmt::format("a factor of {:.0f} entries, or {:.3g} GiB, with its fronts",
                                       entries, in_gibibytes(entries));
  const auto bytes = static_cast<double>(plan->peak_values() * value_bytes);
  if (!runtime_->device_is_host()) runtime_->require_memory(bytes, what, advice);
  runtime_->require_device_memory(bytes, what, advice);
  return plan;
}

}  // namespace foxgrid::detail
