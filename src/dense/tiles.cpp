#include "dense/tiles.hpp"

#include <algorithm>
#include <optional>
#include <utility>

namespace foxgrid::detail {
namespace {

// Indices of a tile that are consecutive both in the work and in storage.
struct Stretch {
  int sort_key;
  int owner;
  Range local;  // on the owner
};

// A tile's stretches, in its order. With `only_stored_here` it steps over those of other parts, so
// that a rank need not walk the whole axis.
std::vector<Stretch> stretches_of(const Tiling& tiling, int part, Range tile, const Axis& stored,
                                  bool only_stored_here) {
  const Axis work = tiling.work.at(part);
  const Axis& order = tiling.order ? *tiling.order : work;
  const bool is_sorted = order.is_one_block() || order.matches(work);
  if (is_sorted && stored.matches(work)) return {{0, part, tile}};

  std::vector<Stretch> stretches;
  for (std::int64_t at = tile.first; at < tile.last;) {
    const std::int64_t index = work.global(at);
    const int owner = stored.owner(index);
    if (only_stored_here && owner != stored.own) {
      const std::int64_t next_stored_here = stored.global(stored.count_below(index));
      at = work.count_below(next_stored_here);
      continue;
    }
    std::int64_t length =
        std::min({tile.last - at, work.left_in_block(index), stored.left_in_block(index)});
    if (!is_sorted) length = std::min(length, order.left_in_block(index));
    const std::int64_t local = stored.local(index);
    stretches.push_back({is_sorted ? 0 : order.owner(index), owner, {local, local + length}});
    at += length;
  }
  if (!is_sorted) {
    std::stable_sort(stretches.begin(), stretches.end(),
                     [](const Stretch& x, const Stretch& y) { return x.sort_key < y.sort_key; });
  }
  return stretches;
}

// Deals a part's indices to tiles that mix their owners. Sorted by owner, they are cut into as many
// equal strands as there are owners, and are taken from the strands in turn.
class Strands {
 public:
  explicit Strands(std::vector<Stretch> of_part) : stretches_(std::move(of_part)) {
    for (std::size_t i = 0; i < stretches_.size(); ++i) {
      starts_.push_back(starts_.back() + stretches_[i].local.size());
      if (i == 0 || stretches_[i].sort_key != stretches_[i - 1].sort_key) ++count_;
    }
  }

  // They are sorted by owner too.
  [[nodiscard]] std::vector<Stretch> stretches_in(Range tile) const {
    std::vector<Stretch> taken;
    for (std::int64_t strand = 0; strand < count_; ++strand) {
      const std::int64_t start = even_share(starts_.back(), strand, count_).first;
      const auto reached = [&](std::int64_t turns) {
        return start + even_share(turns, strand, count_).size();
      };
      const Range wanted{reached(tile.first), reached(tile.last)};
      if (wanted.empty()) continue;
      auto i = std::upper_bound(starts_.begin(), starts_.end(), wanted.first) - starts_.begin() - 1;
      for (; starts_[i] < wanted.last; ++i) {
        const Range common = overlap({starts_[i], starts_[i + 1]}, wanted);
        Stretch& piece = taken.emplace_back(stretches_[i]);
        piece.local.first += common.first - starts_[i];
        piece.local.last = piece.local.first + common.size();
      }
    }
    return taken;
  }

 private:
  std::vector<Stretch> stretches_;
  std::vector<std::int64_t> starts_{0};  // of each stretch, and the end of the last
  std::int64_t count_ = 0;
};

void append_run(std::vector<Range>& runs, std::int64_t first, std::int64_t count) {
  if (runs.empty() || runs.back().last != first) runs.push_back({first, first});
  runs.back().last += count;
}

// `piece` is a range of positions in the tile that the stretches make up.
TileSide side_of(const std::vector<Stretch>& stretches, Range piece, const Axis& stored,
                 bool needs_positions, int reals_per_index, IndexLists& lists) {
  std::vector<Range> stored_here;
  std::vector<std::vector<Range>> positions(needs_positions ? stored.parts : 0);
  std::int64_t at = 0;
  for (const auto& [sort_key, owner, local] : stretches) {
    if (const Range common = overlap({at, at + local.size()}, piece); !common.empty()) {
      if (owner == stored.own)
        append_run(stored_here, local.first + common.first - at, common.size());
      if (needs_positions) append_run(positions[owner], common.first - piece.first, common.size());
    }
    at += local.size();
  }
  TileSide side{piece.size() * reals_per_index, lists.add(stored_here, reals_per_index), {}};
  for (const auto& runs : positions) side.positions.push_back(lists.add(runs, reals_per_index));
  return side;
}

}  // namespace

AxisTiles::AxisTiles(const Tiling& tiling, const Axis& stored, int reals_per_index,
                     IndexLists& lists)
    : work_(tiling.work), count_(tiling.count()), pieces_(tiling.pieces) {
  for (int part = 0; part < work_.parts; ++part) {
    const bool is_visited = tiling.visits_all_parts || part == work_.own;
    // Where a piece begins depends on all the stretches before it.
    const bool only_stored_here = !is_visited && pieces_ == 1;
    std::optional<Strands> strands;
    if (tiling.mixes_owners)
      strands.emplace(stretches_of(tiling, part, {0, work_.at(part).count()}, stored, false));
    for (std::int64_t number = 0; number < count_; ++number) {
      const Range tile = tiling.tile(part, number);
      const auto stretches = strands ? strands->stretches_in(tile)
                                     : stretches_of(tiling, part, tile, stored, only_stored_here);
      for (int piece = 0; piece < pieces_; ++piece) {
        sides_.push_back(side_of(stretches, even_share(tile.size(), piece, pieces_), stored,
                                 is_visited && piece == tiling.own_piece, reals_per_index, lists));
      }
    }
  }
}

std::int64_t AxisTiles::most_stored() const {
  std::int64_t most = 0;
  for (const TileSide& side : sides_) most = std::max(most, side.stored.count);
  return most;
}

std::int64_t AxisTiles::most_from_one_part() const {
  std::int64_t most = 0;
  for (const TileSide& side : sides_) {
    for (const IndexLists::Handle& of_part : side.positions) most = std::max(most, of_part.count);
  }
  return most;
}

}  // namespace foxgrid::detail
