// Fox's multiply beside ScaLAPACK's pdgemm, and beside the BLAS with no communication.
// Usage: bench_gemm
#include <cblas.h>

#include <array>
#include <cmath>
#include <memory>

#include "dense/block_cyclic.hpp"
#include "foxgrid/foxgrid.hpp"
#include "results.hpp"

namespace {
int panel_depth = 32;
}

// ScaLAPACK installs no header.
// NOLINTBEGIN(readability-identifier-naming)
extern "C" {
void Cblacs_get(int context, int what, int* value);
void Cblacs_gridinit(int* context, const char* order, int rows, int cols);
void Cblacs_gridexit(int context);
void pdgemm_(const char*, const char*, const int*, const int*, const int*, const double*,
             const double*, const int*, const int*, const int*, const double*, const int*,
             const int*, const int*, const double*, double*, const int*, const int*, const int*);

// The PBLAS ask this for the depth of their panels, and their own always says 32. Replacing it
// is how they are tuned.
int pilaenv_(const int* /*context*/, const char* /*precision*/) { return panel_depth; }
}
// NOLINTEND(readability-identifier-naming)

namespace foxgrid::bench {
namespace {

using detail::BlockCyclic;

BlockCyclic layout_of(const Context& context, std::int64_t n, const Layout& layout) {
  return BlockCyclic{{n, layout.block_rows, layout.grid.rows},
                     {n, layout.block_cols, layout.grid.cols}}
      .at(context.rank());
}

// A is factor 0 and B is factor 1.
double entry(int factor, std::int64_t i, std::int64_t j) {
  return random_at(2 * i + factor, j) - 0.5;
}

std::vector<double> local_part(int factor, const BlockCyclic& layout) {
  std::vector<double> values;
  for (std::int64_t j = 0; j < layout.cols.count(); ++j) {
    for (std::int64_t i = 0; i < layout.rows.count(); ++i) {
      values.push_back(entry(factor, layout.rows.global(i), layout.cols.global(j)));
    }
  }
  return values;
}

void check_samples(const std::vector<double>& c, const BlockCyclic& layout,
                   const std::string& whose) {
  for (int sample = 0; sample < 1000 && !c.empty(); ++sample) {
    const auto place = static_cast<std::int64_t>(detail::scramble(sample) % c.size());
    const std::int64_t i = layout.rows.global(place % layout.rows.count());
    const std::int64_t j = layout.cols.global(place / layout.rows.count());
    long double sum = 0;
    for (std::int64_t k = 0; k < layout.rows.size; ++k) sum += entry(0, i, k) * entry(1, k, j);
    require(std::abs(sum - c[place]) < 1e-11, whose + "'s product");
  }
}

class Pdgemm {
 public:
  Pdgemm(const Context& context, int n, Grid grid, int block)
      : name_(fmt::format("pdgemm, {}x{} grid, blocks and panels of {}", grid.rows, grid.cols,
                          block)),
        n_(n),
        layout_(layout_of(context, n, {grid, block, block})),
        a_(local_part(0, layout_)),
        b_(local_part(1, layout_)),
        c_(a_.size()) {
    Cblacs_get(-1, 0, &blacs_);
    Cblacs_gridinit(&blacs_, "Row", grid.rows, grid.cols);
    descriptor_ = {
        1, blacs_, n, n, block, block, 0, 0, std::max(1, static_cast<int>(layout_.rows.count()))};
  }
  Pdgemm(const Pdgemm&) = delete;
  Pdgemm& operator=(const Pdgemm&) = delete;
  ~Pdgemm() { Cblacs_gridexit(blacs_); }

  [[nodiscard]] const std::string& name() const { return name_; }
  void multiply() {
    const double alpha = 1;
    const double beta = 0;
    const int one = 1;
    const int* d = descriptor_.data();
    panel_depth = static_cast<int>(layout_.rows.block);
    pdgemm_("N", "N", &n_, &n_, &n_, &alpha, a_.data(), &one, &one, d, b_.data(), &one, &one, d,
            &beta, c_.data(), &one, &one, d);
  }
  void check() const { check_samples(c_, layout_, "ScaLAPACK"); }

 private:
  std::string name_;
  int n_;
  BlockCyclic layout_;
  std::vector<double> a_;
  std::vector<double> b_;
  std::vector<double> c_;
  int blacs_ = 0;
  std::array<int, 9> descriptor_{};
};

// The best of every grid and block size, each by the faster of two runs.
std::unique_ptr<Pdgemm> best_pdgemm(const Context& context, int n) {
  std::unique_ptr<Pdgemm> best;
  double least = 0;
  for (int rows = 1; rows <= context.ranks(); ++rows) {
    for (int block = 64; block <= 1024 && context.ranks() % rows == 0; block *= 4) {
      auto peer = std::make_unique<Pdgemm>(context, n, Grid{rows, context.ranks() / rows}, block);
      const auto run = [&] { peer->multiply(); };
      const double seconds = std::min(seconds_of(run), seconds_of(run));
      if (best && seconds >= least) continue;
      best = std::move(peer);
      least = seconds;
    }
  }
  return best;
}

void compare(const Context& context, int n, int rounds, bool with_scalapack) {
  DenseMatrix<double> a(context, n, n);
  DenseMatrix<double> b(context, n, n);
  DenseMatrix<double> c(context, n, n);
  const BlockCyclic layout = layout_of(context, n, c.layout());
  a.set_local_values(local_part(0, layout));
  b.set_local_values(local_part(1, layout));
  const std::unique_ptr<Pdgemm> peer = with_scalapack ? best_pdgemm(context, n) : nullptr;

  // The limit: every rank makes its block of C in one call, from operands that it already has.
  const auto rows = static_cast<int>(c.local_rows());
  const auto cols = static_cast<int>(c.local_cols());
  const std::vector<double> left = local_part(0, {layout.rows, {n}});
  const std::vector<double> right = local_part(1, {{n}, layout.cols});
  std::vector<double> block(c.local_rows() * c.local_cols());
  const auto local_blas = [&] {
    cblas_dgemm(CblasColMajor, CblasNoTrans, CblasNoTrans, rows, cols, n, 1, left.data(), rows,
                right.data(), n, 0, block.data(), rows);
  };

  std::vector<Contender> all{{"foxgrid", [&] { gemm(1, a, b, 0, c); }}, {"Local BLAS", local_blas}};
  if (peer) all.push_back({peer->name(), [&] { peer->multiply(); }});
  race(all, rounds);
  check_samples(c.local_values(), layout, "foxgrid");
  check_samples(block, layout, "the BLAS");
  if (peer) peer->check();

  const auto rate = [&](const Contender& one) {
    return fmt::format("{:.0f} GFLOP/s", 2e-9 * n * n * n / one.median());
  };
  for (std::size_t other = 1; other < all.size(); ++other) {
    report({fmt::format("Fox, n = {}", n), rate(all[0]), all[other].name + ", " + rate(all[other]),
            other == 1 ? Measure::share : Measure::speedup, all[other].ratios_to(all[0]),
            other == 1 ? 0.95 : 0});
  }
}

}  // namespace
}  // namespace foxgrid::bench

int main(int argc, char** argv) {  // NOLINT(bugprone-exception-escape)
  using namespace foxgrid::bench;
  MPI_Init(&argc, &argv);
  {
    const foxgrid::Context context(MPI_COMM_WORLD, {.device = "cpu", .threads = 1});
    say("{}", context.resources().blas);
    compare(context, 4096, 11, true);
    compare(context, 8192, 5, false);
  }
  MPI_Finalize();
}
