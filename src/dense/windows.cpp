#include "dense/windows.hpp"

#include <algorithm>

namespace foxgrid::detail::fox {
namespace {

// Indices of a tile that are consecutive in the work and in storage.
struct Stretch {
  int sort_key;
  int owner;
  Range local;  // on the owner
};

std::vector<Stretch> stretches_of(const Cut& cut, int part, Range tile, const Dimension& stored) {
  const bool is_sorted = !cut.order || cut.order->is_one_block() || *cut.order == cut.work;
  if (is_sorted && stored == cut.work) return {{0, part, tile}};
  std::vector<Stretch> stretches;
  for (std::int64_t at = tile.first; at < tile.last;) {
    const std::int64_t index = cut.work.global(part, at);
    std::int64_t length =
        std::min({tile.last - at, cut.work.left_in_block(index), stored.left_in_block(index)});
    if (!is_sorted) length = std::min(length, cut.order->left_in_block(index));
    const int owner = stored.owner(index);
    const std::int64_t local = stored.count_below(owner, index);
    stretches.push_back({is_sorted ? 0 : cut.order->owner(index), owner, {local, local + length}});
    at += length;
  }
  if (!is_sorted) {
    std::stable_sort(stretches.begin(), stretches.end(),
                     [](const Stretch& x, const Stretch& y) { return x.sort_key < y.sort_key; });
  }
  return stretches;
}

void append_run(std::vector<Range>& runs, std::int64_t first, std::int64_t count) {
  if (runs.empty() || runs.back().last != first) runs.push_back({first, first});
  runs.back().last += count;
}

// The window at some positions of a tile. It gets the places of the first `owners` parts.
Window make_window(const std::vector<Stretch>& stretches, Range positions, int own_part, int owners,
                   int lanes, IndexLists& lists) {
  std::vector<Range> stored;
  std::vector<std::vector<Range>> places(owners);
  std::int64_t at = 0;
  for (const auto& [sort_key, owner, local] : stretches) {
    if (const Range common = overlap({at, at + local.size()}, positions); !common.empty()) {
      if (owner == own_part) append_run(stored, local.first + common.first - at, common.size());
      if (owner < owners) append_run(places[owner], common.first - positions.first, common.size());
    }
    at += local.size();
  }
  Window window{positions.size() * lanes, lists.add(stored, lanes), {}};
  for (const auto& runs : places) window.places.push_back(lists.add(runs, lanes));
  return window;
}

}  // namespace

Windows::Windows(const Cut& cut, const Wanted& wanted, const Dimension& stored, int rank, int lanes,
                 IndexLists& lists)
    : tiles_(ceil_div(cut.work.largest(), cut.width)), pieces_(cut.pieces) {
  for (int part = 0; part < cut.work.parts(); ++part) {
    for (std::int64_t number = 0; number < tiles_; ++number) {
      const Range tile = cut.work.tile(part, number, cut.width);
      const std::vector<Stretch> stretches = stretches_of(cut, part, tile, stored);
      for (int piece = 0; piece < pieces_; ++piece) {
        const bool is_wanted = part == wanted.part.value_or(part) && piece == wanted.piece;
        windows_.push_back(make_window(stretches, even_share(tile.size(), piece, pieces_),
                                       stored.part_of(rank), is_wanted ? stored.parts() : 0, lanes,
                                       lists));
      }
    }
  }
}

}  // namespace foxgrid::detail::fox
