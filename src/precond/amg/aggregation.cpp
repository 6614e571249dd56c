// The roots of the aggregates are a maximal set of nodes that are more than two strong links apart.
// Priorities come from global numbers and values, so the set does not depend on the ranks.
#include "precond/amg/aggregation.hpp"

namespace foxgrid::detail {
namespace {

class Aggregator {
 public:
  Aggregator(const SetupSite& site, const LevelMatrix& level)
      : site_(site), comm_(site.comm), level_(level), a_(level.a), nodes_(a_.local_rows()) {}

  Aggregates run(const ScalarStrength& strength, const DeviceBlocks& transpose) {
    find_strong_links(strength, transpose);
    choose_roots();
    SharedList<std::int64_t> is_root;
    agree(comm_, [&] { is_root = site_.make<std::int64_t>(nodes_ + 1); });
    site_.each(nodes_, CountRoots{states_.data(), is_root.data()});
    number_roots(site_, level_, is_root, result_);
    join_aggregates();
    return std::move(result_);
  }

 private:
  [[nodiscard]] StrongLinks links() const {
    return {a_.starts.data(), counts_.data(), neighbours_.data(), weights_.data()};
  }
  // What a pass over the strong links of so many nodes reads, at most.
  [[nodiscard]] std::int64_t bytes_of_links(std::int64_t nodes) const {
    return 8 * nodes * (1 + a_.columns.size() / std::max<std::int64_t>(1, nodes_));
  }

  void find_strong_links(const ScalarStrength& strength, const DeviceBlocks& transpose) {
    const auto inverse = with_ghosts(site_, level_.halo, level_.inverse_diagonal, a_.height);
    HaloList<LinkScale> scales;
    agree(comm_, [&] {
      scales = {site_, level_.halo};
      states_ = {site_, level_.halo};
      counts_ = site_.make<std::int32_t>(nodes_);
      neighbours_ = site_.make<std::int32_t>(a_.columns.size());
      weights_ = site_.make<float>(a_.columns.size());
      result_.is_strong = site_.make<std::uint8_t>(a_.columns.size());
    });
    site_.each(nodes_,
               WeighLinks{a_.view(), transpose.values.data(), inverse.data(), strength.mode.data(),
                          strength.cancels, weights_.data(), scales.data()},
               a_.bytes());
    scales.fill(site_);
    site_.each(nodes_,
               KeepStrongLinks{a_.columns.data(), scales.data(),
                               a_.height == 1 ? strength.least_share : 1.0 / 4,
                               a_.rows.of(comm_.rank()).first, links(), result_.is_strong.data(),
                               states_.data()},
               bytes_of_links(nodes_));
  }

  // Nodes that can no longer change leave the lists.
  void choose_roots() {
    HaloList<std::uint32_t> nearby;
    SharedList<std::uint8_t> may_change;
    SharedList<std::int32_t> open;
    SharedList<std::int32_t> watching;
    agree(comm_, [&] {
      nearby = {site_, level_.halo};
      may_change = site_.make<std::uint8_t>(nodes_);
      open = site_.counted_up(nodes_);
      watching = site_.counted_up(nodes_);
    });
    bool has_roots = false;
    const auto look = [&](SharedList<std::int32_t>& nodes, const HaloList<std::uint32_t>& seen,
                          const HaloList<std::uint32_t>& results) {
      seen.fill(site_);
      agree(comm_, [&] {
        site_.each(nodes.size(),
                   LookAround{links(), nodes.data(), seen.data(), /*decides=*/&seen == &nearby,
                              has_roots, results.data(), may_change.data()},
                   bytes_of_links(nodes.size()));
        nodes = site_.keep_flagged(nodes, may_change.data());
      });
    };
    for (; comm_.any(open.size() > 0); has_roots = true) {
      look(watching, states_, nearby);
      look(open, nearby, states_);
    }
  }

  // First the roots' neighbours join, and then theirs.
  void join_aggregates() {
    HaloList<std::int64_t> halfway;
    agree(comm_, [&] { halfway = {site_, level_.halo}; });
    const auto join = [&](const HaloList<std::int64_t>& from, const HaloList<std::int64_t>& to) {
      from.fill(site_);
      site_.each(nodes_, JoinAggregate{links(), from.data(), to.data()}, bytes_of_links(nodes_));
    };
    join(result_.of_node, halfway);
    join(halfway, result_.of_node);
    result_.of_node.fill(site_);
  }

  const SetupSite& site_;
  const Communicator& comm_;
  const LevelMatrix& level_;
  const DeviceBlocks& a_;
  std::int64_t nodes_;
  SharedList<std::int32_t> counts_;  // these three are the strong links
  SharedList<std::int32_t> neighbours_;
  SharedList<float> weights_;
  HaloList<std::uint32_t> states_;
  Aggregates result_;
};

}  // namespace

void number_roots(const SetupSite& site, const LevelMatrix& level,
                  const SharedList<std::int64_t>& is_root, Aggregates& aggregates) {
  std::int64_t count = 0;
  agree(site.comm, [&] {
    count = site.counts_to_starts(is_root);
    aggregates.of_node = {site, level.halo};
  });
  aggregates.roots = RowPartition::gather(site.comm, count);
  const std::int64_t nodes = level.a.local_rows();
  const SharedList<std::int64_t>& all = aggregates.of_node.all();
  if (all.size() > nodes) site.each(all.size(), FillList<std::int64_t>{no_aggregate, all.data()});
  site.each(nodes, NumberRoots{is_root.data(), aggregates.roots.of(site.comm.rank()).first,
                               aggregates.of_node.data()});
}

Aggregates aggregate(const SetupSite& site, const LevelMatrix& level,
                     const ScalarStrength& strength, const DeviceBlocks* transpose) {
  return Aggregator(site, level).run(strength, transpose != nullptr ? *transpose : level.a);
}

}  // namespace foxgrid::detail
