// Not public: instantiates a kernel for the caller's types, and hands it to the library.
#pragma once

#include <array>
#include <functional>
#include <iterator>
#include <memory>
#include <tuple>
#include <type_traits>

#include "foxgrid/context.hpp"
#include "foxgrid/spans.hpp"
#include "kernels/base/views.hpp"
#include "kernels/cpu/partition.hpp"
#include "kernels/cpu/scan.hpp"
#include "kernels/primitives/builtin_kernels.hpp"

namespace foxgrid::detail {

template <class Array>
using ItemOf = std::remove_cvref_t<decltype(*std::data(std::declval<Array&>()))>;

// std::plus, which a GPU cannot call. Integers wrap around, since a subtree's total can overflow
// where no prefix does.
struct Plus {
  template <class T>
  FOXGRID_HOST_DEVICE T operator()(const T& a, const T& b) const {
    return Sum<T>{}(a, b);
  }
};

// The back end that works on an array.
template <class Array>
struct Backend {
  static constexpr bool on_gpu = false;
  template <class Item, class Value, class Op>
  using Scan = cpu::Scan<Item, Value, Op>;
  template <class Item, class Rule>
  using Partition = cpu::Partition<Item, Rule>;
};

template <class Byte>
struct Bytes {
  DeviceSpan<Byte> span = {};
  bool on_gpu = false;
  CUstream_st* stream = nullptr;
};

template <class Byte, class Array>
Bytes<Byte> bytes_in(Array& array) {
  const auto size = static_cast<std::int64_t>(std::size(array) * sizeof(ItemOf<Array>));
  Bytes<Byte> bytes{{reinterpret_cast<Byte*>(std::data(array)), size}};
  if constexpr (std::is_same_v<decltype(GpuSpan(std::data(array), 0)),
                               std::remove_const_t<Array>>) {
    static_assert(Backend<std::remove_const_t<Array>>::on_gpu, "include <foxgrid/primitives.cuh>");
    bytes = {bytes.span, true, array.stream()};
  }
  return bytes;
}

template <class Array>
Bytes<std::byte> writable(Array& array) {
  return bytes_in<std::byte>(array);
}

template <class Flags>
Bytes<const std::byte> flag_bytes(const Flags& flags) {
  static_assert(sizeof(ItemOf<Flags>) == 1, "flags are one byte each");
  return bytes_in<const std::byte>(flags);
}

struct ScanRequest {
  bool writes = false;
  bool exclusive = false;
  bool two_sweeps = false;
};

FOXGRID_EXPORT void run_scan(const Context& context,
                             const std::function<std::unique_ptr<ScanKernel>(Device&)>& make,
                             Bytes<const std::byte> input, Bytes<std::byte> output,
                             ScanRequest request, void* total);

template <class Input, class Value, class Op>
Value scan_with(const Context& context, const Input& input, Bytes<std::byte> output,
                const Value& initial, const Op& op, ScanRequest request) {
  using Kernel = typename Backend<Input>::template Scan<ItemOf<Input>, Value, std::decay_t<Op>>;
  Value total = initial;
  run_scan(
      context, [&](Device& device) { return std::make_unique<Kernel>(device, initial, op); },
      bytes_in<const std::byte>(input), output, request, &total);
  return total;
}

struct GroupRequest {
  Bytes<const std::byte> input;
  Bytes<const std::byte> flags;
  std::array<Bytes<std::byte>, most_groups> outputs = {};
  int output_count = 0;
  bool rebalance = false;
};

struct GroupResult {
  std::array<std::int64_t, most_groups> local = {};
  std::array<std::int64_t, most_groups> total = {};
};

FOXGRID_EXPORT GroupResult run_partition(
    const Context& context, const std::function<std::unique_ptr<PartitionKernel>(Device&)>& make,
    const GroupRequest& request);

template <class Count, class Input, class Outputs, class Rule>
std::array<Count, Rule::kept> group_with(const Context& context, const Input& input,
                                         Bytes<const std::byte> flags, Outputs& outputs,
                                         const Rule& rule, bool rebalance) {
  GroupRequest request{
      .input = bytes_in<const std::byte>(input), .flags = flags, .rebalance = rebalance};
  const auto add = [&]<class Output>(Output& output) {
    static_assert(std::is_same_v<ItemOf<Output>, ItemOf<Input>>, "an output has the input's type");
    request.outputs[request.output_count++] = writable(output);
  };
  if constexpr (requires { std::data(outputs); }) {
    add(outputs);
  } else {
    static_assert(std::tuple_size_v<Outputs> == Rule::kept, "tie one output for each group");
    std::apply([&](auto&... each) { (add(each), ...); }, outputs);
  }
  using Kernel = typename Backend<Input>::template Partition<ItemOf<Input>, Rule>;
  const GroupResult result = run_partition(
      context, [&](Device& device) { return std::make_unique<Kernel>(device, rule); }, request);
  std::array<Count, Rule::kept> counts;
  for (int g = 0; g < Rule::kept; ++g) counts[g] = {result.local[g], result.total[g]};
  return counts;
}

}  // namespace foxgrid::detail
