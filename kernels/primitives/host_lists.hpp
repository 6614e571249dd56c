// Threads, scan, select and partition for one rank's lists in host memory, in set-up code.
#pragma once

#include <functional>
#include <span>
#include <vector>

#include "kernels/buffer.hpp"
#include "kernels/cpu/partition.hpp"

namespace foxgrid::detail {

class HostLists {
 public:
  // Borrows a CPU device and one of its streams.
  HostLists(Device& cpu, Stream& on) : cpu_(cpu), on_(on) {}

  [[nodiscard]] int threads() const;
  // Calls body(thread, threads) on as many threads as `bytes` of memory traffic can pay for. The
  // body may throw, but must not call MPI.
  void on_threads(std::int64_t bytes, const std::function<void(int, int)>& body) const;
  // The same, with each thread's share of `count` items.
  void share(std::int64_t count, std::int64_t bytes, const std::function<void(Range)>& body) const;

  // Inclusive, in place.
  void running_sum(std::span<std::int64_t> counts) const;

  template <class T, class Test>
  [[nodiscard]] std::vector<T> selected(const std::vector<T>& items, const Test& test) const {
    const IfRule<1, Test> rule{{}, test};
    std::vector<T> kept(run(items, nullptr, rule, {}));
    if (!kept.empty()) run(items, nullptr, rule, {kept.data()});
    return kept;
  }

  template <class T>
  void keep_flagged(std::vector<T>& items, const std::vector<std::uint8_t>& flags) const {
    items.resize(run(items, flags.data(), FlagRule<1>{}, {items.data()}));
  }

  // Keeps the first of each run of items that are the same.
  template <class T, class Same = std::equal_to<>>
  void keep_unique(std::vector<T>& items, const Same& same = {}) const {
    items.resize(run(items, nullptr, UniqueRule<Same>{{}, same}, {items.data()}));
  }

  // Moves the items that pass to the front, keeping both orders. Returns how many did.
  template <class T, class Test>
  std::int64_t partition(std::vector<T>& items, const Test& test) const {
    std::vector<T> front(items.size());
    std::vector<T> back(items.size());
    const std::int64_t passed =
        run(items, nullptr, IfRule<2, Test>{{}, test}, {front.data(), back.data()});
    std::copy(back.begin(), back.end() - passed, front.begin() + passed);
    items = std::move(front);
    return passed;
  }

 private:
  static constexpr std::int64_t chunk = std::int64_t{1} << 30;

  // Returns the size of the first group.
  template <class T, class Rule>
  std::int64_t run(const std::vector<T>& items, const std::uint8_t* flags, const Rule& rule,
                   std::array<void*, most_groups> outputs) const {
    cpu::Partition<T, Rule> kernel(cpu_, rule);
    Buffer<std::byte> scratch(cpu_, kernel.scratch_bytes(chunk));
    struct {
      PartitionCarry carry;
      T previous{};
    } state;
    for (std::int64_t first = 0; first < std::ssize(items); first += chunk) {
      const auto count = static_cast<std::int32_t>(std::min(chunk, std::ssize(items) - first));
      kernel.partition({&items[first], flags != nullptr ? flags + first : nullptr, outputs, count,
                        &state.carry, scratch.span().data()},
                       on_);
    }
    return state.carry.counts[0];
  }

  Device& cpu_;
  Stream& on_;
};

}  // namespace foxgrid::detail
