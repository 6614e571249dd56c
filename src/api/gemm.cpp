#include "foxgrid/gemm.hpp"

#include <limits>
#include <optional>

#include "api/session.hpp"
#include "dense/arrangement.hpp"
#include "dense/multiply.hpp"
#include "dense/product_check.hpp"
#include "dense/product_workspace.hpp"
#include "io/stream/cost_timer.hpp"

namespace foxgrid {

using namespace detail;

namespace {

template <class T>
void check_sizes(const DenseMatrix<T>& a, const DenseMatrix<T>& b, const DenseMatrix<T>& c,
                 const GemmOptions& options) {
  const auto shape = [](const DenseMatrix<T>& matrix, bool transposed) {
    return transposed ? std::pair{matrix.cols(), matrix.rows()}
                      : std::pair{matrix.rows(), matrix.cols()};
  };
  const auto [m, k] = shape(a, options.transpose_a);
  const auto [depth, n] = shape(b, options.transpose_b);
  if (k != depth) {
    throw bad_input("size mismatch: A{} has {} columns, B{} has {} rows",
                    options.transpose_a ? " transposed" : "", k,
                    options.transpose_b ? " transposed" : "", depth);
  }
  if (c.rows() != m || c.cols() != n) {
    throw bad_input("size mismatch: C is {} x {}, the product {} x {}", c.rows(), c.cols(), m, n);
  }
}

Transposition transposition_of(bool transposed) {
  return transposed ? Transposition::plain : Transposition::none;
}

// Collective.
void check_options(const Communicator& comm, const GemmOptions& options, std::string_view others) {
  require_same(
      comm, "gemm's scalars and options",
      fmt::format("{} {} {} {} {} {} {}", others, options.transpose_a, options.transpose_b,
                  options.verify, options.workspace_bytes, options.same_bits, options.layers));
  if (options.workspace_bytes < 0) throw refusal("the workspace cannot be negative");
  if (options.layers < 0) throw refusal("the number of layers cannot be negative");
  if (options.layers > comm.size()) {
    throw refusal("{0} layers need at least {0} ranks, but this job has {1}", options.layers,
                  comm.size());
  }
  if (options.same_bits && options.layers > 1) {
    throw refusal("the same bits need each sum in one piece, but {} layers would split it",
                  options.layers);
  }
}

template <class T>
fox::Multiplication<T> multiplication_of(T alpha, const GridView<const T>& a,
                                         const GridView<const T>& b, T beta, const GridView<T>& c,
                                         const GemmOptions& options) {
  return {.alpha = alpha,
          .a = a,
          .b = b,
          .beta = beta,
          .c = c,
          .op_a = transposition_of(options.transpose_a),
          .op_b = transposition_of(options.transpose_b),
          .grid_rows = c.layout.rows.parts,
          .layers = options.layers,
          .same_bits = options.same_bits};
}

}  // namespace

Grid choose_grid(int ranks, std::int64_t m, std::int64_t n) {
  if (ranks < 1) throw Error(Error::Kind::input, "a grid needs at least one rank");
  Grid best;
  double least = std::numeric_limits<double>::infinity();
  for (int rows = 1; rows <= ranks; ++rows) {
    if (ranks % rows != 0) continue;
    const int cols = ranks / rows;
    // Each row of A goes to the other process columns, and each column of B to the other process
    // rows. A tie goes to the wider grid, where B needs no packing.
    const double cost = static_cast<double>(m) * (cols - 1) + static_cast<double>(n) * (rows - 1);
    if (cost < least) {
      least = cost;
      best = {rows, cols};
    }
  }
  return best;
}

template <class T>
Grid choose_gemm_grid(const Context& context, std::int64_t m, std::int64_t n, std::int64_t k,
                      const GemmOptions& options) {
  const Session& session = *Access::session(context);
  return session.guard([&] {
    const Communicator& comm = session.comm();
    check_options(comm, options, fmt::format("{} {} {}", m, n, k));
    const Grid usual = choose_grid(comm.size(), m, n);
    // Matrices whose sizes would overflow here are refused when they are made.
    const auto [least, most] = std::minmax({m, n, k});
    if (least < 1 || most > std::int64_t{1} << 28) return usual;
    const auto layout = [&](std::int64_t rows, std::int64_t cols, bool transposed) {
      if (transposed) std::swap(rows, cols);
      return checkerboard(comm, usual.rows, rows, cols);
    };
    const auto product = multiplication_of<T>(1, {layout(m, k, options.transpose_a), {}},
                                              {layout(k, n, options.transpose_b), {}}, 0,
                                              {layout(m, n, false), {}}, options);
    const std::int64_t operand_bytes =
        (m * n + (m + n) * k) / comm.size() * std::int64_t{sizeof(T)};
    const std::int64_t bytes = options.workspace_bytes > 0 ? options.workspace_bytes
                                                           : fox::automatic_workspace_bytes(
                                                                 session, product, operand_bytes);
    const int rows = fox::best_grid_rows(fox::shape_of(session, product, product.c.layout),
                                         options.layers, bytes / std::int64_t{sizeof(T)});
    return Grid{rows, comm.size() / rows};
  });
}

template <class T>
GemmResult gemm(std::type_identity_t<T> alpha, const DenseMatrix<T>& a, const DenseMatrix<T>& b,
                std::type_identity_t<T> beta, DenseMatrix<T>& c, const GemmOptions& options) {
  DenseState<T>& product = Access::state(c);
  Session& session = *product.session;
  return session.guard([&] {
    const ProfileRange range(session, "foxgrid gemm");
    require_one_context(Access::state(a).session, product.session);
    require_one_context(Access::state(b).session, product.session);
    check_options(session.comm(), options, fmt::format("{} {}", alpha, beta));
    agree(session.comm(), [&] {
      if (&c == &a || &c == &b) throw bad_input("C must not be one of the factors");
      check_sizes(a, b, c, options);
    });

    const Operand<T> left{Access::state(a).matrix.read(), options.transpose_a};
    const Operand<T> right{Access::state(b).matrix.read(), options.transpose_b};
    std::optional<ProductCheck<T>> check;
    if (options.verify) check.emplace(session, alpha, left, right, beta, product.matrix.read());
    const auto multiplication = multiplication_of<T>(alpha, left.matrix, right.matrix, beta,
                                                     product.matrix.view(), options);
    // Loading cuBLAS and connecting NCCL happen once, and are no part of the product's time.
    const ProcessGrid& grid = session.grid(multiplication.grid_rows);
    ranks_per_node(session.comm());
    agree(session.comm(), [&] { fox::prepare_local_gemm<T>(session, options.same_bits); });
    GemmResult result;
    fox::Report report;
    const CostWatch watch(session.comm());
    const double seconds = session.device().seconds_of(session.compute(), [&] {
      report = fox::multiply(session, multiplication, options.workspace_bytes, options.monitor);
    });
    const auto [rows, cols, layers] =
        report.arrangement.value_or(fox::Arrangement{grid.rows(), grid.cols()});
    result.grid = {rows, cols};
    result.layers = layers;
    result.workspace_bytes = report.workspace_bytes;
    result.seconds = session.comm().reduced(seconds, MPI_MAX);
    result.traffic = watch.cost().traffic;
    if (check) {
      result.error_ratio = check->error_ratio(product.matrix.read());
      result.unchecked_rows = check->unchecked_rows(product.matrix.layout());
    }
    return result;
  });
}

template Grid choose_gemm_grid<float>(const Context&, std::int64_t, std::int64_t, std::int64_t,
                                      const GemmOptions&);
template Grid choose_gemm_grid<double>(const Context&, std::int64_t, std::int64_t, std::int64_t,
                                       const GemmOptions&);
template GemmResult gemm<float>(float, const DenseMatrix<float>&, const DenseMatrix<float>&, float,
                                DenseMatrix<float>&, const GemmOptions&);
template GemmResult gemm<double>(double, const DenseMatrix<double>&, const DenseMatrix<double>&,
                                 double, DenseMatrix<double>&, const GemmOptions&);

}  // namespace foxgrid
