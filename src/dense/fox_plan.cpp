#include "dense/fox_plan.hpp"

#include <algorithm>
#include <numeric>

namespace foxgrid::detail {
namespace {

Panel plan_panel(const Axis& a_cols, const Axis& slab, Range rows, bool own_slab,
                 IndexLists& lists) {
  const auto owner = [&](std::int32_t row) { return a_cols.owner(slab.global(row)); };
  std::vector<std::int32_t> order(rows.size());
  std::iota(order.begin(), order.end(), static_cast<std::int32_t>(rows.first));
  std::stable_sort(order.begin(), order.end(), [&](auto x, auto y) { return owner(x) < owner(y); });

  Panel panel;
  std::vector<std::int32_t> own_columns;
  for (const std::int32_t row : order) {
    if (panel.a_pieces.empty() || panel.a_pieces.back().owner != owner(row)) {
      panel.a_pieces.push_back({owner(row), {panel.width, panel.width}});
    }
    panel.a_pieces.back().columns.last = ++panel.width;
    if (owner(row) == a_cols.own) {
      own_columns.push_back(static_cast<std::int32_t>(a_cols.local(slab.global(row))));
    }
  }
  panel.a_columns = lists.add(own_columns);
  if (own_slab) panel.b_rows = lists.add(order);
  return panel;
}

}  // namespace

FoxPlan::FoxPlan(const Axis& a_cols, const Axis& b_rows, std::int64_t width) {
  for (std::int64_t first = 0; first < b_rows.at(0).count(); first += width) {
    for (int stage = 0; stage < b_rows.parts; ++stage) {
      const Axis slab = b_rows.at((b_rows.own + stage) % b_rows.parts);
      const Range rows = overlap({first, first + width}, {0, slab.count()});
      steps.push_back(plan_panel(a_cols, slab, rows, stage == 0, lists));
    }
  }
}

std::int64_t panel_width(const BlockCyclic& c, const Axis& b_rows, std::int64_t value_bytes,
                         std::int64_t workspace_bytes, bool on_gpu) {
  // A BLAS reaches its full rate from about this depth. Wider panels only pay on small blocks,
  // where they save messages.
  const std::int64_t blas_depth = on_gpu ? 2048 : 256;
  // A lone rank packs nothing, and on a GPU every further panel costs a pass over C.
  if (on_gpu && workspace_bytes == 0 && c.rows.parts * c.cols.parts == 1) return b_rows.size;
  constexpr std::int64_t modest_workspace = std::int64_t{16} << 20;
  const std::int64_t bytes_per_index =
      2 * value_bytes * std::max<std::int64_t>(1, c.rows.at(0).count() + c.cols.at(0).count());
  const std::int64_t width =
      workspace_bytes > 0
          ? workspace_bytes / bytes_per_index
          : std::max(blas_depth, modest_workspace / bytes_per_index / blas_depth * blas_depth);
  return std::max<std::int64_t>(1, std::min(width, b_rows.at(0).count()));
}

}  // namespace foxgrid::detail
