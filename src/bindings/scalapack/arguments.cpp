#include "bindings/scalapack/arguments.hpp"

#include <fmt/core.h>

#include <utility>

namespace foxgrid::detail::pblas {
namespace {

constexpr int plain_type = 1;
constexpr int type_with_first_blocks = 2;

// Errors name a descriptor's entries by their places in the longer type, counted from 1. Where
// there are two, the columns' follows the rows'.
enum Entry {
  type_entry = 1,
  context_entry,
  size_entry,
  first_block_entry = 5,
  block_entry = 7,
  source_entry = 9,
  leading_entry = 11
};

std::optional<Transposition> read_flag(char flag) {
  if (flag == 'N' || flag == 'n') return Transposition::none;
  if (flag == 'T' || flag == 't') return Transposition::plain;
  if (flag == 'C' || flag == 'c') return Transposition::conjugate;
  return std::nullopt;
}

class EarliestFault {
 public:
  // `entry` is 0 for a scalar.
  template <class... Args>
  void require(bool holds, int position, int entry, fmt::format_string<Args...> format,
               Args&&... args) {
    const int order = 100 * position + entry;
    if (holds || (fault_ && order_ <= order)) return;
    order_ = order;
    fault_ = {entry == 0 ? -position : -order, fmt::format(format, std::forward<Args>(args)...)};
  }

  [[nodiscard]] const std::optional<Fault>& get() const { return fault_; }

 private:
  int order_ = 0;
  std::optional<Fault> fault_;
};

// The descriptor is argument `position`, after the first row and the first column.
void check_matrix(const MatrixArgument& x, char name, int position, const BlacsGrid& grid,
                  EarliestFault& faults) {
  const bool has_type = x.type == plain_type || x.type == type_with_first_blocks;
  faults.require(has_type, position, type_entry, "{}'s descriptor has type {}, and not 1 or 2",
                 name, x.type);
  faults.require(x.context == grid.context, position, context_entry,
                 "{} has context {}, and A has {}; they must be the same", name, x.context,
                 grid.context);

  const bool is_empty = x.extents[0].count == 0 || x.extents[1].count == 0;
  const bool has_entries = x.extents[0].size > 0 && x.extents[1].size > 0;
  for (const int side : {0, 1}) {
    const Extent& e = x.extents[side];
    const char* what = side == 0 ? "row" : "column";
    const int parts = side == 0 ? grid.rows : grid.cols;
    const int start_position = position - 2 + side;
    faults.require(e.count >= 0, e.count_position, 0, "{} {}s of {} are asked for", e.count, what,
                   name);
    faults.require(e.start >= 1, start_position, 0, "{} starts at {} {}; the first is 1", name,
                   what, e.start);
    if (!has_type || x.context != grid.context || e.start < 1) continue;
    faults.require(is_empty || !has_entries || e.range().last <= e.size, start_position, 0,
                   "{}s {} to {} of {} are asked for, but it has {}", what, e.start, e.range().last,
                   name, e.size);
    faults.require(e.size >= (is_empty ? 0 : 1), position, size_entry + side,
                   "{}'s descriptor gives it {} {}s", name, e.size, what);
    faults.require(e.first_block >= 1, position, first_block_entry + side,
                   "{}'s first block has {} {}s; it needs at least 1", name, e.first_block, what);
    faults.require(e.block >= 1, position, block_entry + side,
                   "{}'s blocks have {} {}s; they need at least 1", name, e.block, what);
    faults.require(e.source >= -1 && e.source < parts, position, source_entry + side,
                   "{} starts on process {} {}, which must be from -1 to {}", name, what, e.source,
                   parts - 1);
  }
  if (faults.get()) return;

  const auto [rows, cols] = x.layout(grid);
  const bool stores_some = !is_empty && cols.count() > 0;
  const std::int64_t least = std::max<std::int64_t>(1, stores_some ? rows.count() : 0);
  faults.require(x.leading_dimension >= least, position, leading_entry,
                 "{}'s leading dimension is {}; this rank needs at least {}", name,
                 x.leading_dimension, least);
}

}  // namespace

MatrixArgument::MatrixArgument(int first_row, int first_col, const int* descriptor)
    : type(descriptor[0]), context(descriptor[1]) {
  extents[0].start = first_row;
  extents[1].start = first_col;
  if (type != plain_type && type != type_with_first_blocks) return;
  // The plain type lacks two entries, and its first blocks are as the others.
  const int missing = type == plain_type ? 2 : 0;
  for (const int side : {0, 1}) {
    extents[side].size = descriptor[size_entry - 1 + side];
    extents[side].first_block = descriptor[first_block_entry - 1 + side];
    extents[side].block = descriptor[block_entry - 1 - missing + side];
    extents[side].source = descriptor[source_entry - 1 - missing + side];
  }
  leading_dimension = descriptor[leading_entry - 1 - missing];
}

BlockCyclic MatrixArgument::layout(const BlacsGrid& grid) const {
  const auto axis = [](const Extent& e, int parts, int own) {
    if (e.source < 0) return Axis::whole(e.size);
    return Axis{e.size, e.block, parts, own, e.source, e.block - e.first_block};
  };
  return {axis(extents[0], grid.rows, grid.row), axis(extents[1], grid.cols, grid.col), grid.cols};
}

Arguments::Arguments(char flag_a, char flag_b, int m, int n, int k, const MatrixArgument& of_a,
                     const MatrixArgument& of_b, const MatrixArgument& of_c)
    : op_a(read_flag(flag_a)), op_b(read_flag(flag_b)), a(of_a), b(of_b), c(of_c) {
  const auto set = [](Extent& e, int count, int position) {
    e.count = count;
    e.count_position = position;
  };
  const int a_rows = op_a == Transposition::none ? 0 : 1;
  const int b_rows = op_b == Transposition::none ? 0 : 1;
  set(a.extents[a_rows], m, 3);
  set(c.extents[0], m, 3);
  set(b.extents[1 - b_rows], n, 4);
  set(c.extents[1], n, 4);
  set(a.extents[1 - a_rows], k, 5);
  set(b.extents[b_rows], k, 5);
}

std::optional<Fault> Arguments::fault(const BlacsGrid& grid) const {
  constexpr int a_position = 10;
  constexpr int b_position = 14;
  constexpr int c_position = 19;
  EarliestFault faults;
  faults.require(grid.has_this_rank(), a_position, context_entry,
                 "this rank is not in the grid of A's context, {}", grid.context);
  if (faults.get()) return faults.get();
  faults.require(op_a.has_value(), 1, 0, "TRANSA must be N, T or C");
  faults.require(op_b.has_value(), 2, 0, "TRANSB must be N, T or C");
  check_matrix(a, 'A', a_position, grid, faults);
  check_matrix(b, 'B', b_position, grid, faults);
  check_matrix(c, 'C', c_position, grid, faults);
  return faults.get();
}

}  // namespace foxgrid::detail::pblas
