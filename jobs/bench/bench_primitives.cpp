// Scan, select and partition beside the standard algorithms, serial and parallel (TBB), and beside
// memcpy, in one rank with a thread on each core.
// Usage: bench_primitives [LOG2 OF THE COUNT [ROUNDS]]
#include <omp.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <execution>
#include <filesystem>
#include <fstream>
#include <numeric>

#include "api/session.hpp"
#include "foxgrid/foxgrid.hpp"
#include "primitives/partition_stream.hpp"
#include "primitives/scan_stream.hpp"
#include "results.hpp"

namespace foxgrid::bench {
namespace {

template <class T>
class Comparison {
 public:
  Comparison(const Context& context, std::int64_t count, int rounds, std::string type)
      : context_(context),
        rounds_(rounds),
        type_(std::move(type)),
        input_(count),
        ours_(count),
        theirs_(count) {
    // Half pass, at random. Floats are small whole numbers, so that every order of sums agrees.
    for (std::int64_t i = 0; i < count; ++i) {
      const auto bits = static_cast<int>(detail::scramble(i) % 128);
      input_[i] = static_cast<T>(bits < 64 ? bits - 64 : bits - 63);
    }
  }

  void run() {
    const auto plus = [](T a, T b) { return static_cast<T>(a + b); };
    const auto positive = [](T item) { return item > 0; };
    const auto in = input_.begin();
    const auto end = input_.end();
    const auto out = theirs_.begin();
    const std::int64_t passing = std::count_if(in, end, positive);
    const std::span<T> back = std::span(ours_).subspan(passing);
    std::vector<T> spare(input_.size());

    compare(
        "Scan", 1, [&] { scan(context_, input_, ours_, 0, plus); },
        [&](auto policy) { std::inclusive_scan(policy, in, end, out, plus); });
    compare(
        "Select", 0.75, [&] { select_if(context_, input_, ours_, positive); },
        [&](auto policy) { std::copy_if(policy, in, end, out, positive); });
    compare(
        "Partition", 1, [&] { partition_if(context_, input_, std::tie(ours_, spare), positive); },
        [&](auto policy) { std::partition_copy(policy, in, end, out, out + passing, positive); },
        [&] { std::copy_n(spare.begin(), back.size(), back.begin()); });
    compare(
        "Partition into one array", 1, [&] { partition_if(context_, input_, ours_, positive); },
        [&](auto policy) {
          const auto first = std::count_if(policy, in, end, positive);
          std::partition_copy(policy, in, end, out, out + first, positive);
        });
  }

 private:
  // `traffic` is the bytes that must be read and written, as a share of a copy's.
  template <class Standard>
  void compare(
      const std::string& name, double traffic, const std::function<void()>& ours,
      const Standard& standard, const std::function<void()>& gather = [] {}) {
    const auto copy = [&] {
#pragma omp parallel
      {
        const detail::Range own =
            detail::even_share(std::ssize(input_), omp_get_thread_num(), omp_get_num_threads());
        std::memcpy(&theirs_[own.first], &input_[own.first], own.size() * sizeof(T));
      }
    };
    std::vector<Contender> all{{"foxgrid", ours}, {"memcpy", copy}};
    race(all, rounds_);
    std::fill(ours_.begin(), ours_.end(), 0);
    std::fill(theirs_.begin(), theirs_.end(), 0);
    ours();
    gather();
    // The standard's algorithms are so far behind that one run of each shows it.
    const double their_seconds = std::min(seconds_of([&] { standard(std::execution::seq); }),
                                          seconds_of([&] { standard(std::execution::par); }));
    require(ours_ == theirs_, name + " agrees with the standard library");
    report({fmt::format("{}, {}", name, type_), duration(all[0].median()),
            fmt::format("`memcpy`, {}; `std`, {}", duration(traffic * all[1].median()),
                        duration(their_seconds)),
            Measure::share, scaled(all[1].ratios_to(all[0]), traffic),
            name.ends_with("one array") ? 0.6 : 0.8});
  }

