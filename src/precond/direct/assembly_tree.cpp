#include "precond/direct/assembly_tree.hpp"

#include <numeric>
#include <tuple>
#include <utility>

namespace foxgrid::detail {
namespace {

using List = std::vector<std::int32_t>;
constexpr std::int32_t none = -1;

List inverse_of(const List& permutation) {
  List inverse(permutation.size());
  for (std::size_t i = 0; i < permutation.size(); ++i)
    inverse[permutation[i]] = static_cast<std::int32_t>(i);
  return inverse;
}

class TreeBuilder {
 public:
  TreeBuilder(const Graph& graph, List places)
      : graph_(graph),
        n_(graph.size()),
        place_(std::move(places)),
        first_unknown_(n_ + 1),
        twin_(n_, none) {
    std::partial_sum(graph.weights.begin(), graph.weights.end(), first_unknown_.begin() + 1);
  }

  AssemblyTree build(std::span<const Partnership> partnerships) && {
    if (!partnerships.empty()) delay_weak_unknowns(partnerships);
    vertex_ = inverse_of(place_);
    put_in_postorder(elimination_tree());
    find_supernodes();
    amalgamate();
    return number_fronts();
  }

 private:
  // Places that have the same border.
  struct Supernode {
    std::int32_t last;  // place
    std::int32_t pivots;
    std::int32_t border;
    Range places;  // in `borders_`, where those up to `last` no longer count
    std::int32_t first_child = none;
    std::int32_t sibling = none;
    std::int32_t parent = none;
    bool is_merged = false;  // into the parent
  };

  // A weak unknown moves to just after its partner, unless it is later already.
  void delay_weak_unknowns(std::span<const Partnership> partnerships) {
    const auto vertex_of = [&](std::int32_t unknown) {
      const auto after = std::upper_bound(first_unknown_.begin(), first_unknown_.end(), unknown);
      return static_cast<std::int32_t>(after - first_unknown_.begin() - 1);
    };
    std::vector<std::tuple<std::int32_t, int, std::int32_t>> keys;
    keys.reserve(n_);
    for (std::int32_t v = 0; v < n_; ++v) keys.emplace_back(place_[v], 0, v);
    for (const auto& [weak, partner, are_both_weak] : partnerships) {
      std::int32_t early = vertex_of(weak);
      std::int32_t late = vertex_of(partner);
      if (are_both_weak) {
        if (place_[early] > place_[late]) std::swap(early, late);
        twin_[early] = late;
        twin_[late] = early;
      }
      const std::int32_t after = std::get<0>(keys[late]);
      if (place_[early] < after) keys[early] = {after, are_both_weak ? 1 : 2, early};
    }
    std::sort(keys.begin(), keys.end());
    for (std::int32_t place = 0; place < n_; ++place) place_[std::get<2>(keys[place])] = place;
  }

  // Each place's parent, by Liu's algorithm.
  [[nodiscard]] List elimination_tree() const {
    List parent(n_, none);
    List ancestor(n_, none);
    for (std::int32_t j = 0; j < n_; ++j) {
      for (const std::int32_t u : graph_.around(vertex_[j])) {
        for (std::int32_t i = place_[u]; i < j;) {
          const std::int32_t next = std::exchange(ancestor[i], j);
          if (next == none) parent[i] = j;
          i = next == none ? j : next;
        }
      }
    }
    return parent;
  }

  void put_in_postorder(const List& parent) {
    List size(n_, 1);
    for (std::int32_t j = 0; j < n_; ++j) {
      if (parent[j] != none) size[parent[j]] += size[j];
    }
    // From the roots down, each subtree takes the last free places of its parent's.
    List moved_to(n_);
    List free_end(n_);
    std::int32_t roots_end = n_;
    for (std::int32_t j = n_ - 1; j >= 0; --j) {
      std::int32_t& end = parent[j] == none ? roots_end : free_end[parent[j]];
      free_end[j] = moved_to[j] = end - 1;
      end -= size[j];
    }
    parent_.resize(n_);
    for (std::int32_t j = 0; j < n_; ++j)
      parent_[moved_to[j]] = parent[j] == none ? none : moved_to[parent[j]];
    for (std::int32_t& place : place_) place = moved_to[place];
    vertex_ = inverse_of(place_);
  }

