#include "dense/multiply.hpp"

#include <memory>

#include "dense/planned_product.hpp"
#include "dense/product_workspace.hpp"

namespace foxgrid::detail::fox {
namespace {

using ShareMonitor = std::function<void(double)>;

template <class V>
constexpr int reals_in = is_complex<V> ? 2 : 1;

template <class V>
auto as_reals(MatrixView<V> matrix) {
  using Value = std::remove_const_t<V>;
  auto* data = reinterpret_cast<RealOf<Value>*>(const_cast<Value*>(matrix.data()));
  return MatrixView(data, matrix.rows() * reals_in<Value>, matrix.cols(),
                    matrix.stride() * reals_in<Value>);
}

template <class V>
MatrixView<V> as_entries(MatrixView<RealOf<V>> matrix) {
  return {reinterpret_cast<V*>(matrix.data()), matrix.rows() / reals_in<V>, matrix.cols(),
          matrix.stride() / reals_in<V>};
}

template <class V>
void local_gemm(Runtime& runtime, const GemmCall<V>& call) {
  runtime.device().kernels<RealOf<V>>().library->multiply(call, runtime.compute());
}

template <class V>
void scale_c_by_beta(Runtime& runtime, const Multiplication<V>& product) {
  local_gemm<V>(runtime, {0, {}, {}, product.beta, product.c.local});
}

// The workspace for a copy of C, in multiples of a rank's part: the copy itself, and two messages
// to add it to C.
constexpr int buffers_of_copy = 3;

// Makes the product in a matrix with the layout `even`, and adds that to C. So the ranks share the
// work however C lies, and each entry is computed once for all its replicas.
template <class V>
Report multiply_in_copy(Runtime& runtime, const Multiplication<V>& product, const BlockCyclic& even,
                        std::int64_t limit, const ShareMonitor& monitor) {
  using T = RealOf<V>;
  const std::int64_t taken = buffers_of_copy * even.largest();
  if (product.scratch != nullptr) *product.scratch = {};  // it may hold the whole limit
  std::unique_ptr<Workspace<T>> workspace;
  MatrixTiles tiles;
  agree(runtime.comm(), [&] {
    workspace =
        std::make_unique<Workspace<T>>(runtime, taken, even.largest(), reals_in<V>, nullptr);
    tiles = MatrixTiles(even, product.c.layout, reals_in<V>, workspace->lists());
    workspace->lists().upload(runtime.device(), runtime.compute());
  });
  const MatrixView<T> copy(workspace->take(even.largest()), even.rows.count() * reals_in<V>,
                           even.cols.count());

  Multiplication<V> into_copy = product;
  into_copy.beta = 0;
  into_copy.c = {even, as_entries<V>(copy)};
  const Plan plan = cheapest_plan(shape_of(runtime, into_copy, even));
  Report report = multiply_by_plan(runtime, into_copy, plan, limit - taken, monitor);
  report.workspace_bytes += taken * std::int64_t{sizeof(V)};

  scale_c_by_beta(runtime, product);
  const auto tile_of_rank = [&](int rank) { return tiles.tile_of(rank); };
  workspace->redistributor().add(copy, tile_of_rank, {product.c.layout, as_reals(product.c.local)},
                                 runtime.compute());
  runtime.compute().synchronize();
  return report;
}

// Works in C itself, unless that is replicated or too unevenly dealt. If a copy of C would not fit
// in `limit` entries either, it takes one half of C at a time.
template <class V>
Report multiply_within(Runtime& runtime, const Multiplication<V>& product, std::int64_t limit,
                       const ShareMonitor& monitor) {
  const std::int64_t m = product.rows();
  const std::int64_t n = product.cols();
  const BlockCyclic& given = product.c.layout;
  const BlockCyclic even = checkerboard(runtime.comm(), product.grid_rows, m, n);
  constexpr std::int64_t always_fits = 256;  // entries on a rank
  const bool copy_fits = even.largest() <= std::max(always_fits, limit / 2 / buffers_of_copy);

  if (given.parts() == runtime.comm().size()) {
    const Plan plan = cheapest_plan(shape_of(runtime, product, given));
    const bool is_uneven = given.largest() > 2 * even.largest();
    const bool copy_pays =
        copy_fits && is_uneven &&
        cheapest_plan(shape_of(runtime, product, even)).cost +
                cost_of_moving(static_cast<double>(given.largest()), !runtime.device_is_host()) <
            plan.cost;
    if (!copy_pays) return multiply_by_plan(runtime, product, plan, limit, monitor);
  }
  if (copy_fits) return multiply_in_copy(runtime, product, even, limit, monitor);

  const bool halves_rows = even.rows.largest() > even.cols.largest();
  Report report;
  for (const int half : {0, 1}) {
    const Multiplication<V> part =
        product.sub(halves_rows ? even_share(m, half, 2) : Range{0, m},
                    halves_rows ? Range{0, n} : even_share(n, half, 2), {0, product.depth()});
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
  const auto gemm = [&](MatrixView<T> a, MatrixView<T> b, Beta which, MatrixView<T> c) {
    const V beta = which == Beta::given ? product.beta : V(which == Beta::one ? 1 : 0);
    local_gemm<V>(runtime, {product.alpha, as_entries<V>(a), as_entries<V>(b), beta,
                            as_entries<V>(c), product.op_a, product.op_b});
  };
  const PlannedProduct<T> planned{shape_of(runtime, product, product.c.layout),
                                  plan,
                                  reals_in<V>,
                                  as_reals(product.a.local),
                                  as_reals(product.b.local),
                                  as_reals(product.c.local),
                                  gemm,
                                  monitor,
                                  product.scratch};
  if (plan.method == Plan::Method::fox) {
    run_fox(runtime, planned);
  } else {
    run_split_and_reduce(runtime, planned);
  }
  return {plan.name(), plan.workspace() * std::int64_t{sizeof(V)}};
}

template <class V>
Report multiply(Runtime& runtime, const Multiplication<V>& product, std::int64_t workspace_bytes,
                const ShareMonitor& monitor) {
  if (product.rows() == 0 || product.cols() == 0) return {};
  if (product.depth() == 0 || product.alpha == V{0}) {
    agree(runtime.comm(), [&] {
      scale_c_by_beta(runtime, product);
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
