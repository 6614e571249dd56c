// The items are small whole numbers, so every sum is exact in every type, and one plain loop over
// 64-bit integers checks any kernel.
#include "io/arrays/benchmark.hpp"
#include "io/stream/cost_timer.hpp"

#include <algorithm>
#include <functional>

#include "io/arrays/comparison.hpp"
#include "io/arrays/item_types.hpp"
#include "primitives/partition_stream.hpp"
#include "primitives/scan_stream.hpp"

namespace foxgrid::detail {
namespace {

constexpr std::int64_t block_items = std::int64_t{1} << 16;

// Gives the values of an array one after another.
using Sequence = std::function<std::int64_t()>;

class Bench {
 public:
  Bench(const Runtime& runtime, const ArrayBenchOptions& options, ItemType type)
      : site_(runtime.site()),
        options_(options),
        type_(type),
        value_type_(options.kernel == "scan" ? value_type_of(type, BuiltinOp::sum) : type),
        own_(even_share(options.count, site_.comm.rank(), site_.comm.size())),
        middle_(name_of(type)[0] == 'u' ? 50 : 0) {
    const int outputs = options.kernel == "partition" ? 2 : 1;
    const std::int64_t bytes_per_item = bytes_of(type) + outputs * bytes_of(value_type_);
    runtime.require_device_memory(
        static_cast<double>(own_.size()) * static_cast<double>(bytes_per_item),
        fmt::format("a benchmark on {} items", options.count));
    agree(site_.comm, [&] {
      input_ = Buffer<std::byte>(site_.device, own_.size() * bytes_of(type));
      for (int g = 0; g < outputs; ++g) {
        outputs_[g] =
            zeroed<std::byte>(site_.device, own_.size() * bytes_of(value_type_), site_.on);
      }
      fill_input();
    });
    result_.copy_bytes = result_.bytes = 2 * options.count * bytes_of(type);
  }

  ArrayBenchResult load() {
    const auto kernel = [&] {
      site_.device.load_and_store(input_.span().data(), outputs_[0].span().data(), input_.size(),
                                  site_.on);
    };
    time(kernel);
    // The plain copy has left the right answer there.
    site_.device.zero(outputs_[0].span().data(), input_.size(), site_.on);
    kernel();
    return verdict(holds(0, own_.size(), [&, i = own_.first]() mutable { return item(i++); }));
  }

  ArrayBenchResult scan() {
    std::unique_ptr<ScanKernel> kernel;
    agree(site_.comm, [&] { kernel = site_.device.builtin_scan(type_, BuiltinOp::sum); });
    time([&] { ScanStream(site_, *kernel, {}).scan(input_.span(), outputs_[0].span(), true); });
    result_.bytes = options_.count * (bytes_of(type_) + bytes_of(value_type_));
    std::int64_t own_sum = 0;
    for (std::int64_t i = own_.first; i < own_.last; ++i) own_sum += item(i);
    return verdict(
        holds(0, own_.size(), [&, i = own_.first, sum = site_.comm.sum_before(own_sum)]() mutable {
          return sum += item(i++);
        }));
  }

  // About half of the items pass, in no pattern.
  ArrayBenchResult partition(BuiltinRule::Kind kind) {
    const BuiltinRule rule{kind, {interval_for(fmt::format("lt:{}", middle_), type_)}};
    std::unique_ptr<PartitionKernel> kernel;
    agree(site_.comm, [&] { kernel = site_.device.builtin_partition(type_, rule); });
    PartitionStream stream(site_, *kernel);
    GroupCounts counts{};
    time([&] {
      counts = stream.next(input_.span(), nullptr,
                           {outputs_[0].span().data(), outputs_[1].span().data()});
    });
    const std::int64_t written = site_.comm.reduced(counts[0] + counts[1], MPI_SUM);
    result_.bytes = (options_.count + written) * bytes_of(type_);
    std::int64_t passing = 0;
    for (std::int64_t i = own_.first; i < own_.last; ++i) passing += item(i) < middle_ ? 1 : 0;
    bool correct = true;
    for (int g = 0; g < kernel->traits().kept; ++g) {
      const Sequence members = [&, i = own_.first]() mutable {
        while ((item(i) < middle_) != (g == 0)) ++i;
        return item(i++);
      };
      correct = correct && counts[g] == (g == 0 ? passing : own_.size() - passing) &&
                holds(g, counts[g], members);
    }
    return verdict(correct);
  }