  const Context& context_;
  int rounds_;
  std::string type_;
  std::vector<T> input_;
  std::vector<T> ours_;
  std::vector<T> theirs_;
};

// What `foxgrid scan` does with a .npy file of i64, beside a program that reads it whole into an
// array that it already has. Neither writes the sums, and the file is in the system's cache.
void compare_files(const Context& context, std::int64_t count, int rounds) {
  std::vector<std::int64_t> items(count);
  std::vector<std::int64_t> sums(count);
  for (std::int64_t i = 0; i < count; ++i)
    items[i] = static_cast<std::int64_t>(detail::scramble(i) % 1001) - 500;
  const std::string path =
      std::filesystem::temp_directory_path() / fmt::format("foxgrid-bench-{}.npy", getpid());
  const std::string header =
      fmt::format("\x93NUMPY\x01{0}\x76{0}{1:117}\n", '\0',
                  fmt::format("{{'descr': '<i8', 'fortran_order': False, 'shape': ({},)}}", count));
  auto* const bytes = reinterpret_cast<char*>(items.data());
  const auto size = static_cast<std::streamsize>(std::span(items).size_bytes());
  (std::ofstream(path) << header).write(bytes, size);

  ArrayFileResult result;
  Contender our_scan{"foxgrid", {}};
  const auto ours = [&] {
    result = scan_file(context, path, std::nullopt);
    our_scan.seconds.push_back(result.compute.seconds);
  };
  Contender their_scan{"`std::inclusive_scan`", {}};
  const auto theirs = [&] {
    std::ifstream(path).seekg(std::ssize(header)).read(bytes, size);
    their_scan.seconds.push_back(
        seconds_of([&] { std::inclusive_scan(items.begin(), items.end(), sums.begin()); }));
  };
  std::vector<Contender> all{{"foxgrid", ours}, {"`read` and `std::inclusive_scan`", theirs}};
  race(all, rounds);
  std::filesystem::remove(path);
  require(std::get<std::int64_t>(result.last) == sums.back(), "the file's sum is right");
  // The first round warmed up.
  for (Contender* part : {&our_scan, &their_scan}) part->seconds.erase(part->seconds.begin());
  report(speedup("Scan of a .npy file, i64, compute", our_scan, their_scan, 1.5));
  report(speedup("Scan of a .npy file, i64, with reading", all[0], all[1], 0));
}

// One chunk against 64, which is a carry far more often than a real stream has one.
void compare_chunks(const Context& context, std::int64_t count) {
  using namespace detail;
  std::vector<float> input(count);
  std::vector<float> output(count);
  for (std::int64_t i = 0; i < count; ++i) input[i] = static_cast<float>(random_at(i, 0) - 0.5);
  const auto in = readable_bytes(DeviceSpan(input.data(), count));
  const auto out = writable_bytes(DeviceSpan(output.data(), count));
  const Site whole = Access::session(context)->site();
  const Site chunked{whole.comm, whole.device, whole.on, count / 64};
  const auto sum = whole.device.builtin_scan(ItemType::f32, BuiltinOp::sum);
  const Interval positive{0, std::bit_cast<std::uint32_t>(1.0F)};
  const auto select =
      whole.device.builtin_partition(ItemType::f32, {BuiltinRule::Kind::select_if, {positive}});
  std::vector<Contender> all;
  for (const Site* site : {&whole, &chunked}) {
    all.push_back({"scan", [&, site] { ScanStream(*site, *sum, {}).scan(in, out, true); }});
    all.push_back(
        {"select", [&, site] { PartitionStream(*site, *select).next(in, nullptr, {out.data()}); }});
  }
  race(all, 21);
  say("In 64 chunks, a scan takes {:.3f} times as long as in one, and a select {:.3f} times.",
      all[2].over(all[0]), all[3].over(all[1]));
}

}  // namespace
}  // namespace foxgrid::bench

int main(int argc, char** argv) {  // NOLINT(bugprone-exception-escape)
  using namespace foxgrid::bench;
  int level = 0;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &level);
  const foxgrid::Context context(MPI_COMM_SELF);
  const std::int64_t count = std::int64_t{1} << size_argument(argc, argv, 1, 28);
  const auto rounds = static_cast<int>(size_argument(argc, argv, 2, 15));
  say("{} items, {} threads, {}", count, context.resources().threads, context.resources().simd);
  Comparison<std::int8_t>(context, count, rounds, "i8").run();
  Comparison<std::int32_t>(context, count, rounds, "i32").run();
  Comparison<float>(context, count, rounds, "f32").run();
  Comparison<std::int64_t>(context, count, rounds, "i64").run();
  compare_files(context, count / 2, rounds);
  compare_chunks(context, count);
  MPI_Finalize();
}
