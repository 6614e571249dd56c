// Fox's algorithm on GPUs, beside one call of cuBLAS that does a rank's share of the work.
//
//   bench_cublas [n = 8192]
#include "api/session.hpp"
#include "foxgrid/foxgrid.hpp"
#include "kernels/dense/library_kernels.hpp"
#include "timing.hpp"

namespace foxgrid::bench {
namespace {

template <class T>
void race_with_cublas(const Context& context, std::int64_t n) {
  const Layout layout{.grid = choose_grid(context.ranks(), n, n)};
  const auto random = [&](const Context& on, std::int64_t rows, std::int64_t cols,
                          const Layout& as) {
    return Input(on, fmt::format("gen:random:{}x{}", rows, cols)).read_dense<T>(as);
  };
  const DenseMatrix<T> a = random(context, n, n, layout);
  DenseMatrix<T> c(context, n, n, layout);
  require(!gemm(1, a, a, 0, c, {.verify = true}).wrong(), "the product is right");

  // Each rank holds one whole block of these.
  const std::int64_t rows = detail::ceil_div(n, layout.grid.rows);
  const std::int64_t cols = detail::ceil_div(n, layout.grid.cols);
  const DenseMatrix<T> left = random(context, rows * context.ranks(), n, {{context.ranks(), 1}});
  const DenseMatrix<T> right = random(context, n, cols * context.ranks(), {{1, context.ranks()}});
  detail::Runtime& runtime = *detail::Access::session(context);
  detail::Buffer<T> product(runtime.device(), rows * cols);
  const auto local = [](const DenseMatrix<T>& of) {
    return detail::Access::state(of).matrix.read().local;
  };
  const auto one_call = [&] {
    runtime.device().kernels<T>().library->gemm(1, local(left), local(right), 0,
                                                {product.span(), rows, cols}, runtime.compute());
    runtime.compute().synchronize();
  };

  std::vector<Contender> contenders{{"foxgrid", [&] { gemm(1, a, a, 0, c); }},
                                    {"cuBLAS", one_call}};
  race(contenders, 7);
  for (const Contender& contender : contenders) {
    say("f{} {:<8} {:>9.1f} GFLOP/s, spread {:.0f}%", 8 * sizeof(T), contender.name,
        2e-9 * std::pow(static_cast<double>(n), 3) / contender.median(), contender.spread());
  }
  say("f{} reaches {:.1f}% of cuBLAS; the target is 98%", 8 * sizeof(T),
      100 * contenders[1].over(contenders[0]));
}

void run_on_gpus(std::int64_t n) {
  const Context context(MPI_COMM_WORLD, {.device = "cuda"});
  say("n = {} on {} ranks, over {}, with {}", n, context.ranks(), context.resources().transport,
      context.resources().blas);
  race_with_cublas<double>(context, n);
  race_with_cublas<float>(context, n);
}

}  // namespace
}  // namespace foxgrid::bench

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  int code = 0;
  try {
    foxgrid::bench::run_on_gpus(foxgrid::bench::size_argument(argc, argv, 1, 8192));
  } catch (const foxgrid::Error& error) {
    foxgrid::bench::say("Nothing was measured: {}", error.what());
    code = 3;
  }
  MPI_Finalize();
  return code;
}