  [[nodiscard]] std::int32_t weight_at(std::int32_t place) const {
    return graph_.weights[vertex_[place]];
  }
  [[nodiscard]] std::span<const std::int32_t> border_of(const Supernode& node) const {
    return std::span(borders_).subspan(node.places.first, node.places.size());
  }

  // A place joins the supernode before it if that is its only child, and has all its neighbours.
  void find_supernodes() {
    List waiting(n_, none);  // for each place, the last of the supernodes that are its children
    List listed_by(n_, none);
    for (std::int32_t j = 0; j < n_; ++j) {
      const std::span<const std::int32_t> around = graph_.around(vertex_[j]);
      auto current = static_cast<std::int32_t>(supernodes_.size()) - 1;
      const bool joins = j > 0 && waiting[j] == current && supernodes_.back().sibling == none &&
                         std::all_of(around.begin(), around.end(), [&](std::int32_t u) {
                           return place_[u] < j || listed_by[place_[u]] == current;
                         });
      if (joins) {
        supernodes_.back().last = j;
        supernodes_.back().pivots += weight_at(j);
        supernodes_.back().border -= weight_at(j);
      } else {
        Supernode node{j, weight_at(j), 0, {std::ssize(borders_), 0}, waiting[j]};
        ++current;
        const auto list = [&](std::int32_t place) {
          if (place <= j || std::exchange(listed_by[place], current) == current) return;
          borders_.push_back(place);
          node.border += weight_at(place);
        };
        for (const std::int32_t u : around) list(place_[u]);
        for (std::int32_t c = waiting[j]; c != none; c = supernodes_[c].sibling) {
          supernodes_[c].parent = current;
          for (auto i = supernodes_[c].places.first; i < supernodes_[c].places.last; ++i)
            list(borders_[i]);
        }
        node.places.last = std::ssize(borders_);
        supernodes_.push_back(node);
      }
      if (parent_[j] != none)
        supernodes_.back().sibling = std::exchange(waiting[parent_[j]], current);
    }
  }

  // Whether the zeros of a joint front cost less than the child's assembly. All is in operations.
  static bool gains_by_merging(const Supernode& child, const Supernode& parent) {
    constexpr double per_stored_entry = 600;  // which is memory too
    constexpr double per_added_entry = 60;
    constexpr double per_front = 30'000;
    FactorCounts extra = FactorCounts::of(child.pivots + parent.pivots, parent.border);
    extra.add(FactorCounts::of(child.pivots, child.border), -1);
    extra.add(FactorCounts::of(parent.pivots, parent.border), -1);
    return extra.operations + per_stored_entry * extra.entries <=
           per_added_entry * child.border * child.border / 2 + per_front;
  }

  void amalgamate() {
    List children;
    for (Supernode& parent : supernodes_) {
      children.clear();
      for (std::int32_t c = parent.first_child; c != none; c = supernodes_[c].sibling)
        children.push_back(c);
      std::stable_sort(children.begin(), children.end(), [&](std::int32_t a, std::int32_t b) {
        return supernodes_[a].border > supernodes_[b].border;
      });
      for (const std::int32_t c : children) {
        Supernode& child = supernodes_[c];
        const std::int32_t twin = twin_[vertex_[child.last]];
        const bool parts_twins = twin != none && place_[twin] > child.last;
        child.is_merged = parts_twins || gains_by_merging(child, parent);
        if (child.is_merged) parent.pivots += child.pivots;
      }
    }
  }

  AssemblyTree number_fronts() {
    AssemblyTree tree;
    List front_of(supernodes_.size());
    for (std::size_t s = 0; s < supernodes_.size(); ++s) {
      const Supernode& node = supernodes_[s];
      if (node.is_merged) continue;
      front_of[s] = static_cast<std::int32_t>(tree.fronts.size());
      const auto first = static_cast<std::int32_t>(tree.front_at.size());
      tree.fronts.push_back({first, node.pivots, node.pivots + node.border, none, {}, {}});
      tree.front_at.insert(tree.front_at.end(), node.pivots, front_of[s]);
      tree.counts.add(FactorCounts::of(node.pivots, node.border));
    }
    for (auto s = std::ssize(supernodes_) - 1; s >= 0; --s) {
      const Supernode& node = supernodes_[s];
      if (node.is_merged) {
        front_of[s] = front_of[node.parent];
      } else if (node.parent != none) {
        tree.fronts[front_of[s]].parent = front_of[node.parent];
      }
    }
    place_unknowns(tree, front_of);
    for (std::size_t s = 0; s < supernodes_.size(); ++s) {
      if (!supernodes_[s].is_merged) list_runs(tree, tree.fronts[front_of[s]], supernodes_[s]);
    }
    list_children(tree);
    return tree;
  }

