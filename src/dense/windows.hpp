// Where the indices that a step works on are stored.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "dense/dimension.hpp"
#include "dense/index_lists.hpp"

namespace foxgrid::detail::fox {

// How the work along m, n or k is divided. Each part's indices are cut into tiles of `width`, and
// each tile into `pieces` windows.
struct Cut {
  Dimension work;
  std::int64_t width = 1;
  // If given, a tile's indices are sorted by their owners here, so that each has one run of it.
  std::optional<Dimension> order = {};
  int pieces = 1;
};

struct Window {
  std::int64_t size = 0;
  // The local indices of what this rank stores of it, in the window's order.
  IndexLists::Handle stored;
  // For each part of the stored dimension, the places of its indices in the window.
  std::vector<IndexLists::Handle> places;

  [[nodiscard]] bool is_stored_as_a_run() const { return stored.is_run && stored.count == size; }
};

// The windows of a cut, against one dimension of a matrix. Sizes and indices count real numbers,
// of which the rows of a complex matrix have two `lanes`.
class Windows {
 public:
  // A window has `places` only if it is of this piece, and of this part if one is given.
  struct Wanted {
    std::optional<int> part;
    int piece = 0;
  };

  Windows() = default;
  Windows(const Cut& cut, const Wanted& wanted, const Dimension& stored, int rank, int lanes,
          IndexLists& lists);

  [[nodiscard]] const Window& at(int part, std::int64_t tile, int piece = 0) const {
    return windows_[(part * tiles_ + tile) * pieces_ + piece];
  }

 private:
  std::int64_t tiles_ = 0;
  int pieces_ = 1;
  std::vector<Window> windows_;
};

}  // namespace foxgrid::detail::fox
