#include "dense/product_plan.hpp"

#include <algorithm>
#include <array>
#include <vector>

namespace foxgrid::detail::fox {
namespace {

// A BLAS reaches its full rate from about this depth.
std::int64_t blas_depth(bool on_gpu) { return on_gpu ? 2048 : 256; }

// The time to copy an entry, in multiply-adds. The other costs are counted in copies.
double copy_cost(bool on_gpu) { return on_gpu ? 100 : 20; }
constexpr double transfer_copies = 2;
constexpr double redistribution_copies = 3;
constexpr double blas_packing_copies = 0.7;
constexpr double c_update_copies = 0.4;

double most(const Axis& axis) { return static_cast<double>(axis.largest()); }

// For a rank's m x n x k, in `steps` calls.
double blas_cost(double m, double n, double k, std::int64_t steps, bool on_gpu) {
  const double copies =
      blas_packing_copies * (m + n) * k + c_update_copies * m * n * static_cast<double>(steps);
  return m * n * k + copy_cost(on_gpu) * copies;
}

// Ranks work on up to `entries` of a matrix each, and `users` of them on the same ones. Half of the
// effort falls on those that store it.
double moving_cost(const BlockCyclic& stored, double entries, int users,
                   const ProductShape& shape) {
  const double served =
      static_cast<double>(stored.largest()) * users * stored.parts() / shape.c.parts();
  return cost_of_moving((entries + std::max(entries, served)) / 2, shape.on_gpu);
}

// Whether taking the parts one after another gives the indices in ascending order.
bool ascends(const Axis& axis) {
  return axis.is_one_block() || (axis.is_contiguous() && axis.source == 0);
}

// One block for each part, where neighbouring parts are `rank_stride` ranks apart.
Axis even_parts(std::int64_t size, int parts, int rank_stride, int rank) {
  Axis axis = Axis::checkerboard(size, parts, 0);
  axis.rank_stride = rank_stride;
  return axis.at(axis.part_of(rank));
}

// Completes a plan that has its axes and its layers.
Plan fox_plan(const ProductShape& shape, Plan plan, bool moves_a, bool moves_b) {
  const FactorShape& a = shape.a;
  const FactorShape& b = shape.b;
  const bool on_gpu = shape.on_gpu;
  const Axis& slabs = plan.k;
  const int stages = plan.stages();
  const int a_owners = moves_a ? plan.n.parts : a.inner().parts;
  const int b_owners = moves_b ? plan.m.parts : stages;
  plan.is_ascending = shape.same_bits;
  // B's panels must then be packed too, which pays only where links are scarce.
  plan.mixes_owners =
      (shape.spans_nodes() || plan.reduces_c) && a.inner().parts > 1 && !shape.same_bits;
  const bool reorders_k = plan.mixes_owners || (!moves_a && !ascends(a.inner()));
  plan.a = {moves_a, moves_a || a_owners > 1 || !slabs.is_contiguous(), moves_a ? a_owners : 1};
  plan.b = {moves_b, moves_b || stages > 1 || reorders_k, b_owners / stages};

  // Every stage lasts as long as the largest slab takes.
  const double depth = stages * most(slabs);
  plan.cost = blas_cost(most(plan.m), most(plan.n), depth,
                        stages * ceil_div(slabs.largest(), blas_depth(on_gpu)), on_gpu);
  const auto feed = [&](const BlockCyclic& stored, const FactorPlan& how, double entries,
                        int owners) {
    const double own = entries / owners;
    const double packing = how.needs_buffer ? copy_cost(shape.on_gpu) * own : 0;
    return (how.is_redistributed ? moving_cost(stored, own, 1, shape) : packing) +
           copy_cost(shape.on_gpu) * transfer_copies * (entries - own);
  };
  plan.cost += feed(a.layout, plan.a, most(plan.m) * depth, a_owners);
  plan.cost += feed(b.layout, plan.b, most(plan.n) * depth, b_owners);
  return plan;
}

Plan split_plan(const ProductShape& shape, const Axis& m, const Axis& n, const Axis& k) {
  const auto& [a, b, c, rank, on_gpu, ranks_per_node, same_bits] = shape;
  // Whether every rank that has work stores its part of it, under the same local indices.
  const auto is_in_place = [&](const Axis& stored, const Axis& work) {
    if (stored.matches(work)) return true;
    if (!stored.is_one_block() || !work.is_one_block()) return false;
    for (int peer = 0; peer < shape.c.parts(); ++peer) {
      const auto has_some = [&](const Axis& of) { return of.at(of.part_of(peer)).count() > 0; };
      if (has_some(m) && has_some(n) && has_some(k) && !has_some(stored)) return false;
    }
    return true;
  };
  const bool moves_a = !is_in_place(a.outer(), m) || !is_in_place(a.inner(), k);
  const bool moves_b = !is_in_place(b.outer(), n) || !is_in_place(b.inner(), k);
  Plan plan{Plan::Method::split_and_reduce, m, n, k, {moves_a, moves_a}, {moves_b, moves_b}};
  plan.reduces_c = !is_in_place(c.rows, m) || !is_in_place(c.cols, n);
  plan.most_of_c = c.largest();
  plan.cost =
      blas_cost(most(m), most(n), most(k), ceil_div(k.largest(), blas_depth(on_gpu)), on_gpu);
  if (moves_a) plan.cost += moving_cost(a.layout, most(m) * most(k), n.parts, shape);
  if (moves_b) plan.cost += moving_cost(b.layout, most(k) * most(n), m.parts, shape);
  if (plan.reduces_c) plan.cost += moving_cost(c, most(m) * most(n), k.parts, shape);
  return plan;
}

}  // namespace

std::vector<Plan> candidate_plans(const ProductShape& shape) {
  const auto& [a, b, c, rank, on_gpu, ranks_per_node, same_bits] = shape;
  const int ranks = c.parts();
  const Axis m = Axis::whole(c.rows.size);
  const Axis n = Axis::whole(c.cols.size);
  const Axis k = Axis::whole(a.inner().size);
  const auto over_all_ranks = [&](const Axis& axis) {
    return Axis::checkerboard(axis.size, ranks, shape.rank);
  };
  const auto fox_in = [&](const Axis& slabs, bool moves_a, bool moves_b) {
    return fox_plan(shape, {Plan::Method::fox, shape.c.rows, shape.c.cols, slabs, {}, {}}, moves_a,
                    moves_b);
  };
  // An owner broadcasts consecutive columns of a panel, so those must be along k.
  const bool a_is_aligned = a.outer().matches(c.rows) && (!a.k_is_rows || a.inner().parts == 1) &&
                            (!same_bits || ascends(a.inner()));
  const bool b_is_aligned = b.outer().matches(c.cols) && (!same_bits || ascends(b.inner()));
  const bool k_dwarfs_c = ranks > 1 && k.size > 16 * std::max(m.size, n.size) && !same_bits;

  std::vector<Plan> plans;
  for (const bool moves_a : {false, true}) {
    if (k_dwarfs_c || (!moves_a && !a_is_aligned)) continue;
    if (b_is_aligned) plans.push_back(fox_in(b.inner(), moves_a, false));
    if (!same_bits) {
      const Axis slabs = even_parts(k.size, c.rows.parts, c.rows.rank_stride, rank);
      plans.push_back(fox_in(slabs, moves_a, true));
    }
    // A thin k is not worth cutting into slabs.
    plans.push_back(fox_in(k, moves_a, true));
  }
  plans.push_back(split_plan(shape, m, n, over_all_ranks(k)));
  if (a.layout.parts() == ranks) plans.push_back(split_plan(shape, a.outer(), n, a.inner()));
  if (b.layout.parts() == ranks) plans.push_back(split_plan(shape, m, b.outer(), b.inner()));
  plans.push_back(split_plan(shape, over_all_ranks(m), n, k));
  plans.push_back(split_plan(shape, m, over_all_ranks(n), k));
  if (same_bits)
    std::erase_if(plans, [](const Plan& plan) { return plan.reduces_c || plan.splits_k(); });
  return plans;
}

Plan rearranged_plan(const ProductShape& shape, const Arrangement& arrangement) {
  const auto [rows, cols, layers] = arrangement;
  const BlockCyclic& c = shape.c;
  Plan plan;
  plan.layers = layers;
  plan.reduces_c = true;
  plan.most_of_c = c.largest();
  plan.k = even_parts(shape.depth(), rows * layers, cols, shape.rank);
  if (!arrangement.divides(c)) {
    plan.m = even_parts(c.rows.size, rows, cols, shape.rank);
    plan.n = even_parts(c.cols.size, cols, 1, shape.rank);
    return fox_plan(shape, plan, true, true);
  }
  // A process row works on its own blocks of C's rows, and on those of its twins in other layers.
  plan.m = c.rows;
  plan.m.parts = rows;
  plan.m.source %= rows;
  plan.m.own %= rows;
  plan.n = c.cols;
  const bool b_is_aligned = shape.b.outer().matches(c.cols) && shape.b.inner().parts > 1;
  if (b_is_aligned) plan.k = shape.b.inner();
  return fox_plan(shape, plan, true, !b_is_aligned);
}

std::int64_t Plan::message_buffer() const {
  // A piece is a share of either the rows or the columns, rounded up.
  const auto piece = [&](const FactorPlan& factor, std::int64_t side) -> std::int64_t {
    if (!factor.is_redistributed) return 0;
    return std::max(side * ceil_div(panel_depth, factor.pieces),
                    ceil_div(side, factor.pieces) * panel_depth);
  };
  return std::max({piece(a, tile_rows), piece(b, tile_cols), std::min(c_buffer(), most_of_c)});
}

std::int64_t Plan::workspace() const {
  const int slots = method == Method::fox ? 2 : 1;
  return slots * (a_buffer() + b_buffer()) + c_buffer() + 2 * message_buffer();
}

const char* Plan::name() const {
  if (method == Method::fox) return "Fox";
  if (splits_k()) return "split k";
  return m.parts > 1 ? "split m" : "split n";
}

Plan cheapest_plan(const ProductShape& shape) {
  constexpr double worthwhile = 0.96;  // the costs are rough, so a near tie goes to the earlier
  const std::vector<Plan> plans = candidate_plans(shape);
  const Plan* best = &plans.front();
  for (const Plan& plan : plans) {
    if (plan.cost < worthwhile * best->cost) best = &plan;
  }
  return *best;
}

double cost_of_moving(double entries, bool on_gpu) {
  return copy_cost(on_gpu) * redistribution_copies * entries;
}

double cost_of_receiving(bool on_gpu) { return copy_cost(on_gpu) * transfer_copies; }

void fit_tiles(Plan& plan, const ProductShape& shape, std::int64_t limit) {
  const bool on_gpu = shape.on_gpu;
  const std::int64_t full_depth = blas_depth(on_gpu);
  const auto evenly = [](std::int64_t size, std::int64_t at_most) {
    return ceil_div(size, ceil_div(size, at_most));
  };
  plan.tile_rows = plan.m.largest();
  plan.tile_cols = plan.n.largest();
  plan.panel_depth = plan.k.largest();
  // On a GPU, every further panel would only cost a pass over C.
  if (on_gpu && plan.workspace() == 0) return;

  // A long, thin tile would only push its panels out of the cache before they are multiplied.
  const std::int64_t longest = 8 * std::max(full_depth, std::min(plan.tile_rows, plan.tile_cols));
  if (plan.a.needs_buffer || plan.reduces_c) plan.tile_rows = evenly(plan.tile_rows, longest);
  if (plan.b.needs_buffer || plan.reduces_c) plan.tile_cols = evenly(plan.tile_cols, longest);
  // Deeper panels only pay while they are small, where they save messages. With none to hold,
  // steps only serve to report progress.
  const std::int64_t held =
      (plan.a.needs_buffer ? plan.tile_rows : 0) + (plan.b.needs_buffer ? plan.tile_cols : 0);
  const std::int64_t breadth = held > 0 ? held : plan.tile_rows + plan.tile_cols;
  const std::int64_t deep = full_depth * std::max<std::int64_t>(1, 4 * full_depth / breadth);
  if (2 * plan.panel_depth > 3 * deep) plan.panel_depth = deep;

  // Halves whichever side is longest, where depth counts fourfold, of those that need a buffer.
  constexpr std::int64_t least_side = 16;
  while (plan.workspace() > limit) {
    const std::array<std::int64_t, 3> lengths{
        (plan.a.needs_buffer || plan.reduces_c) && plan.tile_rows > least_side ? plan.tile_rows : 0,
        (plan.b.needs_buffer || plan.reduces_c) && plan.tile_cols > least_side ? plan.tile_cols : 0,
        (plan.a.needs_buffer || plan.b.needs_buffer) && plan.panel_depth > 1 ? 4 * plan.panel_depth
                                                                             : 0};
    const auto longest_side = std::max_element(lengths.begin(), lengths.end());
    if (*longest_side == 0) break;
    const std::array sides{&plan.tile_rows, &plan.tile_cols, &plan.panel_depth};
    std::int64_t& side = *sides[longest_side - lengths.begin()];
    side = ceil_div(side, 2);
  }

  // Nothing hides the first panel's way over the network. Half of one still takes long enough to
  // multiply that it hides the second, and a shallow one is not worth another pass over C.
  const bool starts_with_broadcast = plan.n.parts > 1 || (plan.is_ascending && plan.m.parts > 1);
  if (plan.method == Plan::Method::fox && shape.spans_nodes() && starts_with_broadcast &&
      2 * plan.panel_depth >= full_depth) {
    plan.first_panel_shortfall = plan.panel_depth / 2;
  }
}

}  // namespace foxgrid::detail::fox
