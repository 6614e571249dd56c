#include "precond/amg/leader_trees.hpp"

#include <climits>

namespace foxgrid::detail {

Aggregates leader_trees(const SetupSite& site, const LevelMatrix& level,
                        const SharedList<const double>& mode) {
  // Few trees are deeper, unless the weights rise steadily along chains of nodes.
  constexpr int usual_depth = 4;
  const DeviceBlocks& a = level.a;
  const std::int64_t nodes = a.local_rows();
  const std::int64_t first = a.rows.of(site.comm.rank()).first;
  Aggregates result;
  HaloList<Candidate> candidates;
  SharedList<std::int32_t> leaders;
  HaloList<std::uint32_t> priorities;  // of the leaders
  HaloList<std::int64_t> is_reached;
  HaloList<std::int64_t> spare;
  SharedList<std::int64_t> is_root;
  agree(site.comm, [&] {
    candidates = {site, level.halo};
    leaders = site.make<std::int32_t>(nodes);
    priorities = {site, level.halo};
    is_reached = {site, level.halo};
    spare = {site, level.halo};
    is_root = site.make<std::int64_t>(nodes + 1);
    result.is_strong = site.zeros<std::uint8_t>(a.columns.size());
  });
  const auto hand_down = [&](const HaloList<std::int64_t>& labels, std::int64_t none, int rounds) {
    for (bool has_changed = true; has_changed && rounds-- > 0;) {
      labels.fill(site);
      agree(site.comm, [&] {
        const auto flag = site.zeros<std::uint32_t>(1);
        site.each(nodes,
                  FollowLeader{leaders.data(), none, labels.data(), spare.data(), flag.data()});
        site.copy(spare.own(), labels.data());
        has_changed = site.read(flag) != 0;
      });
      has_changed = site.comm.any(has_changed);
    }
  };

  site.each(nodes, NameCandidates{mode.data(), first, candidates.data()});
  candidates.fill(site);
  site.each(nodes, ChooseLeader{a.view(), candidates.data(), leaders.data(), priorities.data()},
            a.bytes());
  priorities.fill(site);
  site.each(nodes, MarkRoots{leaders.data(), priorities.data(), first, nullptr, is_reached.data()});
  hand_down(is_reached, 0, usual_depth);
  site.each(nodes,
            MarkRoots{leaders.data(), priorities.data(), first, is_reached.data(), is_root.data()});
  number_roots(site, level, is_root, result);
  // The last round changes nothing, so the ghosts are up to date.
  hand_down(result.of_node, no_aggregate, INT_MAX);
  return result;
}

}  // namespace foxgrid::detail
