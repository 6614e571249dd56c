// The drop-in's pdgemm beside ScaLAPACK's, on the same arrays and BLAS.
// Usage: bench_pgemm [ROUNDS [SHAPE]]
#include <cblas.h>
#include <dlfcn.h>
#include <malloc.h>

#include <array>
#include <cmath>
#include <fstream>

#include "dense/block_cyclic.hpp"
#include "kernels/cpu/blas.hpp"
#include "timing.hpp"

namespace {
constexpr int shipped_depth = 32;
int peers_depth = shipped_depth;

using Pdgemm = void(const char*, const char*, const int*, const int*, const int*, const double*,
                    const double*, const int*, const int*, const int*, const double*, const int*,
                    const int*, const int*, const double*, double*, const int*, const int*,
                    const int*);
}  // namespace

// NOLINTBEGIN(readability-identifier-naming)
extern "C" {
void Cblacs_get(int context, int what, int* value);
void Cblacs_gridinit(int* context, const char* order, int rows, int cols);
void Cblacs_gridinfo(int context, int* rows, int* cols, int* row, int* col);
void Cblacs_gridexit(int context);
Pdgemm pdgemm_;  // the drop-in's, which is linked first

// The depth of the PBLAS's panels. Their own function always says 32.
int pilaenv_(const int* /*context*/, const char* /*precision*/) { return peers_depth; }
}
// NOLINTEND(readability-identifier-naming)

namespace foxgrid::bench {
namespace {

struct Shape {
  std::string name;
  int m, n, k;
  char op_a = 'N', op_b = 'N';

  [[nodiscard]] double gigaflop() const { return 2e-9 * m * n * k; }
};

constexpr std::array blocks{32, 128, 512};
constexpr int tuned_depth = 256;

Pdgemm* scalapacks_pdgemm() {
  Dl_info library{};
  require(dladdr(dlsym(RTLD_DEFAULT, "Cblacs_get"), &library) != 0, "finding ScaLAPACK");
  auto* found = reinterpret_cast<Pdgemm*>(dlsym(dlopen(library.dli_fname, RTLD_LAZY), "pdgemm_"));
  require(found != nullptr && found != &pdgemm_, "telling the two pdgemms apart");
  return found;
}

double entry_of(int factor, std::int64_t i, std::int64_t j) {
  return random_at(2 * i + factor, j) - 0.5;
}

struct GridShape {
  int rows, cols;

  [[nodiscard]] std::string name() const { return fmt::format("{}×{}", rows, cols); }
};

int new_context(GridShape grid) {
  int context = 0;
  Cblacs_get(-1, 0, &context);
  Cblacs_gridinit(&context, "Row", grid.rows, grid.cols);
  return context;
}

struct CyclicMatrix {
  // It is factor 0 or 1, stored so that `op` gives it these sizes.
  CyclicMatrix(int context, int block, int factor, char op, int m, int n) {
    if (op != 'N') std::swap(m, n);
    detail::Axis rows{m, block};
    detail::Axis cols{n, block};
    Cblacs_gridinfo(context, &rows.parts, &cols.parts, &rows.own, &cols.own);
    layout = {rows, cols};
    descriptor = {
        1, context, m, n, block, block, 0, 0, std::max(1, static_cast<int>(rows.count()))};
    std::vector<std::int64_t> own_rows(rows.count());
    for (std::int64_t i = 0; i < rows.count(); ++i) own_rows[i] = rows.global(i);
    values.reserve(rows.count() * cols.count());
    for (std::int64_t local = 0; local < cols.count(); ++local) {
      const std::int64_t j = cols.global(local);
      for (const std::int64_t i : own_rows)
        values.push_back(op == 'N' ? entry_of(factor, i, j) : entry_of(factor, j, i));
    }
  }

