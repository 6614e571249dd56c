// Fox's multiply beside ScaLAPACK's pdgemm, and beside the BLAS with no communication.
// Usage: bench_gemm [short]            on one host; a short run has only n = 4096, in 5 rounds
//        bench_gemm unlimited          on two hosts; prints the arguments of the next
//        bench_gemm limited TIME...    on the same two, at 1 Gb/s
//        bench_gemm layers             counts bytes, so the ranks may outnumber the cores
//        bench_gemm bits               compares checksums, on 7 ranks that may do so too
#include <cblas.h>
#include <fmt/format.h>

#include <array>
#include <cmath>
#include <memory>
#include <set>

#include "dense/arrangement.hpp"
#include "foxgrid/foxgrid.hpp"
#include "kernels/cpu/cpu_device.hpp"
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

struct Operands {
  Operands(const Context& context, int n, Grid grid)
      : a(context, n, n, {grid}),
        b(context, n, n, {grid}),
        c(context, n, n, {grid}),
        layout(layout_of(context, n, c.layout())) {
    a.set_local_values(local_part(0, layout));
    b.set_local_values(local_part(1, layout));
  }

  GemmResult multiply(const GemmOptions& options = {}) { return gemm(1, a, b, 0, c, options); }
  void check() const { check_samples(c.local_values(), layout, "foxgrid"); }

  DenseMatrix<double> a, b, c;
  BlockCyclic layout;
};

// The limit: every rank makes its block of C in one call, from operands that it already has.
class LocalBlas {
 public:
  explicit LocalBlas(const BlockCyclic& c)
      : layout_(c),
        a_(local_part(0, {c.rows, {c.cols.size}})),
        b_(local_part(1, {{c.rows.size}, c.cols})),
        c_(c.rows.count() * c.cols.count()) {}

  void multiply() {
    const auto rows = static_cast<int>(layout_.rows.count());
    const auto cols = static_cast<int>(layout_.cols.count());
    const auto n = static_cast<int>(layout_.rows.size);
    cblas_dgemm(CblasColMajor, CblasNoTrans, CblasNoTrans, rows, cols, n, 1, a_.data(), rows,
                b_.data(), n, 0, c_.data(), rows);
  }
  void check() const { check_samples(c_, layout_, "the BLAS"); }

 private:
  BlockCyclic layout_;
  std::vector<double> a_, b_, c_;
};

std::string rate_of(const Contender& one, int n) {
  return fmt::format("{:.0f} GFLOP/s", 2e-9 * n * n * n / one.median());
}

void compare_on_one_host(const Context& context, int n, int rounds, bool with_others) {
  Operands x(context, n, choose_grid(context.ranks(), n, n));
  LocalBlas blas(x.layout);
  const std::unique_ptr<Pdgemm> peer = with_others ? best_pdgemm(context, n) : nullptr;
  std::vector<Contender> all{{"Fox", [&] { x.multiply(); }},
                             {"Local BLAS", [&] { blas.multiply(); }}};
  if (with_others) {
    all.push_back({peer->name(), [&] { peer->multiply(); }});
    all.push_back({"Same bits", [&] { x.multiply({.same_bits = true}); }});
  }
  race(all, rounds);
  blas.check();
  x.check();

  const auto row = [&](const Contender& ours, const Contender& other, Measure measure,
                       double target) {
    report({fmt::format("{}, n = {}", ours.name, n), rate_of(ours, n),
            other.name + ", " + rate_of(other, n), measure, other.ratios_to(ours), target});
  };
  row(all[0], all[1], Measure::share, 0.95);
  if (!with_others) return;
  peer->check();
  x.multiply();  // the same bits were the last in C
  x.check();
  row(all[0], all[2], Measure::speedup, 0);
  row(all[3], all[0], Measure::share, 0.9);
}

// The links' rate cannot change within a run. So each run measures Fox in units of the local BLAS,
// which takes the machine's changing speed out of their ratio. `unlimited` has one for each grid.
void compare_on_two_hosts(const Context& context, std::span<char*> unlimited) {
  constexpr int n = 4096;
  require(context.ranks() == 2, "having two ranks");
  std::array on_grid{Operands(context, n, {1, 2}), Operands(context, n, {2, 1})};
  LocalBlas blas(on_grid[0].layout);
  const std::unique_ptr<Pdgemm> peer = unlimited.empty() ? nullptr : best_pdgemm(context, n);
  std::vector<Contender> all{{"1x2", [&] { on_grid[0].multiply(); }},
                             {"Local BLAS", [&] { blas.multiply(); }},
                             {"2x1", [&] { on_grid[1].multiply(); }}};
  if (peer) {
    all.push_back({peer->name(), [&] { peer->multiply(); }});
    all.push_back({"Same bits", [&] { on_grid[0].multiply({.same_bits = true}); }});
  }
  race(all, 5);
  for (const Operands& x : on_grid) x.check();
  if (!peer) return say("{:.4f} {:.4f}", all[0].over(all[1]), all[2].over(all[1]));
  peer->check();
  on_grid[0].multiply();  // the same bits were the last in C
  on_grid[0].check();

  for (const std::size_t grid : {0, 1}) {
    const Contender& fox = all[2 * grid];
    const std::string task = fmt::format("Fox at 1 Gb/s, {} grid", fox.name);
    const double without_limit = std::strtod(unlimited[grid], nullptr);
    std::vector<double> costs = scaled(fox.ratios_to(all[1]), 1 / without_limit);
    for (double& cost : costs) cost -= 1;
    report({task, duration(fox.median()), "No limit, " + duration(without_limit * all[1].median()),
            Measure::cost, costs, 0.1});
    report(speedup(task, fox, all[3], 1.5));
  }
  report(speedup("Same bits at 1 Gb/s, 1x2 grid", all[4], all[3], 0));
  report(speedup("Local BLAS, the limit of any overlap", all[1], all[3], 0));
}

