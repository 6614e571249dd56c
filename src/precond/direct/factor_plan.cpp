#include "precond/direct/factor_plan.hpp"

#include <algorithm>
#include <map>

#include "precond/direct/extend_add.hpp"

namespace foxgrid::detail {
namespace {

// Plans the places of blocks that come and go. Each takes the first gap that it fits.
class StackPlanner {
 public:
  std::int64_t take(std::int64_t size) {
    if (size == 0) return 0;
    const auto gap = std::find_if(gaps_.begin(), gaps_.end(),
                                  [&](const auto& one) { return one.second - one.first >= size; });
    const auto [first, last] = *gap;
    gaps_.erase(gap);
    if (first + size < last) gaps_[first + size] = last;
    peak_ = std::max(peak_, first + size);
    return first;
  }

  void give_back(std::int64_t first, std::int64_t size) {
    if (size == 0) return;
    std::int64_t last = first + size;
    if (const auto next = gaps_.extract(last)) last = next.mapped();
    const auto after = gaps_.upper_bound(first);
    const bool joins = after != gaps_.begin() && std::prev(after)->second == first;
    gaps_[joins ? std::prev(after)->first : first] = last;
  }

  [[nodiscard]] std::int64_t peak() const { return peak_; }

 private:
  std::map<std::int64_t, std::int64_t> gaps_{{0, INT64_MAX}};  // from first to last
  std::int64_t peak_ = 0;
};

// Marks this rank's fronts that are shared, that would keep its other threads idle, or that are
// large enough for a GPU, and all above them.
std::vector<std::uint8_t> choose_top(const FactorPlan& plan, const std::vector<double>& work,
                                     bool has_gpu) {
  constexpr int least_gpu_order = 2 * front_tile;
  constexpr double least_threaded_work = 2e6;
  const auto& fronts = plan.tree->fronts;
  const auto is_alone = [&](std::int32_t f) {
    return f >= 0 && plan.teams[f].size() == 1 && plan.teams[f].first == plan.rank;
  };
  double own_work = 0;
  for (std::int32_t f = 0; f < std::ssize(fronts); ++f)
    own_work += is_alone(f) && !is_alone(fronts[f].parent) ? work[f] : 0;
  const double most_work =
      plan.threads == 1 ? own_work : std::max(own_work / (8 * plan.threads), least_threaded_work);
  std::vector<std::uint8_t> is_top(fronts.size());
  for (std::int32_t f = 0; f < std::ssize(fronts); ++f) {
    if (!plan.teams[f].has(plan.rank)) continue;
    if (!is_alone(f) || work[f] > most_work || (has_gpu && fronts[f].order > least_gpu_order))
      is_top[f] = 1;
    if (is_top[f] != 0 && fronts[f].parent >= 0) is_top[fronts[f].parent] = 1;
  }
  return is_top;
}

// The teams finish in the order of their sizes, so all ranks come to a shared front in one order.
void list_fronts(FactorPlan& plan, const std::vector<double>& work,
                 const std::vector<std::uint8_t>& is_top) {
  const auto& fronts = plan.tree->fronts;
  std::vector<std::int32_t> roots;
  std::vector<std::int32_t> top;
  for (std::int32_t f = 0; f < std::ssize(fronts); ++f) {
    if (is_top[f] != 0) {
      top.push_back(f);
    } else if (plan.teams[f].has(plan.rank) &&
               (fronts[f].parent < 0 || is_top[fronts[f].parent] != 0)) {
      roots.push_back(f);
    }
  }
  std::stable_sort(roots.begin(), roots.end(), [&](auto a, auto b) { return work[a] > work[b]; });
  std::stable_sort(top.begin(), top.end(),
                   [&](auto a, auto b) { return plan.teams[a].size() < plan.teams[b].size(); });

  const auto add = [&](std::int32_t f) {
    const FrontShape shape = plan.shape_at(f, plan.rank);
    plan.own_index[f] = static_cast<std::int32_t>(plan.fronts.size());
    plan.fronts.push_back({f, shape, plan.factor_values, plan.pivot_count});
    plan.factor_values += shape.factor_values();
    plan.pivot_count += shape.pivots;
  };
  for (const std::int32_t root : roots) {
    std::int32_t first = root;
    while (!fronts[first].children.empty()) first = plan.tree->children_of(first).front();
    plan.subtrees.push_back({std::ssize(plan.fronts), std::ssize(plan.fronts) + root - first + 1});
    for (std::int32_t f = first; f <= root; ++f) add(f);
  }
  plan.top = {std::ssize(plan.fronts), std::ssize(plan.fronts) + std::ssize(top)};
  for (const std::int32_t f : top) add(f);
}

// What this rank sends and receives of a child's contribution.
std::int64_t message_values(const FactorPlan& plan, std::int32_t child) {
  const std::int32_t parent = plan.tree->fronts[child].parent;
  const FrontTeam& team = plan.teams[parent];
  std::vector<std::int32_t> rows;
  plan.tree->rows_in_parent(child, rows);
  ExtendAdd part;
  std::int64_t values = 0;
  for (int peer = team.first; peer < team.first + team.size(); ++peer) {
    for (const auto& [from, to] : {std::pair{plan.rank, peer}, {peer, plan.rank}}) {
      if (from == to || !plan.teams[child].has(from)) continue;
      part.select(plan.shape_at(child, from), plan.shape_at(parent, to), rows);
      values += part.message_values();
    }
  }
  return values;
}

void plan_stacks(FactorPlan& plan) {
  const auto free_children = [&](StackPlanner& stack, std::int32_t front) {
    for (const std::int32_t child : plan.tree->children_of(front)) {
      if (plan.own_index[child] >= 0)
        stack.give_back(plan.own(child).contribution, plan.own(child).shape.contribution_values());
    }
  };
  StackPlanner top;
  for (const Range subtree : plan.subtrees) {
    StackPlanner stack;
    for (auto i = subtree.first; i < subtree.last; ++i) {
      FactorPlan::OwnFront& front = plan.fronts[i];
      front.contribution =
          (i + 1 < subtree.last ? stack : top).take(front.shape.contribution_values());
      free_children(stack, front.number);
      plan.thread_panels = std::max(plan.thread_panels, PanelRoom::of(front.shape).values());
    }
    plan.thread_stack = std::max(plan.thread_stack, stack.peak());
  }
  plan.roots_values = top.peak();
  for (auto i = plan.top.first; i < plan.top.last; ++i) {
    FactorPlan::OwnFront& front = plan.fronts[i];
    std::int64_t messages = 0;
    for (const std::int32_t child : plan.tree->children_of(front.number))
      messages = std::max(messages, message_values(plan, child));
    front.contribution = top.take(front.shape.contribution_values());
    front.messages = top.take(messages);
    top.give_back(front.messages, messages);
    free_children(top, front.number);
    plan.top_panels = std::max(plan.top_panels, PanelRoom::of(front.shape).values());
  }
  plan.top_stack = top.peak();
}

}  // namespace

FactorPlan::FactorPlan(std::shared_ptr<const AssemblyTree> of, int side_count,
                       const Runtime& runtime)
    : tree(std::move(of)),
      sides(side_count),
      rank(runtime.comm().rank()),
      threads(runtime.threads()),
      own_index(tree->fronts.size(), -1) {
  const std::vector<double> work = subtree_work(*tree);
  teams = map_to_ranks(*tree, work, runtime.comm().size());
  list_fronts(*this, work, choose_top(*this, work, !runtime.device_is_host()));
  plan_stacks(*this);
}

std::int64_t FactorPlan::peak_values() const {
  return factor_values + 4 * pivot_count + std::max(subtree_stacks(), top_stack) +
         std::max(threads * thread_panels, top_panels);
}

}  // namespace foxgrid::detail