  detail::BlockCyclic layout;
  std::array<int, 9> descriptor{};
  std::vector<double> values;
};

// On a new context, so that the drop-in has kept nothing from other products.
class Operands {
 public:
  Operands(GridShape grid, const Shape& shape, int block)
      : shape_(shape),
        context_(new_context(grid)),
        a_(context_, block, 0, shape.op_a, shape.m, shape.k),
        b_(context_, block, 1, shape.op_b, shape.k, shape.n),
        c_(context_, block, 0, 'N', shape.m, shape.n) {}
  Operands(const Operands&) = delete;
  Operands& operator=(const Operands&) = delete;
  ~Operands() { Cblacs_gridexit(context_); }

  void multiply(Pdgemm* routine, int depth = shipped_depth) {
    const double alpha = 1;
    const double beta = 0;
    const int one = 1;
    peers_depth = depth;
    routine(&shape_.op_a, &shape_.op_b, &shape_.m, &shape_.n, &shape_.k, &alpha, a_.values.data(),
            &one, &one, a_.descriptor.data(), b_.values.data(), &one, &one, b_.descriptor.data(),
            &beta, c_.values.data(), &one, &one, c_.descriptor.data());
  }

  // Checks samples of C, and clears it for the next contender.
  void check(const std::string& whose) {
    const auto& [rows, cols] = c_.layout;
    for (int sample = 0; sample < 50 && !c_.values.empty(); ++sample) {
      const auto place = static_cast<std::int64_t>(detail::scramble(sample) % c_.values.size());
      const std::int64_t i = rows.global(place % rows.count());
      const std::int64_t j = cols.global(place / rows.count());
      long double sum = 0;
      for (int k = 0; k < shape_.k; ++k) sum += entry_of(0, i, k) * entry_of(1, k, j);
      require(std::abs(sum - c_.values[place]) < 1e-10, whose + "'s product");
    }
    std::fill(c_.values.begin(), c_.values.end(), 0);
  }

  [[nodiscard]] double bytes() const {
    return 8 * static_cast<double>(a_.values.size() + b_.values.size() + c_.values.size());
  }

 private:
  Shape shape_;
  int context_;
  CyclicMatrix a_, b_, c_;
};

// The limit: each rank multiplies an even share of the longest side, which it already has.
double blas_seconds(const Shape& shape, int ranks, int rounds) {
  std::array sides{shape.n, shape.m, shape.k};
  *std::max_element(sides.begin(), sides.end()) /= ranks;
  const int n = sides[0];
  const int m = sides[1];
  const int k = sides[2];
  const std::vector<double> a(std::int64_t{m} * k, 0.3);
  const std::vector<double> b(std::int64_t{k} * n, 0.7);
  std::vector<double> c(std::int64_t{m} * n);
  const auto run = [&] {
    cblas_dgemm(CblasColMajor, CblasNoTrans, CblasNoTrans, m, n, k, 1, a.data(), m, b.data(), k, 0,
                c.data(), m);
  };
  std::vector<Contender> alone{{"BLAS", run}};
  race(alone, rounds);
  return alone[0].median();
}

struct Ratios {
  std::vector<double> all;