  // Twins come last in their front. Its last tile ends there, so no tile parts them.
  void place_unknowns(AssemblyTree& tree, const List& front_of) const {
    tree.position_of.resize(first_unknown_.back());
    List next;
    for (const AssemblyTree::Node& front : tree.fronts) next.push_back(front.first);
    const auto append = [&](std::int32_t front, std::int32_t v) {
      for (std::int32_t i = first_unknown_[v]; i < first_unknown_[v + 1]; ++i)
        tree.position_of[i] = next[front]++;
    };
    for (const bool twins : {false, true}) {
      for (std::int32_t j = 0, s = 0; j < n_; ++j) {
        if (j > supernodes_[s].last) ++s;
        const std::int32_t v = vertex_[j];
        if (twins != (twin_[v] != none) || (twins && place_[twin_[v]] > j)) continue;
        if (twins) append(front_of[s], twin_[v]);
        append(front_of[s], v);
      }
    }
  }

  void list_runs(AssemblyTree& tree, AssemblyTree::Node& front, const Supernode& node) {
    by_position_.clear();
    for (const std::int32_t place : border_of(node)) {
      if (place <= node.last) continue;
      const auto position =
          static_cast<std::uint64_t>(tree.position_of[first_unknown_[vertex_[place]]]);
      by_position_.push_back(position << 32U | weight_at(place));
    }
    std::sort(by_position_.begin(), by_position_.end());
    front.runs.first = std::ssize(tree.runs);
    std::int32_t row = front.pivots;
    std::int32_t run_end = none;
    for (const std::uint64_t both : by_position_) {
      const auto position = static_cast<std::int32_t>(both >> 32U);
      const auto weight = static_cast<std::int32_t>(both);
      if (position != run_end) tree.runs.push_back({position, row});
      run_end = position + weight;
      row += weight;
    }
    front.runs.last = std::ssize(tree.runs);
  }

  static void list_children(AssemblyTree& tree) {
    for (const AssemblyTree::Node& front : tree.fronts) {
      if (front.parent != none) ++tree.fronts[front.parent].children.last;
    }
    std::int64_t listed = 0;
    for (AssemblyTree::Node& front : tree.fronts)
      listed += std::exchange(front.children, {listed, listed}).last;
    tree.children.resize(listed);
    for (std::int32_t f = 0; f < std::ssize(tree.fronts); ++f) {
      if (const std::int32_t parent = tree.fronts[f].parent; parent != none)
        tree.children[tree.fronts[parent].children.last++] = f;
    }
  }

  const Graph& graph_;
  std::int32_t n_;
  // Of each vertex.
  List place_;
  List first_unknown_;
  List twin_;  // the other half of its 2 x 2 pivot
  // Of each place.
  List vertex_;
  List parent_;
  std::vector<Supernode> supernodes_;
  List borders_;
  std::vector<std::uint64_t> by_position_;
};

}  // namespace

std::vector<std::int32_t> AssemblyTree::rows_by_position(
    std::span<const std::int32_t> row_targets) const {
  List rows(position_of.size());
  for (std::int32_t i = 0; i < std::ssize(rows); ++i)
    rows[position_of[row_targets.empty() ? i : row_targets[i]]] = i;
  return rows;
}

void AssemblyTree::rows_in_parent(std::int32_t front, std::vector<std::int32_t>& rows) const {
  const Node& child = fronts[front];
  rows.resize(child.border());
  for (auto r = child.runs.first; r < child.runs.last; ++r) {
    const std::int32_t end = r + 1 < child.runs.last ? runs[r + 1].row : child.order;
    std::iota(rows.begin() + (runs[r].row - child.pivots), rows.begin() + (end - child.pivots),
              row_in(fronts[child.parent], runs[r].position));
  }
}

AssemblyTree build_assembly_tree(const Graph& graph, const std::vector<std::int32_t>& places,
                                 std::span<const Partnership> partnerships) {
  return TreeBuilder(graph, places).build(partnerships);
}

}  // namespace foxgrid::detail
