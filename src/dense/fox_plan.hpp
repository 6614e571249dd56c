// Which indices of k each step of Fox's algorithm multiplies.
//
// Slab r is the indices of k whose rows of B lie on process row r. A panel is at most `width`
// consecutive ones of a slab. Within it they are ordered by the process column that has those
// columns of A, so that each owner's part is one message.
#pragma once

#include <cstdint>
#include <vector>

#include "dense/index_lists.hpp"
#include "mpi/block_cyclic.hpp"

namespace foxgrid::detail {

struct Piece {
  int owner = 0;  // the process column
  Range columns;  // of the panel
};

struct Panel {
  std::int64_t width = 0;
  std::vector<Piece> a_pieces;
  IndexLists::Handle a_columns;  // this rank's local columns of A, if it owns a piece
  IndexLists::Handle b_rows;     // this rank's local rows of B, if the slab is its own
};

struct FoxPlan {
  FoxPlan() = default;
  FoxPlan(const Axis& a_cols, const Axis& b_rows, std::int64_t width);

  // Step t is stage t % P of each slab's panel t / P. At stage s, process row p has slab p + s.
  std::vector<Panel> steps;
  IndexLists lists;
};

// The widest panel for which two slots fit the workspace. All ranks get the same.
std::int64_t panel_width(const BlockCyclic& c, const Axis& b_rows, std::int64_t value_bytes,
                         std::int64_t workspace_bytes, bool on_gpu = false);

}  // namespace foxgrid::detail