  void report(const std::string& name) const {
    double logarithms = 0;
    for (const double ratio : all) logarithms += std::log(ratio);
    say("{}: geometric mean {:.2f}, least {:.2f}", name,
        std::exp(logarithms / static_cast<double>(all.size())),
        *std::min_element(all.begin(), all.end()));
  }
};

void compare_speed(const std::vector<GridShape>& grids, int ranks, int rounds,
                   const std::string& only) {
  const std::vector<Shape> shapes{
      {"square", 2048, 2048, 2048},      {"small", 512, 512, 512},
      {"tall", 16384, 512, 512},         {"wide", 512, 16384, 512},
      {"TN", 2048, 2048, 2048, 'T'},     {"NT", 2048, 2048, 2048, 'N', 'T'},
      {"deep TN", 256, 256, 65536, 'T'}, {"skinny", 4096, 64, 4096}};
  Pdgemm* const peer = scalapacks_pdgemm();
  Ratios shipped;
  Ratios tuned;
  std::vector<double> spreads;
  say("| Shape | m × n × k | Grid | GFLOP/s | Local BLAS | Blocks of {} | {} | {} "
      "|\n|---|---|---|---|---|---|---|---|",
      blocks[0], blocks[1], blocks[2]);
  for (const Shape& shape : shapes) {
    if (!only.empty() && shape.name != only) continue;
    const double limit = shape.gigaflop() / blas_seconds(shape, ranks, rounds);
    for (const GridShape& grid : grids) {
      std::string cells;
      std::vector<double> rates;
      for (const int block : blocks) {
        Operands x(grid, shape, block);
        std::vector<Contender> contenders{
            {"foxgrid", [&] { x.multiply(pdgemm_); }},
            {"ScaLAPACK", [&] { x.multiply(peer); }},
            {"tuned ScaLAPACK", [&] { x.multiply(peer, tuned_depth); }}};
        // The first round warms up.
        for (int round = 0; round <= rounds; ++round) {
          for (Contender& one : contenders) {
            const double seconds = seconds_of(one.run);
            if (round > 0) one.seconds.push_back(seconds);
            if (round == 0) x.check(one.name);
          }
        }
        for (const Contender& one : contenders) spreads.push_back(one.spread());
        rates.push_back(shape.gigaflop() / contenders[0].median());
        shipped.all.push_back(contenders[1].over(contenders[0]));
        tuned.all.push_back(contenders[2].over(contenders[0]));
        cells += fmt::format(" {:.2f} ({:.2f}) |", shipped.all.back(), tuned.all.back());
      }
      say("| {} | {} × {} × {} | {} | {:.0f} | {:.0f} |{}", shape.name, shape.m, shape.n, shape.k,
          grid.name(), median_of(rates), limit, cells);
    }
  }
  require(!spreads.empty(), "finding that shape");
  say("\nCells are ScaLAPACK's time over foxgrid's. Median spread: {:.0f}%", median_of(spreads));
  shipped.report("As shipped");
  tuned.report(fmt::format("In brackets, with panels of {}", tuned_depth));
}

double status_bytes(const std::string& key) {
  std::ifstream status("/proc/self/status");
  for (std::string word; status >> word && word != key;) continue;
  double kibibytes = 0;
  require(static_cast<bool>(status >> kibibytes), "reading " + key);
  return 1024 * kibibytes;
}

// As the system sees it: how far a call raises the peak of resident memory.
void measure_workspace(const std::vector<GridShape>& grids) {
  say("");
  for (const GridShape& grid : grids) {
    for (const char op : {'N', 'T'}) {
      Operands x(grid, {"", 4096, 4096, 4096, op, op}, 128);
      malloc_trim(0);
      require(static_cast<bool>(std::ofstream("/proc/self/clear_refs") << 5 << std::flush),
              "clearing the peak");
      const double before = status_bytes("VmRSS:");
      x.multiply(pdgemm_);
      double grown = status_bytes("VmHWM:") - before;
      MPI_Allreduce(MPI_IN_PLACE, &grown, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
      x.check("foxgrid");
      say("Workspace at n = 4096, {}{}, {} grid: {:.0f} MiB, {:.0f}% of the operands", op, op,
          grid.name(), grown / (1 << 20), 100 * grown / x.bytes());
    }
  }
}

}  // namespace
}  // namespace foxgrid::bench

int main(int argc, char** argv) {  // NOLINT(bugprone-exception-escape)
  using namespace foxgrid::bench;
  MPI_Init(&argc, &argv);
  int ranks = 0;
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  setenv("FOXGRID_PGEMM_DEVICE", "cpu", 1);
  const foxgrid::detail::cpu::BlasThreads threads(1);
  // The squarest grid, both ways round.
  int rows = static_cast<int>(std::sqrt(ranks));
  while (ranks % rows != 0) --rows;
  std::vector<GridShape> grids{{rows, ranks / rows}};
  if (rows * rows != ranks) grids.push_back({ranks / rows, rows});
  const std::string only = argc > 2 ? argv[2] : "";
  say("{} ranks, {}\n", ranks, foxgrid::detail::cpu::blas_name());
  compare_speed(grids, ranks, static_cast<int>(size_argument(argc, argv, 1, 5)), only);
  if (only.empty()) measure_workspace(grids);
  MPI_Finalize();
}
