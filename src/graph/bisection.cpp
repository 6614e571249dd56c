#include "graph/bisection.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <numeric>
#include <optional>
#include <utility>

#include "kernels/base/integers.hpp"

namespace foxgrid::detail {
namespace {

using Vertices = std::vector<std::int32_t>;

// Breadth first. Other components follow that of the start.
Vertices search_from(const WeightedGraph& graph, std::int32_t start) {
  Vertices found(graph.size() + 1, start);
  Vertices is_new(graph.size(), 1);
  is_new[start] = 0;
  for (std::int32_t head = 0, count = 1, other = 0; count < graph.size(); ++head) {
    if (head == count) {
      while (is_new[other] == 0) ++other;
      is_new[found[count++] = other] = 0;
    }
    for (const auto [to, weight] : graph.around(found[head])) {
      found[count] = to;
      count += std::exchange(is_new[to], 0);
    }
  }
  found.pop_back();
  return found;
}

// Two sides of a graph, of which the first should weigh `target`.
class Halves {
 public:
  // The first side starts as the first vertices of `sweep`.
  Halves(const WeightedGraph& graph, const Vertices& sweep, std::int64_t target, std::int64_t slack)
      : graph_(&graph),
        slack_(slack),
        excess_(-target),
        sides_(graph.size(), 1),
        gains_(graph.size()) {
    for (const std::int32_t v : sweep) {
      if (2 * excess_ + graph.weights[v] > 0) break;
      sides_[v] = 0;
      excess_ += graph.weights[v];
    }
    for (std::int32_t v = 0; v < graph.size(); ++v) {
      std::int64_t all = 0;
      std::int64_t across = 0;
      for (const auto [to, weight] : graph.around(v)) {
        all += weight;
        across += std::int64_t{weight} * (sides_[to] ^ sides_[v]);
      }
      gains_[v] = {2 * across - all, -all};
      cut_ += across * sides_[v];
    }
  }

  [[nodiscard]] int side(std::int32_t v) const { return sides_[v]; }
  [[nodiscard]] std::int64_t cut() const { return cut_; }
  [[nodiscard]] std::int64_t excess() const { return excess_; }

  // Has the first side weigh `more` than it does now, once it is improved.
  void aim_at(std::int64_t more, std::int64_t slack) {
    excess_ = -more;
    slack_ = slack;
  }

  void improve() {
    constexpr int most_passes = 4;
    for (int pass = 0; pass < most_passes && try_moves();) ++pass;
  }

 private:
  // What moving a vertex would take off the cut: now, and if it had no link across.
  struct Gain {
    std::int64_t now;
    std::int64_t inside;
  };

  // A pass of Fiduccia and Mattheyses: moves the best vertex of the heavier side, each at most
  // once, and goes back to the best state on the way. Returns whether that is a new one.
  bool try_moves() {
    const std::int32_t n = graph_->size();
    std::array<Vertices, 2> candidates;
    Vertices is_seen(n);
    const auto offer = [&](std::int32_t v) {
      if (std::exchange(is_seen[v], 1) == 0) candidates[sides_[v]].push_back(v);
    };
    for (std::int32_t v = 0; v < n; ++v) {
      if (gains_[v].now > gains_[v].inside) offer(v);
    }
    const std::size_t patience = 8 + (candidates[0].size() + candidates[1].size()) / 8;
    Vertices moved;
    std::size_t best_moves = 0;
    for (auto best = cost(); moved.size() < best_moves + patience;) {
      Vertices& heavier = candidates[excess_ > 0 ? 0 : 1];
      if (heavier.empty()) break;
      const std::int32_t v = take_best(heavier);
      move(v);
      moved.push_back(v);
      for (const auto [to, weight] : graph_->around(v)) offer(to);
      if (cost() >= best) continue;
      best = cost();
      best_moves = moved.size();
    }
    for (; moved.size() > best_moves; moved.pop_back()) move(moved.back());
    return best_moves > 0;
  }

  [[nodiscard]] std::pair<std::int64_t, std::int64_t> cost() const {
    return {std::max(std::abs(excess_), slack_), cut_};
  }

  // A cut has so few vertices that a heap would not repay its upkeep.
  std::int32_t take_best(Vertices& candidates) const {
    std::size_t best = 0;
    std::int64_t highest = std::numeric_limits<std::int64_t>::min();
    for (std::size_t i = 0; i < candidates.size(); ++i) {
      const std::int64_t gain = gains_[candidates[i]].now;
      best = gain > highest ? i : best;
      highest = std::max(highest, gain);
    }
    const std::int32_t v = std::exchange(candidates[best], candidates.back());
    candidates.pop_back();
    return v;
  }

  void move(std::int32_t v) {
    const int side = sides_[v] ^= 1;
    excess_ += side == 0 ? graph_->weights[v] : -graph_->weights[v];
    cut_ -= gains_[v].now;
    gains_[v].now = -gains_[v].now;
    for (const auto [to, weight] : graph_->around(v))
      gains_[to].now += std::int64_t{weight} * (4 * (sides_[to] ^ side) - 2);
  }

  const WeightedGraph* graph_;
  std::int64_t slack_;
  std::int64_t excess_;  // of the first side
  std::int64_t cut_ = 0;
  Vertices sides_;
  std::vector<Gain> gains_;
};

// All pieces are halved in turn, so that each sees its neighbours at about its own size.
class RecursiveBisection {
 public:
  RecursiveBisection(const WeightedGraph& graph, std::span<const double> lengths)
      : graph_(graph), lengths_(lengths), order_(graph.size()), places_(graph.size()) {
    std::iota(order_.begin(), order_.end(), 0);
    places_ = order_;
    total_ = std::accumulate(graph.weights.begin(), graph.weights.end(), std::int64_t{0});
  }

