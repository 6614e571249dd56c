#include "dense/multiply.hpp"

#include <memory>

#include "dense/product_job.hpp"

namespace foxgrid::detail::fox {
namespace {

using ShareMonitor = std::function<void(double)>;

template <class V>
constexpr int lanes_of = is_complex<V> ? 2 : 1;

template <class V>
auto as_reals(MatrixView<V> matrix) {
  using Value = std::remove_const_t<V>;
  auto* data = reinterpret_cast<RealOf<Value>*>(const_cast<Value*>(matrix.data()));
  return MatrixView(data, matrix.rows() * lanes_of<Value>, matrix.cols(),
                    matrix.stride() * lanes_of<Value>);
}

template <class V>
MatrixView<V> as_entries(MatrixView<RealOf<V>> matrix) {
  return {reinterpret_cast<V*>(matrix.data()), matrix.rows() / lanes_of<V>, matrix.cols(),
          matrix.stride() / lanes_of<V>};
}

template <class V>
void multiply_here(Runtime& runtime, const GemmCall<V>& call) {
  runtime.device().kernels<RealOf<V>>().library->multiply(call, runtime.compute());
}

// One block for each rank.
template <class V>
Placement spread_evenly(const Runtime& runtime, const Multiplication<V>& product, std::int64_t rows,
                        std::int64_t cols) {
  const int grid_cols = runtime.comm().size() / product.grid_rows;
  return {Dimension::even(rows, product.grid_rows, grid_cols), Dimension::even(cols, grid_cols, 1)};
}

// Entries of workspace for an evenly spread C: itself, and two messages to add it to the real one.
constexpr int spread_rooms = 3;

// Makes the product in a matrix of its own, and adds that to C. So the ranks share the work however
// C is placed, and each entry is computed once for all its replicas. `limit` is in entries.
template <class V>
Report multiply_spread(Runtime& runtime, const Multiplication<V>& product, const Placement& spread,
                       std::int64_t limit, const ShareMonitor& monitor) {
  using T = RealOf<V>;
  const int rank = runtime.comm().rank();
  const std::int64_t room = spread.largest() * lanes_of<V>;
  if (product.scratch != nullptr) *product.scratch = {};  // it may hold the whole limit
  std::unique_ptr<Mover<T>> mover;
  Windows rows;
  Windows cols;
  agree(runtime.comm(), [&] {
    mover = std::make_unique<Mover<T>>(runtime, spread_rooms * room, room);
    const auto windows = [&](const Dimension& work, const Dimension& stored, int lanes) {
      return Windows({work, work.largest()}, {work.part_of(rank)}, stored, rank, lanes,
                     mover->lists());
    };
    rows = windows(spread.rows, product.c.rows, lanes_of<V>);
    cols = windows(spread.cols, product.c.cols, 1);
    mover->lists().upload(runtime.device(), runtime.compute());
  });
  const auto block_of_rank = [&](int peer) {
    return Block{&rows.at(spread.rows.part_of(peer), 0), &cols.at(spread.cols.part_of(peer), 0)};
  };
  const Block own = block_of_rank(rank);
  const MatrixView<T> result(mover->take(room), own.rows->size, own.cols->size);

  Multiplication<V> inner = product;
  inner.beta = 0;
  inner.c = {spread, as_entries<V>(result)};
  const std::int64_t taken = spread_rooms * spread.largest();
  Report report = multiply_by_plan(runtime, inner, cheapest_plan(shape_of(runtime, inner, spread)),
                                   limit - taken, monitor);
  multiply_here<V>(runtime, {0, {}, {}, product.beta, product.c.local});
  mover->add(result, block_of_rank, {product.c, as_reals(product.c.local)}, runtime.compute());
  runtime.compute().synchronize();
  report.workspace_bytes += taken * std::int64_t{sizeof(V)};
  return report;
}

template <class V>
Report multiply_within(Runtime& runtime, const Multiplication<V>& product, std::int64_t limit,
                       const ShareMonitor& monitor) {
  const std::int64_t m = product.c.rows.size();
  const std::int64_t n = product.c.cols.size();
  const Placement spread = spread_evenly(runtime, product, m, n);
  constexpr std::int64_t least_spread = 256;  // entries on a rank
  const bool can_spread = spread.largest() <= std::max(least_spread, limit / 2 / spread_rooms);

  if (product.c.parts() == runtime.comm().size()) {
    const Plan plan = cheapest_plan(shape_of(runtime, product, product.c));
    const bool is_uneven = product.c.largest() > 2 * spread.largest();
    const bool spreads = can_spread && is_uneven &&
                         cheapest_plan(shape_of(runtime, product, spread)).cost +
                                 cost_of_moving(static_cast<double>(product.c.largest()),
                                                !runtime.device_is_host()) <
                             plan.cost;
    if (!spreads) return multiply_by_plan(runtime, product, plan, limit, monitor);
  }
  if (can_spread) return multiply_spread(runtime, product, spread, limit, monitor);

  const bool halves_rows = spread.rows.largest() > spread.cols.largest();
  Report report;
  for (const int half : {0, 1}) {
    const Multiplication<V> part = product.sub(halves_rows ? even_share(m, half, 2) : Range{0, m},
                                               halves_rows ? Range{0, n} : even_share(n, half, 2),
                                               {0, product.depth()}, runtime.comm().rank());
    const auto of_part = [&](double share) {
      if (monitor) monitor((half + share) / 2);
    };
    report.include(multiply_within(runtime, part, limit, of_part), 0);
  }
  return report;
}

}  // namespace

template <class V>
Report multiply_by_plan(Runtime& runtime, const Multiplication<V>& product, Plan plan,
                        std::int64_t limit, const ShareMonitor& monitor) {
  using T = RealOf<V>;
  fit_tiles(plan, limit, !runtime.device_is_host());
  const auto step = [&](MatrixView<T> a, MatrixView<T> b, Update update, MatrixView<T> c) {
    const V beta =
        update == Update::scale_by_beta ? product.beta : V(update == Update::keep ? 1 : 0);
    multiply_here<V>(runtime, {product.alpha, as_entries<V>(a), as_entries<V>(b), beta,
                               as_entries<V>(c), product.op_a, product.op_b});
  };
  const Job<T> job{shape_of(runtime, product, product.c),
                   plan,
                   lanes_of<V>,
                   as_reals(product.a.local),
                   as_reals(product.b.local),
                   as_reals(product.c.local),
                   step,
                   monitor,
                   product.scratch};
  if (plan.method == Plan::Method::fox) {
    run_fox(runtime, job);
  } else {
    run_split(runtime, job);
  }
  return {plan.name(), plan.workspace() * std::int64_t{sizeof(V)}};
}

template <class V>
Report multiply(Runtime& runtime, const Multiplication<V>& product, std::int64_t workspace_bytes,
                const ShareMonitor& monitor) {
  if (product.c.rows.size() == 0 || product.c.cols.size() == 0) return {};
  if (product.depth() == 0 || product.alpha == V{0}) {
    agree(runtime.comm(), [&] {
      multiply_here<V>(runtime, {0, {}, {}, product.beta, product.c.local});
      runtime.compute().synchronize();
    });
    return {};
  }
  if (workspace_bytes == 0) workspace_bytes = default_workspace_bytes(runtime, product);
  return multiply_within(runtime, product, workspace_bytes / std::int64_t{sizeof(V)}, monitor);
}

// NOLINTBEGIN(bugprone-macro-parentheses)
#define FOXGRID_MULTIPLY(V)                                                                        \
  template Report multiply(Runtime&, const Multiplication<V>&, std::int64_t, const ShareMonitor&); \
  template Report multiply_by_plan(Runtime&, const Multiplication<V>&, Plan, std::int64_t,         \
                                   const ShareMonitor&);
// NOLINTEND(bugprone-macro-parentheses)

FOXGRID_MULTIPLY(float)
FOXGRID_MULTIPLY(double)
FOXGRID_MULTIPLY(std::complex<float>)
FOXGRID_MULTIPLY(std::complex<double>)

}  // namespace foxgrid::detail::fox
