#include "dense/multiply.hpp"

#include <cmath>
#include <memory>

#include "dense/arrangement.hpp"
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
void local_gemm(Runtime& runtime, const GemmCall<V>& call, bool same_bits) {
  const Kernels<RealOf<V>>& kernels = runtime.device().kernels<RealOf<V>>();
  if constexpr (!is_complex<V>) {
    if (same_bits) return kernels.dense->multiply(call, runtime.compute());
  }
  kernels.library->multiply(call, runtime.compute());
}

// MPI's transfers advance only between calls of the BLAS, and a socket runs full or dry within
// milliseconds. So C is cut into pieces that take about that long. They are square, as the BLAS
// packs the factors again for each.
template <class V>
void gemm_between_polls(Runtime& runtime, const GemmCall<V>& call) {
  if (call.c.empty() || call.only_scales()) return local_gemm(runtime, call, false);
  constexpr double multiplies_per_thread = 0x1p28;
  constexpr std::int64_t blas_depth = 256;  // deeper calls are cut along k anyway
  const double entries = multiplies_per_thread * runtime.threads() /
                         static_cast<double>(std::min(call.depth(), blas_depth));
  const std::int64_t m = call.c.rows();
  const std::int64_t n = call.c.cols();
  const auto side_within = [](std::int64_t size, double wanted) {
    constexpr std::int64_t whole_vectors = 32;
    const auto pieces = std::max<std::int64_t>(1, std::llround(static_cast<double>(size) / wanted));
    return round_up(ceil_div(size, pieces), whole_vectors);
  };
  const std::int64_t height =
      side_within(m, std::max(std::sqrt(entries), entries / static_cast<double>(n)));
  const std::int64_t width = side_within(n, entries / static_cast<double>(std::min(m, height)));
  const Range k{0, call.depth()};
  for (std::int64_t j = 0; j < n; j += width) {
    for (std::int64_t i = 0; i < m; i += height) {
      const Range rows{i, std::min(m, i + height)};
      const Range cols{j, std::min(n, j + width)};
      GemmCall<V> piece = call;
      piece.a = call.op_a == Transposition::none ? submatrix(call.a, rows, k)
                                                 : submatrix(call.a, k, rows);
      piece.b = call.op_b == Transposition::none ? submatrix(call.b, k, cols)
                                                 : submatrix(call.b, cols, k);
      piece.c = submatrix(call.c, rows, cols);
      local_gemm(runtime, piece, false);
    }
  }
}

template <class V>
void scale_c_by_beta(Runtime& runtime, const Multiplication<V>& product) {
  local_gemm<V>(runtime, {0, {}, {}, product.beta, product.c.local}, product.same_bits);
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
  const ProductShape shape = shape_of(runtime, into_copy, even);
  const Plan plan = choose_plan(shape, product.layers, limit - taken);
  Report report = multiply_by_plan(runtime, into_copy, shape, plan, limit - taken, monitor);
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
    const ProductShape shape = shape_of(runtime, product, given);
    const Plan plan = choose_plan(shape, product.layers, limit);
    // A rearranged product has its own copy of C, and adding a copy would change the bits.
    const bool may_copy = !product.same_bits && !plan.is_rearranged();
    const bool is_uneven = given.largest() > 2 * even.largest();
    const bool copy_pays =
        may_copy && copy_fits && is_uneven &&
        cheapest_plan(shape_of(runtime, product, even)).cost +
                cost_of_moving(static_cast<double>(given.largest()), !runtime.device_is_host()) <
            plan.cost;
    if (!copy_pays) return multiply_by_plan(runtime, product, shape, plan, limit, monitor);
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
Report multiply_by_plan(Runtime& runtime, const Multiplication<V>& product,
                        const ProductShape& shape, Plan plan, std::int64_t limit,
                        const ShareMonitor& monitor) {
  using T = RealOf<V>;
  fit_tiles(plan, shape, limit);
  const bool is_fox = plan.method == Plan::Method::fox;
  const bool must_poll = is_fox && shape.spans_nodes() && !shape.on_gpu && !shape.same_bits;
  const auto gemm = [&](MatrixView<T> a, MatrixView<T> b, Beta which, MatrixView<T> c) {
    const V beta = which == Beta::given ? product.beta : V(which == Beta::one ? 1 : 0);
    const GemmCall<V> call{product.alpha,    as_entries<V>(a), as_entries<V>(b), beta,
                           as_entries<V>(c), product.op_a,     product.op_b};
    if (must_poll) return gemm_between_polls(runtime, call);
    local_gemm(runtime, call, shape.same_bits);
  };
  const PlannedProduct<T> planned{shape,
                                  plan,
                                  reals_in<V>,
                                  as_reals(product.a.local),
                                  as_reals(product.b.local),
                                  as_reals(product.c.local),
                                  gemm,
                                  monitor,
                                  product.scratch};
  Report report{plan.name(), plan.workspace() * std::int64_t{sizeof(V)}};
  if (is_fox) {
    run_fox(runtime, planned);
    report.arrangement = plan.arrangement();
  } else {
    run_split_and_reduce(runtime, planned);
  }
  return report;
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
  if (workspace_bytes == 0) workspace_bytes = automatic_workspace_bytes(runtime, product);
  return multiply_within(runtime, product, workspace_bytes / std::int64_t{sizeof(V)}, monitor);
}

// NOLINTBEGIN(bugprone-macro-parentheses)
#define FOXGRID_MULTIPLY(V)                                                                        \
  template Report multiply(Runtime&, const Multiplication<V>&, std::int64_t, const ShareMonitor&); \
  template Report multiply_by_plan(Runtime&, const Multiplication<V>&, const ProductShape&, Plan,  \
                                   std::int64_t, const ShareMonitor&);
// NOLINTEND(bugprone-macro-parentheses)

FOXGRID_MULTIPLY(float)
FOXGRID_MULTIPLY(double)
FOXGRID_MULTIPLY(std::complex<float>)
FOXGRID_MULTIPLY(std::complex<double>)

}  // namespace foxgrid::detail::fox
