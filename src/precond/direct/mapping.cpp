#include "precond/direct/mapping.hpp"

#include <array>

namespace foxgrid::detail {
namespace {

// The squarest grid. More columns than rows leave a panel to fewer ranks, who wait for each other.
FrontTeam team_of(Range ranks) {
  const auto size = static_cast<int>(ranks.size());
  int rows = 1;
  for (int r = 2; r * r <= size; ++r) rows = size % r == 0 ? r : rows;
  return {static_cast<int>(ranks.first), rows, size / rows};
}

class Mapper {
 public:
  Mapper(const AssemblyTree& tree, const std::vector<double>& work)
      : tree_(tree), work_(work), teams_(tree.fronts.size(), {.first = unmapped}) {}

  std::vector<FrontTeam> run(int ranks) && {
    std::vector<std::int32_t> roots;
    for (std::int32_t f = 0; f < std::ssize(teams_); ++f) {
      if (tree_.fronts[f].parent < 0) roots.push_back(f);
    }
    assign({0, ranks}, std::move(roots));
    for (auto f = std::ssize(teams_) - 1; f >= 0; --f) {
      if (teams_[f].first == unmapped) teams_[f] = teams_[tree_.fronts[f].parent];
    }
    return std::move(teams_);
  }

 private:
  static constexpr int unmapped = -1;

  void assign(Range ranks, std::vector<std::int32_t> subtrees) {
    constexpr double tolerated_excess = 1.02;
    constexpr int most_splits = 32;
    // Less work than this is done before a message has gone to and fro.
    constexpr double least_shared_work = 2e5;
    if (ranks.size() == 1) {
      for (const std::int32_t root : subtrees) teams_[root] = team_of(ranks);
      return;
    }
    const std::int64_t middle = ranks.first + (ranks.size() + 1) / 2;
    const std::array<Range, 2> halves{{{ranks.first, middle}, {middle, ranks.last}}};
    for (int splits = 0; !subtrees.empty(); ++splits) {
      std::stable_sort(subtrees.begin(), subtrees.end(),
                       [&](std::int32_t a, std::int32_t b) { return work_[a] > work_[b]; });
      std::array<std::vector<std::int32_t>, 2> shares;
      std::array<double, 2> loads{};  // of each of a half's ranks
      double mean = 0;
      for (const std::int32_t root : subtrees) {
        const auto with_it = [&](int h) {
          return loads.at(h) + work_[root] / static_cast<double>(halves.at(h).size());
        };
        const int half = with_it(1) < with_it(0) ? 1 : 0;
        loads.at(half) = with_it(half);
        shares.at(half).push_back(root);
        mean += work_[root] / static_cast<double>(ranks.size());
      }
      const std::int32_t largest = subtrees.front();
      if (std::max(loads[0], loads[1]) <= tolerated_excess * mean || splits == most_splits ||
          work_[largest] < least_shared_work) {
        assign(halves[0], std::move(shares[0]));
        return assign(halves[1], std::move(shares[1]));
      }
      teams_[largest] = team_of(ranks);
      subtrees.erase(subtrees.begin());
      for (const std::int32_t child : tree_.children_of(largest)) subtrees.push_back(child);
    }
  }

  const AssemblyTree& tree_;
  const std::vector<double>& work_;
  std::vector<FrontTeam> teams_;
};

}  // namespace

std::vector<double> subtree_work(const AssemblyTree& tree) {
  constexpr double per_moved_entry = 50;
  std::vector<double> work(tree.fronts.size());
  for (std::size_t f = 0; f < work.size(); ++f) {
    const AssemblyTree::Node& front = tree.fronts[f];
    const FactorCounts counts = FactorCounts::of(front.pivots, front.border());
    work[f] += counts.operations +
               per_moved_entry * (3 * counts.entries + 0.5 * front.border() * front.border());
    if (front.parent >= 0) work[front.parent] += work[f];
  }
  return work;
}

std::vector<FrontTeam> map_to_ranks(const AssemblyTree& tree, const std::vector<double>& work,
                                    int ranks) {
  return Mapper(tree, work).run(ranks);
}

}  // namespace foxgrid::detail