// On the first ranks of the job, with each SIMD target of this CPU.
void compare_checksums(const Context& whole) {
  constexpr int n = 1000;
  std::set<std::uint64_t> checksums;
  for (const int ranks : {1, 2, 3, 4, 6, 7}) {
    require(ranks <= whole.ranks(), "having seven ranks");
    MPI_Comm some = MPI_COMM_NULL;
    MPI_Comm_split(MPI_COMM_WORLD, whole.rank() < ranks ? 0 : MPI_UNDEFINED, 0, &some);
    if (some == MPI_COMM_NULL) continue;
    for (const std::string& simd : detail::available_simd()) {
      const Context context(some, {.device = "cpu", .simd = simd, .threads = 1});
      Operands x(context, n, choose_grid(ranks, n, n));
      x.multiply({.same_bits = true});
      checksums.insert(x.c.checksum());
    }
    MPI_Comm_free(&some);
  }
  if (whole.rank() != 0) return;
  require(checksums.size() == 1, "having one checksum");
  say("With the same bits, n = {} has the checksum {:016x} on 1, 2, 3, 4, 6 and 7 ranks, with {}.",
      n, *checksums.begin(), fmt::join(detail::available_simd(), ", "));
}

void report_bytes(const std::string& task, double layered, detail::fox::Arrangement how,
                  double flat, double target) {
  const auto size = [](double bytes) { return fmt::format("{:.2f} MiB", bytes / (1 << 20)); };
  report({task,
          fmt::format("{} layers of {}x{}, {}", how.layers, how.rows, how.cols, size(layered)),
          "One layer, " + size(flat),
          Measure::speedup,
          {flat / layered},
          target});
}

// What the busiest rank receives: by the transports' counters here, and by the plans on 256 ranks.
void count_bytes(const Context& context) {
  constexpr int n = 1024;
  const auto run = [&](int layers) {
    const GemmOptions options{.layers = layers};
    Operands x(context, n, choose_gemm_grid<double>(context, n, n, n, options));
    GemmResult result = x.multiply(options);
    x.check();
    MPI_Allreduce(MPI_IN_PLACE, &result.traffic.bytes_received, 1, MPI_INT64_T, MPI_MAX,
                  MPI_COMM_WORLD);
    return result;
  };
  const GemmResult flat = run(1);
  const GemmResult layered = run(0);
  report_bytes(fmt::format("Bytes received, {} ranks", context.ranks()),
               static_cast<double>(layered.traffic.bytes_received),
               {layered.grid.rows, layered.grid.cols, layered.layers},
               static_cast<double>(flat.traffic.bytes_received),
               context.ranks() < 256 ? 1.25 : 1.5);

  constexpr std::int64_t limit = (32 << 20) / sizeof(double);
  const BlockCyclic layout{{n, n / 16, 16}, {n, n / 16, 16}};
  const detail::fox::ProductShape square{{layout, false}, {layout, true}, layout, 0, false, 256};
  const auto stacked = on_grid(square, best_grid_rows(square, 0, limit));
  const auto plan = choose_plan(stacked, 0, limit);
  report_bytes("Bytes planned, 256 ranks",
               sizeof(double) * receipts_of(stacked, plan, limit).total(), plan.arrangement(),
               sizeof(double) * receipts_of(square, choose_plan(square, 1, limit), limit).total(),
               1.5);
}

}  // namespace
}  // namespace foxgrid::bench

int main(int argc, char** argv) {  // NOLINT(bugprone-exception-escape)
  using namespace foxgrid::bench;
  MPI_Init(&argc, &argv);
  {
    const foxgrid::Context context(MPI_COMM_WORLD, {.device = "cpu", .threads = 1});
    const std::string mode = argc > 1 ? argv[1] : "";
    if (mode == "layers") {
      count_bytes(context);
    } else if (mode == "bits") {
      compare_checksums(context);
    } else if (mode == "unlimited" || mode == "limited") {
      require(argc == (mode == "limited" ? 4 : 2), "reading the times without a limit");
      compare_on_two_hosts(context, std::span(argv, argc).subspan(2));
    } else {
      say("{}", context.resources().blas);
      compare_on_one_host(context, 4096, mode == "short" ? 5 : 11, true);
      if (mode != "short") compare_on_one_host(context, 8192, 5, false);
    }
  }
  MPI_Finalize();
}
