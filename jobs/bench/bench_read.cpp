// Reading and distributing a Matrix Market file from the page cache, on one rank and on all.
// Usage: bench_read [ENTRIES] [ROUNDS]. The files go to TMPDIR, one at a time.
#include <malloc.h>
#include <unistd.h>

#include <array>
#include <cmath>
#include <filesystem>
#include <fstream>
#include <numeric>
#include <random>

#include "api/session.hpp"
#include "foxgrid/foxgrid.hpp"
#include "timing.hpp"

namespace foxgrid::bench {
namespace {

struct FileKind {
  const char* name;
  bool long_values = true;
  bool symmetric = false;
  bool shuffled = false;
};

struct Contents {
  std::int64_t rows = 0;
  std::int64_t nonzeros = 0;
  double sum = 0;
};

// Seven bands, as a 3D stencil has them, column after column.
Contents write_bands(const std::string& path, const FileKind& kind, std::int64_t entries) {
  const std::int64_t bands = kind.symmetric ? 4 : 7;
  const std::int64_t n = entries / bands;
  const auto side = static_cast<std::int64_t>(std::cbrt(n));
  const std::array<std::int64_t, 7> offsets{-side * side, -side, -1, 0, 1, side, side * side};
  const auto row_of = [&](std::int64_t e) { return e / bands + offsets[7 - bands + e % bands]; };
  std::vector<std::int64_t> order(n * bands);
  std::iota(order.begin(), order.end(), 0);
  std::erase_if(order, [&](std::int64_t e) { return row_of(e) < 0 || row_of(e) >= n; });
  if (kind.shuffled) std::shuffle(order.begin(), order.end(), std::mt19937_64(entries));

  std::ofstream file(path);
  file << fmt::format("%%MatrixMarket matrix coordinate real {}\n{} {} {}\n",
                      kind.symmetric ? "symmetric" : "general", n, n, order.size());
  Contents contents{n};
  for (const std::int64_t e : order) {
    const std::int64_t row = row_of(e);
    const std::int64_t col = e / bands;
    const double value = (row == col ? 7 : -1) * (kind.long_values ? 1 + random_at(row, col) : 1);
    file << fmt::format("{} {} {}\n", row + 1, col + 1, value);
    const int copies = kind.symmetric && row != col ? 2 : 1;
    contents.nonzeros += copies;
    contents.sum += copies * value;
  }
  require(file.flush().good(), "writing " + path);
  return contents;
}

// Of the whole process, since the last call.
double take_peak_bytes() {
  std::ifstream status("/proc/self/status");
  double kibibytes = 0;
  for (std::string word; status >> word;) {
    if (word == "VmHWM:") status >> kibibytes;
  }
  malloc_trim(0);
  std::ofstream("/proc/self/clear_refs") << "5";
  return 1024 * kibibytes;
}

// Returns the largest peak over a rank's share in CSR, with 32-bit indices and pointers.
double check_read(const Context& context, MPI_Comm comm, const std::string& path,
                  const Contents& expected) {
  take_peak_bytes();
  const auto a = Input(context, path, {.finite = true}).read_sparse<double>();
  const std::vector<double>& values = detail::Access::state(a).matrix.rows().values;
  std::array<double, 2> found{static_cast<double>(values.size()),
                              std::accumulate(values.begin(), values.end(), 0.0)};
  double peak = take_peak_bytes();
  MPI_Allreduce(MPI_IN_PLACE, found.data(), 2, MPI_DOUBLE, MPI_SUM, comm);
  MPI_Allreduce(MPI_IN_PLACE, &peak, 1, MPI_DOUBLE, MPI_MAX, comm);
  require(found[0] == static_cast<double>(expected.nonzeros) &&
              std::abs(found[1] / expected.sum - 1) < 1e-9,
          "the matrix that was read");
  return peak * context.ranks() / static_cast<double>(12 * expected.nonzeros + 4 * expected.rows);
}

void time_reads(const FileKind& kind, std::int64_t entries, int rounds) {
  const Context all(MPI_COMM_WORLD, {.threads = 1});
  const Context one(MPI_COMM_SELF, {.threads = 1});
  const bool leads = all.rank() == 0;
  std::int64_t id = getpid();
  MPI_Bcast(&id, 1, MPI_INT64_T, 0, MPI_COMM_WORLD);
  const std::string path =
      std::filesystem::temp_directory_path() / fmt::format("foxgrid-{}.mtx", id);
  Contents contents;
  if (leads) contents = write_bands(path, kind, entries);
  MPI_Bcast(&contents, sizeof contents, MPI_BYTE, 0, MPI_COMM_WORLD);

  const double peak_alone = leads ? check_read(one, MPI_COMM_SELF, path, contents) : 0;
  const double peak = check_read(all, MPI_COMM_WORLD, path, contents);
  const auto read = [&](const Context& context) {
    require(Input(context, path, {.finite = true}).read_sparse<double>().rows() == contents.rows,
            "the rows");
  };
  std::vector<Contender> contenders{{"one",
                                     [&] {
                                       if (leads) read(one);
                                     }},
                                    {"all", [&] { read(all); }}};
  race(contenders, rounds);
  if (!leads) return;
  const double megabytes = 1e-6 * static_cast<double>(std::filesystem::file_size(path));
  std::filesystem::remove(path);
  say("| {} | {:.0f} M | {:.0f} | {:.3f} | {:.0f} | {:.0f} | {:.2f} | {:.0f}% | {:.1f}, {:.1f} |",
      kind.name, 1e-6 * static_cast<double>(entries), megabytes, contenders[0].median(),
      megabytes / contenders[0].median(), megabytes / contenders[1].median() / all.ranks(),
      contenders[0].over(contenders[1]), std::max(contenders[0].spread(), contenders[1].spread()),
      peak_alone, peak);
}

}  // namespace
}  // namespace foxgrid::bench

int main(int argc, char** argv) {  // NOLINT(bugprone-exception-escape)
  using namespace foxgrid::bench;
  MPI_Init(&argc, &argv);
  const std::int64_t entries = size_argument(argc, argv, 1, 20'000'000);
  const auto rounds = static_cast<int>(size_argument(argc, argv, 2, 5));
  say("| File | Entries | MB | Seconds on 1 rank | MB/s on 1 | MB/s a rank on all | Speed-up | "
      "Spread | "
      "Peak over the CSR share, on 1 and on all |\n|---|---|---|---|---|---|---|---|---|");
  const FileKind usual{"General, full digits"};
  time_reads(usual, entries / 10, rounds);
  for (const FileKind& kind : {usual, FileKind{.name = "General, one digit", .long_values = false},
                               FileKind{.name = "Symmetric, full digits", .symmetric = true},
                               FileKind{.name = "Shuffled, full digits", .shuffled = true}}) {
    time_reads(kind, entries, rounds);
  }
  MPI_Finalize();
}
