#include "foxgrid/gemm.hpp"

#include <limits>
#include <optional>

#include "api/session.hpp"
#include "dense/multiply.hpp"
#include "dense/product_check.hpp"
#include "io/stream/cost_timer.hpp"
#include "kernels/dense/library_kernels.hpp"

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
GemmResult gemm(std::type_identity_t<T> alpha, const DenseMatrix<T>& a, const DenseMatrix<T>& b,
                std::type_identity_t<T> beta, DenseMatrix<T>& c, const GemmOptions& options) {
  DenseState<T>& product = Access::state(c);
  Session& session = *product.session;
  return session.guard([&] {
    const ProfileRange range(session, "foxgrid gemm");
    require_one_context(Access::state(a).session, product.session);
    require_one_context(Access::state(b).session, product.session);
    require_same(session.comm(), "gemm's scalars and options",
                 fmt::format("{} {} {} {} {} {}", alpha, beta, options.transpose_a,
                             options.transpose_b, options.verify, options.workspace_bytes));
    agree(session.comm(), [&] {
      if (&c == &a || &c == &b) throw bad_input("C must not be one of the factors");
      if (options.workspace_bytes < 0) throw bad_input("the workspace cannot be negative");
      check_sizes(a, b, c, options);
    });

    const Operand<T> left{Access::state(a).matrix.read(), options.transpose_a};
    const Operand<T> right{Access::state(b).matrix.read(), options.transpose_b};
    std::optional<ProductCheck<T>> check;
    if (options.verify) check.emplace(session, alpha, left, right, beta, product.matrix.read());
    const fox::Multiplication<T> multiplication{alpha,
                                                left.matrix,
                                                right.matrix,
                                                beta,
                                                product.matrix.view(),
                                                transposition_of(options.transpose_a),
                                                transposition_of(options.transpose_b),
                                                product.matrix.layout().rows.parts};
    // Loading cuBLAS and connecting NCCL happen once, and are no part of the product's time.
    session.grid(multiplication.grid_rows);
    agree(session.comm(),
          [&] { session.device().kernels<T>().library->prepare_gemm(session.compute()); });
    GemmResult result;
    const CostWatch watch(session.comm());
    const double seconds = session.device().seconds_of(session.compute(), [&] {
      result.workspace_bytes =
          fox::multiply(session, multiplication, options.workspace_bytes, options.monitor)
              .workspace_bytes;
    });
    result.seconds = session.comm().reduced(seconds, MPI_MAX);
    result.traffic = watch.cost().traffic;
    if (check) {
      result.error_ratio = check->error_ratio(product.matrix.read());
      result.unchecked_rows = check->unchecked_rows(product.matrix.layout());
    }
    return result;
  });
}

template GemmResult gemm<float>(float, const DenseMatrix<float>&, const DenseMatrix<float>&, float,
                                DenseMatrix<float>&, const GemmOptions&);
template GemmResult gemm<double>(double, const DenseMatrix<double>&, const DenseMatrix<double>&,
                                 double, DenseMatrix<double>&, const GemmOptions&);

}  // namespace foxgrid
