#include "dense/arrangement.hpp"

#include <algorithm>
#include <limits>
#include <numeric>

namespace foxgrid::detail::fox {
namespace {

// Redistributions and the sum of the layers are not overlapped. So a rearranged plan must get by
// with this share of the usual traffic, and on a few ranks there is too little to save.
constexpr double share_worth_rearranging = 0.85;
constexpr double share_worth_another_grid = 0.95;
constexpr int least_ranks_to_rearrange = 10;
constexpr int most_automatic_layers = 64;
// An entry from another node costs as much as this many from the same one.
constexpr double network_weight = 4;

double real(std::int64_t count) { return static_cast<double>(count); }

// The indices of k that a rank multiplies.
double depth_of(const Plan& plan) {
  return real(plan.k.largest()) * (plan.method == Plan::Method::fox ? plan.stages() : 1);
}

// With the ranks cut into groups of consecutive ones, the share of a group's pairs that lie on two
// nodes. It is the mean over the places in a node where a group can start.
double share_across_nodes(int group, int ranks_per_node) {
  if (group == 1) return 0;
  const auto pairs = [](int ranks) { return real(ranks) * (ranks - 1); };
  const int step = std::gcd(group, ranks_per_node);
  double within_nodes = 0;
  for (int start = 0; start < ranks_per_node; start += step) {
    const int on_first_node = std::min(group, ranks_per_node - start);
    const int whole_nodes = (group - on_first_node) / ranks_per_node;
    const int on_last_node = (group - on_first_node) % ranks_per_node;
    within_nodes +=
        pairs(on_first_node) + whole_nodes * pairs(ranks_per_node) + pairs(on_last_node);
  }
  return 1 - within_nodes * step / ranks_per_node / pairs(group);
}

// The receipts, weighed by their way. So a choice that keeps a node's ranks in the same process
// rows or the same layer is the cheaper one.
double load_of(const ProductShape& shape, const Plan& plan, std::int64_t limit) {
  const Receipts receipts = receipts_of(shape, plan, limit);
  if (!shape.spans_nodes()) return receipts.total();
  const int node = shape.ranks_per_node;
  const int cols = plan.n.parts;
  const bool node_holds_layers = node % (plan.m.parts * cols) == 0;
  const double across_nodes =
      receipts.along_row * share_across_nodes(cols, node) +
      receipts.along_column * (node_holds_layers ? 0 : std::min(1.0, real(cols) / node)) +
      receipts.redistributed * share_across_nodes(shape.ranks(), node);
  return receipts.total() + (network_weight - 1) * across_nodes;
}

struct Estimate {
  Estimate(const ProductShape& shape, const Plan& plan, std::int64_t limit)
      : load(load_of(shape, plan, limit)),
        time(real(plan.m.largest()) * real(plan.n.largest()) * depth_of(plan) +
             cost_of_receiving(shape.on_gpu) * load),
        is_rearranged(plan.is_rearranged()) {}

  [[nodiscard]] bool saves_enough_over(const Estimate& usual) const {
    const bool gives_up_overlap = is_rearranged && !usual.is_rearranged;
    return load <
           (gives_up_overlap ? share_worth_rearranging : share_worth_another_grid) * usual.load;
  }

