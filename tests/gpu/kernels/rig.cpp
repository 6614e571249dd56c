#include "gpu/kernels/rig.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "kernels/cuda/cuda_device.hpp"
#include "primitives/partition_stream.hpp"
#include "primitives/scan_stream.hpp"

namespace foxgrid::test {
namespace {

using detail::Range;

constexpr std::int64_t margin = 64;

Bytes slice(const Bytes& all, Range items, std::int64_t item_bytes) {
  return {all.begin() + items.first * item_bytes, all.begin() + items.last * item_bytes};
}

void expect_total(const detail::ScanStream& scan, const ScanModel& model, std::int64_t bytes) {
  alignas(64) std::array<std::byte, 64> total{};
  scan.read_total(total.data());
  EXPECT_TRUE(same_items({total.begin(), total.begin() + bytes},
                         slice(model.prefixes, {scan.count(), scan.count() + 1}, bytes), bytes))
      << "in the total";
}

}  // namespace

Guarded::Guarded(detail::Device& device, detail::Stream& on, const Bytes& content, int phase)
    : device_(device), on_(on), first_(margin + phase), size_(std::ssize(content)) {
  Bytes all(first_ + size_ + margin, guard);
  std::copy(content.begin(), content.end(), all.begin() + first_);
  memory_ = uploaded(device, all, on);
}

Bytes Guarded::read() {
  const Bytes all = downloaded(device_, memory_.span(), on_);
  EXPECT_EQ(std::count(all.begin(), all.begin() + first_, guard), first_) << "before the range";
  EXPECT_EQ(std::count(all.end() - margin, all.end(), guard), margin) << "after the range";
  return slice(all, {first_, first_ + size_}, 1);
}

testing::AssertionResult same_items(const Bytes& found, const Bytes& expected,
                                    std::int64_t item_bytes) {
  if (found.size() == expected.size() &&
      (found.empty() || std::memcmp(found.data(), expected.data(), found.size()) == 0)) {
    return testing::AssertionSuccess();
  }
  const auto at = std::mismatch(found.begin(), found.end(), expected.begin(), expected.end()).first;
  return testing::AssertionFailure()
         << fmt::format("item {} of {} differs", (at - found.begin()) / item_bytes,
                        std::ssize(expected) / item_bytes);
}

Lengths border_lengths(std::int64_t per_thread, std::int64_t tile) {
  Lengths lengths = {{0, tile}, {3, 1}, {21, 4}, {5 * 64 + 7, 64}, {2 * tile + 3, tile / 2}};
  for (const std::int64_t border :
       {std::int64_t{2}, per_thread, 32 * per_thread, tile / 2, tile, 2 * tile}) {
    for (const int step : {-1, 0, 1}) lengths.push_back({border + step, 2 * tile});
  }
  lengths.push_back({3 * tile, 4 * tile});
  lengths.push_back({5 * tile + 37, 4 * tile});
  return lengths;
}

Lengths long_lengths(std::int64_t tile) {
  return {{64 * tile, 128 * tile}, {71 * tile - 1, 128 * tile}, {75 * tile + 1, 64 * tile}};
}

GpuTest::GpuTest()
    : device_(detail::make_cuda_device(comm_.rank())), stream_(device_->make_stream()) {}

// All ranks draw the same numbers.
std::int64_t GpuTest::below(std::int64_t limit) {
  return static_cast<std::int64_t>(bits_at(++draws_, 99) % limit);
}

// Goes through every phase that the alignment allows. The aligned one has paths of its own, so it
// comes more often.
int GpuTest::next_phase(int alignment) { return below(3) == 0 ? 0 : ++phases_ * alignment % 16; }

// One batch or two, which the ranks share at random. Now and then a rank has nothing.
std::vector<GpuTest::Batch> GpuTest::cut(std::int64_t count) {
  const std::int64_t ranks = comm_.size();
  const std::int64_t batches = below(4) == 0 ? 2 : 1;
  std::vector<std::int64_t> borders = {0, count};
  while (std::ssize(borders) <= batches * ranks) {
    borders.push_back(below(5) == 0 ? borders[below(std::ssize(borders))] : below(count + 1));
  }
  std::sort(borders.begin(), borders.end());
  std::vector<Batch> result;
  for (std::int64_t batch = 0; batch < batches; ++batch) {
    const std::int64_t at = batch * ranks + comm_.rank();
    result.push_back({{borders[at], borders[at + 1]}, batch + 1 == batches});
  }
  return result;
}

void GpuTest::check(detail::ScanKernel& kernel, const ScanModel& model, const Lengths& lengths) {
  for (const Length& length : lengths) {
    SCOPED_TRACE(fmt::format("{} items in chunks of {}", length.count, length.chunk));
    const bool sweeps = below(2) == 0;
    check_scan(kernel, model, length, false, sweeps);
    check_scan(kernel, model, length, true, !sweeps);
    check_reduce(kernel, model, length);
    if (comm_.reduced(std::int64_t{HasFailure() ? 1 : 0}, MPI_MAX) != 0) return;
  }
}

void GpuTest::check_scan(detail::ScanKernel& kernel, const ScanModel& model, Length length,
                         bool exclusive, bool two_sweeps) {
  const detail::ScanSizes sizes = kernel.sizes();
  detail::ScanStream scan(site(length.chunk), kernel, {exclusive, two_sweeps});
  for (const Batch& batch : cut(length.count)) {
    const bool in_place = sizes.item == sizes.value && below(3) == 0;
    const int from = next_phase(model.item_alignment);
    const int to = next_phase(model.value_alignment);
    SCOPED_TRACE(
        fmt::format("from {} to {}, exclusive {}, two sweeps {}, in place {}, phases {} {}",
                    batch.own.first, batch.own.last, exclusive, two_sweeps, in_place, from, to));
    Guarded input(device(), stream(), slice(model.input, batch.own, sizes.item), from);
    Guarded separate(device(), stream(), Bytes(batch.own.size() * sizes.value, Guarded::guard), to);
    Guarded& output = in_place ? input : separate;
    scan.scan(input.span(), output.span(), batch.is_last);
    const int shift = exclusive ? 0 : 1;
    const Range written{batch.own.first + shift, batch.own.last + shift};
    EXPECT_TRUE(
        same_items(output.read(), slice(model.prefixes, written, sizes.value), sizes.value));
  }
  EXPECT_EQ(scan.count(), length.count);
  expect_total(scan, model, sizes.value);
  const std::int64_t overflow = model.first_overflow.value_or(length.count);
  EXPECT_EQ(scan.first_overflow().value_or(-1),
            overflow + (exclusive ? 1 : 0) < length.count ? overflow : -1);
}

void GpuTest::check_reduce(detail::ScanKernel& kernel, const ScanModel& model, Length length) {
  SCOPED_TRACE("reduce");
  const detail::ScanSizes sizes = kernel.sizes();
  detail::ScanStream scan(site(length.chunk), kernel, {});
  for (const Batch& batch : cut(length.count)) {
    Guarded input(device(), stream(), slice(model.input, batch.own, sizes.item),
                  next_phase(model.item_alignment));
    scan.reduce(input.span());
  }
  EXPECT_EQ(scan.count(), length.count);
  expect_total(scan, model, sizes.value);
}

void GpuTest::check(detail::PartitionKernel& kernel, const PartitionModel& model,
                    const Lengths& lengths) {
  for (const Length& length : lengths) {
    SCOPED_TRACE(fmt::format("{} items in chunks of {}", length.count, length.chunk));
    check_partition(kernel, model, length, Output::separate);
    if (kernel.traits().kept == 1) check_partition(kernel, model, length, Output::in_place);
    if (below(3) == 0) check_partition(kernel, model, length, Output::none);
    if (comm_.reduced(std::int64_t{HasFailure() ? 1 : 0}, MPI_MAX) != 0) return;
  }
}

void GpuTest::check_partition(detail::PartitionKernel& kernel, const PartitionModel& model,
                              Length length, Output output) {
  const detail::PartitionTraits traits = kernel.traits();
  detail::PartitionStream partition(site(length.chunk), kernel);
  for (const Batch& batch : cut(length.count)) {
    SCOPED_TRACE(fmt::format("from {} to {}, output {}", batch.own.first, batch.own.last,
                             static_cast<int>(output)));
    const Bytes items = slice(model.input, batch.own, traits.item_bytes);
    Guarded input(device(), stream(), items, next_phase(model.alignment));
    Guarded flags(device(), stream(), slice(model.flags, batch.own, traits.reads_flags ? 1 : 0),
                  static_cast<int>(below(16)));
    const Groups before = model.groups(batch.own.first);
    Groups expected = model.groups(batch.own.last);
    std::vector<Guarded> separate;  // each has just enough room
    detail::GroupOutputs outputs = {};
    for (int g = 0; g < traits.kept; ++g) {
      expected[g] = slice(expected[g], {std::ssize(before[g]), std::ssize(expected[g])}, 1);
      if (output != Output::separate) continue;
      separate.emplace_back(device(), stream(), Bytes(expected[g].size(), Guarded::guard),
                            next_phase(model.alignment));
      outputs[g] = separate.back().span().data();
    }
    Bytes input_after = items;
    if (output == Output::in_place) {
      outputs[0] = input.span().data();
      std::copy(expected[0].begin(), expected[0].end(), input_after.begin());
    }

    const detail::GroupCounts counts = partition.next(
        input.span(), traits.reads_flags ? flags.as<std::uint8_t>() : nullptr, outputs);

    for (int g = 0; g < detail::most_groups; ++g) {
      EXPECT_EQ(counts[g] * traits.item_bytes, g < traits.kept ? std::ssize(expected[g]) : 0) << g;
    }
    for (int g = 0; g < std::ssize(separate); ++g) {
      EXPECT_TRUE(same_items(separate[g].read(), expected[g], traits.item_bytes)) << "group " << g;
    }
    EXPECT_TRUE(same_items(input.read(), input_after, traits.item_bytes)) << "in the input";
  }
}

}  // namespace foxgrid::test
