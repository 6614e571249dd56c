#include "graph/matching.hpp"

#include <algorithm>
#include <limits>
#include <queue>
#include <utility>

namespace foxgrid::detail {
namespace {

class Matcher {
 public:
  Matcher(std::span<const std::int64_t> starts, std::span<const CostedEntry> entries,
          std::vector<std::int64_t> row_duals)
      : starts_(starts),
        entries_(entries),
        n_(static_cast<std::int32_t>(row_duals.size())),
        column_of_(n_, none),
        row_of_(n_, none),
        u_(std::move(row_duals)),
        v_(n_, far),
        distance_(n_, far),
        reached_from_(n_),
        is_dead_end_(n_) {}

  Matching run() && {
    make_duals_tight();
    match_greedily(true);
    match_greedily(false);
    for (std::int32_t row = 0; row < n_; ++row) {
      if (column_of_[row] == none) augment_from(row);
    }
    for (std::int32_t row = 0, column = 0; row < n_; ++row) {
      if (column_of_[row] != none) continue;
      while (row_of_[column] != none) ++column;
      match(row, column);
    }
    return {std::move(column_of_), std::move(u_), std::move(v_)};
  }

 private:
  static constexpr std::int32_t none = -1;
  static constexpr std::int64_t far = std::numeric_limits<std::int64_t>::max() / 4;

  [[nodiscard]] std::span<const CostedEntry> entries_of(std::int32_t row) const {
    return entries_.subspan(starts_[row], starts_[row + 1] - starts_[row]);
  }
  [[nodiscard]] std::int64_t slack(std::int32_t row, CostedEntry entry) const {
    return entry.cost - u_[row] - v_[entry.column];
  }
  void match(std::int32_t row, std::int32_t column) {
    column_of_[row] = column;
    row_of_[column] = row;
  }

  void make_duals_tight() {
    for (std::int32_t row = 0; row < n_; ++row) {
      for (const auto [column, cost] : entries_of(row))
        v_[column] = std::min(v_[column], cost - u_[row]);
    }
    std::replace(v_.begin(), v_.end(), far, std::int64_t{0});
    for (std::int32_t row = 0; row < n_; ++row) {
      std::int64_t least = far;
      for (const CostedEntry entry : entries_of(row)) least = std::min(least, slack(row, entry));
      if (least < far) u_[row] += least;
    }
  }

  void match_greedily(bool on_diagonal) {
    for (std::int32_t row = 0; row < n_; ++row) {
      if (column_of_[row] != none) continue;
      for (const CostedEntry entry : entries_of(row)) {
        if ((on_diagonal && entry.column != row) || row_of_[entry.column] != none) continue;
        if (slack(row, entry) > 0) continue;
        match(row, entry.column);
        break;
      }
    }
  }

  // Dijkstra's search for the nearest free column.
  void augment_from(std::int32_t first) {
    using Reach = std::pair<std::int64_t, std::int32_t>;
    std::priority_queue<Reach, std::vector<Reach>, std::greater<>> queue;
    Reach nearest{far, none};
    touched_.clear();
    const auto reach_from = [&](std::int32_t row, std::int64_t so_far) {
      for (const CostedEntry entry : entries_of(row)) {
        const std::int32_t column = entry.column;
        const std::int64_t distance = so_far + slack(row, entry);
        if (distance >= std::min(distance_[column], nearest.first) || is_dead_end_[column] != 0)
          continue;
        if (std::exchange(distance_[column], distance) == far) touched_.push_back(column);
        reached_from_[column] = row;
        if (row_of_[column] == none) {
          nearest = {distance, column};
        } else {
          queue.emplace(distance, column);
        }
      }
    };
    reach_from(first, 0);
    while (!queue.empty() && queue.top().first < nearest.first) {
      const auto [distance, column] = queue.top();
      queue.pop();
      if (distance == distance_[column]) reach_from(row_of_[column], distance);
    }

    for (const std::int32_t column : touched_) {
      const std::int64_t gain = nearest.first - std::exchange(distance_[column], far);
      if (nearest.second == none) {
        is_dead_end_[column] = 1;  // no later path can pass it either
      } else if (gain > 0) {
        u_[row_of_[column]] += gain;
        v_[column] -= gain;
      }
    }
    if (nearest.second == none) return;
    u_[first] += nearest.first;
    for (std::int32_t column = nearest.second; column != none;) {
      const std::int32_t row = reached_from_[column];
      const std::int32_t freed = column_of_[row];
      match(row, column);
      column = freed;
    }
  }

  std::span<const std::int64_t> starts_;
  std::span<const CostedEntry> entries_;
  std::int32_t n_;
  std::vector<std::int32_t> column_of_;
  std::vector<std::int32_t> row_of_;
  std::vector<std::int64_t> u_;
  std::vector<std::int64_t> v_;
  // Of the columns, in a search.
  std::vector<std::int64_t> distance_;
  std::vector<std::int32_t> reached_from_;
  std::vector<std::int32_t> touched_;
  std::vector<std::uint8_t> is_dead_end_;
};

}  // namespace

Matching cheapest_matching(std::span<const std::int64_t> starts,
                           std::span<const CostedEntry> entries,
                           std::vector<std::int64_t> row_duals) {
  return Matcher(starts, entries, std::move(row_duals)).run();
}

}  // namespace foxgrid::detail