  double load;
  double time;  // in multiply-adds, so that idle ranks have their price
  bool is_rearranged;
};

// The best grid for layers that need not match the matrices' grid, nor use all ranks.
Arrangement free_arrangement(const ProductShape& shape, int layers) {
  const double m = real(shape.c.rows.size);
  const double n = real(shape.c.cols.size);
  const double entry_cost =
      cost_of_receiving(shape.on_gpu) * (shape.spans_nodes() ? network_weight : 1);
  const int ranks = shape.ranks() / layers;
  Arrangement best;
  double least = std::numeric_limits<double>::infinity();
  for (int rows = 1; rows <= ranks; ++rows) {
    const int cols = ranks / rows;
    if (rows * cols < ranks - ranks / 8) continue;
    const double time = m / rows * n / cols + entry_cost * (m / rows + n / cols);
    if (time >= least) continue;
    least = time;
    best = {rows, cols, layers};
  }
  return best;
}

Arrangement banded_arrangement(const BlockCyclic& c, int layers) {
  return {c.rows.parts / layers, c.cols.parts, layers};
}

}  // namespace

Receipts receipts_of(const ProductShape& shape, Plan plan, std::int64_t limit) {
  fit_tiles(plan, shape, limit);
  const double of_a = real(plan.m.largest()) * depth_of(plan) * real(plan.col_tiles().count());
  const double of_b = real(plan.n.largest()) * depth_of(plan) * real(plan.row_tiles().count());
  const bool is_fox = plan.method == Plan::Method::fox;
  const int a_owners = is_fox && !plan.a.is_redistributed ? shape.a.inner().parts : plan.a.pieces;
  const int b_owners = is_fox ? plan.b.pieces * plan.stages() : 1;

  Receipts receipts{of_a - of_a / a_owners, of_b - of_b / b_owners};
  if (plan.a.is_redistributed) receipts.redistributed += of_a / a_owners;
  if (plan.b.is_redistributed) receipts.redistributed += of_b / b_owners;
  if (plan.reduces_c) {
    const bool has_own_term = is_fox && plan.arrangement().divides(shape.c);
    const int terms = (is_fox ? plan.layers : plan.k.parts) - (has_own_term ? 1 : 0);
    receipts.redistributed += real(plan.most_of_c) * terms;
  }
  return receipts;
}

int most_layers(int ranks, int layers, bool same_bits) {
  if (layers > 0) return layers;
  return same_bits || ranks < least_ranks_to_rearrange ? 1 : std::min(most_automatic_layers, ranks);
}

Plan choose_plan(const ProductShape& shape, int layers, std::int64_t limit) {
  const BlockCyclic& c = shape.c;
  if (layers > 1) {
    return rearranged_plan(shape, c.rows.parts % layers == 0 ? banded_arrangement(c, layers)
                                                             : free_arrangement(shape, layers));
  }
  Plan best = cheapest_plan(shape);
  const int allowed_layers = most_layers(shape.ranks(), layers, shape.same_bits);
  if (allowed_layers == 1) return best;

  const Estimate usual(shape, best, limit);
  double least = usual.time;
  const auto consider = [&](const Arrangement& arrangement) {
    if (arrangement.ranks() < shape.ranks() - shape.ranks() / 8) return;
    const Plan plan = rearranged_plan(shape, arrangement);
    const Estimate estimate(shape, plan, limit);
    if (!estimate.saves_enough_over(usual) || estimate.time >= least) return;
    least = estimate.time;
    best = plan;
  };
  // Each layer takes a copy of C, which must fit in the workspace. A single one can work in tiles.
  const auto fitting_layers = std::clamp<std::int64_t>(limit / c.largest(), 1, allowed_layers);
  for (int count = 1; count <= fitting_layers; ++count) {
    if (count > 1 && c.rows.parts % count == 0) consider(banded_arrangement(c, count));
    consider(free_arrangement(shape, count));
  }
  return best;
}

ProductShape on_grid(ProductShape shape, int rows) {
  const int cols = shape.ranks() / rows;
  for (BlockCyclic* layout : {&shape.a.layout, &shape.b.layout, &shape.c}) {
    *layout = {Axis::checkerboard(layout->rows.size, rows, shape.rank / cols),
               Axis::checkerboard(layout->cols.size, cols, shape.rank % cols)};
  }
  return shape;
}

int best_grid_rows(const ProductShape& shape, int layers, std::int64_t limit) {
  const auto estimate_on = [&](int rows) {
    const ProductShape there = on_grid(shape, rows);
    return Estimate(there, choose_plan(there, layers, limit), limit);
  };
  int best = shape.c.rows.parts;
  if (layers <= 1 && !shape.spans_nodes() && shape.ranks() < least_ranks_to_rearrange) return best;
  const Estimate usual = estimate_on(best);
  double least = usual.time;
  for (int rows = 1; rows <= shape.ranks(); ++rows) {
    if (shape.ranks() % rows != 0) continue;
    const Estimate estimate = estimate_on(rows);
    // Where layers are demanded, no grid is the usual one.
    if ((layers <= 1 && !estimate.saves_enough_over(usual)) || estimate.time >= least) continue;
    least = estimate.time;
    best = rows;
  }
  return best;
}

}  // namespace foxgrid::detail::fox