  Bisection run() && {
    std::vector<std::vector<double>> ends;
    std::vector<Range> pieces{{0, graph_.size()}};
    for (std::int64_t halves = 2; halves < graph_.size(); halves *= 2) {
      std::vector<Range> next;
      ends.emplace_back();
      std::int64_t before = 0;
      length_before_ = 0;
      for (std::int64_t i = 0; i < std::ssize(pieces); ++i) {
        const Range own = pieces[i];
        extract(own, {next.empty() ? 0 : next.back().first,
                      pieces[std::min(i + 1, std::ssize(pieces) - 1)].last});
        const std::int64_t middle =
            halve(own, even_share(total_, 2 * i + 1, halves).first - before, halves <= 64 ? 3 : 1);
        next.insert(next.end(), {{own.first, middle}, {middle, own.last}});
        before += weight_;
        ends.back().push_back(length_before_ + length_of({own.first, middle}));
        ends.back().push_back(length_before_ += length_);
      }
      pieces = std::move(next);
    }
    return {std::move(places_), std::move(ends)};
  }

 private:
  // A link to the piece before or after counts as so many to others.
  static constexpr std::int64_t near_pull = 16;

  [[nodiscard]] double length_of(Range places) const {
    double length = 0;
    for (std::int64_t place = places.first; place < places.last; ++place)
      length += lengths_[order_[place]];
    return length;
  }

  // `near` reaches from the piece before to the piece after.
  void extract(Range own, Range near) {
    piece_.starts.resize(1);
    piece_.links.resize(graph_.links.size() + 1);
    piece_.weights.clear();
    pulls_.clear();
    weight_ = 0;
    length_ = length_of(own);
    std::int64_t count = 0;
    for (std::int64_t place = own.first; place < own.last; ++place) {
      std::int64_t pull = 0;
      for (const auto [to, weight] : graph_.around(order_[place])) {
        const std::int64_t other = places_[to];
        const int way = (other >= own.last ? 1 : 0) - (other < own.first ? 1 : 0);
        piece_.links[count] = {static_cast<std::int32_t>(other - own.first), weight};
        count += 1 - way * way;
        const bool is_near = static_cast<std::uint64_t>(other - near.first) <
                             static_cast<std::uint64_t>(near.size());
        pull += std::int64_t{weight} * way * (is_near ? near_pull : 1);
      }
      piece_.starts.push_back(count);
      piece_.weights.push_back(graph_.weights[order_[place]]);
      pulls_.push_back(pull);
      weight_ += piece_.weights.back();
    }
  }

  // Positive if the second side is more strongly linked to what follows than the first is.
  [[nodiscard]] std::int64_t agreement(const Halves& halves) const {
    std::int64_t sum = 0;
    for (std::int32_t v = 0; v < piece_.size(); ++v) sum += pulls_[v] * (2 * halves.side(v) - 1);
    return sum;
  }

  // Moves the cut to the whole length that is nearest to its target.
  void snap(Halves& halves, Range own) const {
    const double density = static_cast<double>(weight_) / length_;
    double end = length_before_;
    for (std::int32_t v = 0; v < piece_.size(); ++v)
      end += halves.side(v) == 0 ? lengths_[order_[own.first + v]] : 0;
    const double wanted = std::round(end - static_cast<double>(halves.excess()) / density);
    halves.aim_at(std::llround((wanted - end) * density), weight_ / own.size() / 2);
    halves.improve();
  }

  // Returns the first place of the second half. The attempts sweep from the two ends of the piece,
  // and then from its side. Among cuts of about the same weight, the one that agrees most wins.
  std::int64_t halve(Range own, std::int64_t target, int tries) {
    if (own.size() < 2) return own.last;
    const std::int64_t slack = std::max(weight_ / own.size() / 2, weight_ / 200);
    std::optional<Halves> best;
    std::int64_t least = 0;
    std::int32_t start = search_from(piece_, 0).back();
    for (int attempt = 0; attempt < tries; ++attempt) {
      Vertices sweep = search_from(piece_, start);
      start = attempt == 0 ? sweep.back() : sweep[sweep.size() / 2];
      Halves halves(piece_, sweep, target, slack);
      if (agreement(halves) < 0) {
        std::reverse(sweep.begin(), sweep.end());
        halves = Halves(piece_, sweep, target, slack);
      }
      halves.improve();
      const std::int64_t cost = 16 * near_pull * halves.cut() - agreement(halves);
      if (best && cost >= least) continue;
      best = std::move(halves);
      least = cost;
    }
    if (length_ >= 2) snap(*best, own);
    const Vertices before(order_.begin() + own.first, order_.begin() + own.last);
    auto place = static_cast<std::int32_t>(own.first);
    std::int64_t middle = 0;
    for (const int side : {0, 1}) {
      middle = place;
      for (std::int32_t v = 0; v < piece_.size(); ++v) {
        if (best->side(v) != side) continue;
        order_[place] = before[v];
        places_[before[v]] = place++;
      }
    }
    return middle;
  }

  const WeightedGraph& graph_;
  std::span<const double> lengths_;
  std::int64_t total_ = 0;
  Vertices order_;
  Vertices places_;

  // The piece that is being halved.
  WeightedGraph piece_;
  std::int64_t weight_ = 0;
  double length_ = 0;
  double length_before_ = 0;
  std::vector<std::int64_t> pulls_;  // a vertex's links to later pieces, less those to earlier ones
};

}  // namespace

Bisection bisect(const WeightedGraph& graph, std::span<const double> lengths) {
  return RecursiveBisection(graph, lengths).run();
}

}  // namespace foxgrid::detail