 private:
  [[nodiscard]] std::int64_t item(std::int64_t position) const {
    return static_cast<std::int64_t>(scramble(position) % 101) - 50 + middle_;
  }

  // The next `count` values, as items of a type.
  static std::vector<std::byte> block_of(ItemType type, std::int64_t count, const Sequence& next) {
    std::vector<std::byte> block(count * bytes_of(type));
    visit_type(type, [&]<class T>(T) {
      std::generate_n(reinterpret_cast<T*>(block.data()), count,
                      [&] { return static_cast<T>(next()); });
    });
    return block;
  }

  void fill_input() {
    const Sequence next = [&, i = own_.first]() mutable { return item(i++); };
    for (std::int64_t first = 0; first < own_.size(); first += block_items) {
      const auto block = block_of(type_, std::min(block_items, own_.size() - first), next);
      upload(site_.device, block, input_.span().subspan(first * bytes_of(type_), std::ssize(block)),
             site_.on);
    }
  }

  bool holds(int output, std::int64_t count, const Sequence& next) {
    for (std::int64_t first = 0; first < count; first += block_items) {
      const auto block = block_of(value_type_, std::min(block_items, count - first), next);
      const auto part =
          outputs_[output].span().subspan(first * bytes_of(value_type_), std::ssize(block));
      if (downloaded(site_.device, part, site_.on) != block) return false;
    }
    return true;
  }

  void copy() {
    site_.device.copy_within(input_.span().data(), outputs_[0].span().data(), input_.size(),
                             site_.on);
  }

  // The first round warms up.
  void time(const std::function<void()>& kernel) {
    const auto seconds_of = [&](const std::function<void()>& work) {
      site_.comm.barrier();
      return site_.comm.reduced(site_.device.seconds_of(site_.on, work), MPI_MAX);
    };
    for (int round = -1; round < options_.repeats; ++round) {
      const double copying = seconds_of([&] { copy(); });
      if (round < 0) {
        seconds_of(kernel);
        continue;
      }
      const CostTimer timer(site_.comm, result_.cost);
      result_.copy_seconds.push_back(copying);
      result_.seconds.push_back(seconds_of(kernel));
    }
    std::sort(result_.copy_seconds.begin(), result_.copy_seconds.end());
    std::sort(result_.seconds.begin(), result_.seconds.end());
  }

  ArrayBenchResult verdict(bool correct) {
    result_.correct = !site_.comm.any(!correct);
    return result_;
  }

  Site site_;
  const ArrayBenchOptions& options_;
  ItemType type_;
  ItemType value_type_;
  Range own_;
  std::int64_t middle_;
  Buffer<std::byte> input_;
  std::array<Buffer<std::byte>, 2> outputs_;
  ArrayBenchResult result_;
};

}  // namespace

ArrayBenchResult run_array_bench(const Runtime& runtime, const ArrayBenchOptions& options) {
  const std::string& kernel = options.kernel;
  if (kernel != "scan" && kernel != "select" && kernel != "partition" && kernel != "load") {
    throw refusal("there is no benchmark '{}'; the choices are scan, select, partition and load",
                  kernel);
  }
  if (options.count < 1 || options.count > std::int64_t{1} << 56 || options.repeats < 1) {
    throw refusal("a benchmark needs from 1 to 2^56 items, and at least one repeat");
  }
  Bench bench(runtime, options, chosen_type(options.type));
  if (kernel == "load") return bench.load();
  if (kernel == "scan") return bench.scan();
  return bench.partition(kernel == "select" ? BuiltinRule::Kind::select_if
                                            : BuiltinRule::Kind::partition_if);
}

}  // namespace foxgrid::detail
