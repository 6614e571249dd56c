// Scan, select and partition, on the kernels that each back end has precompiled.
#include "foxgrid/primitives.hpp"

#include "bindings/python/binding.hpp"

namespace foxgrid::python {
namespace {

using detail::BuiltinRule;
using detail::ItemType;

ItemType type_of(const Array& array) {
  const auto log2_bytes = std::countr_zero(static_cast<unsigned>(array.item_bytes));
  if (array.kind == 'f') return array.item_bytes == sizeof(float) ? ItemType::f32 : ItemType::f64;
  return static_cast<ItemType>(2 * log2_bytes + (array.kind == 'u' ? 1 : 0));
}

template <class Byte>
detail::Bytes<Byte> bytes_of(const Array& array) {
  const GpuSpan<Byte> start = array.on_device<Byte>();
  const auto count = static_cast<std::int64_t>(array.size) * array.item_bytes;
  return {{start.data(), count}, array.on_gpu, start.stream()};
}

// `op` numbers a BuiltinOp.
void scan_array(const Context& context, const Array& input, const Array& output, int op,
                bool exclusive) {
  const Turn turn;
  const auto make = [&](detail::Device& device) {
    return device.builtin_scan(type_of(input), static_cast<detail::BuiltinOp>(op));
  };
  std::uint64_t total = 0;
  detail::run_scan(context, make, bytes_of<const std::byte>(input), bytes_of<std::byte>(output),
                   {.writes = true, .exclusive = exclusive}, &total);
}

// One output selects, and two partition. Without flags, repeats are dropped. Returns the number of
// items in each output.
std::vector<std::int64_t> group_array(const Context& context, const Array& input,
                                      const std::optional<Array>& flags,
                                      const std::vector<Array>& outputs) {
  const Turn turn;
  detail::GroupRequest request{.input = bytes_of<const std::byte>(input), .flags = {}};
  if (flags) request.flags = bytes_of<const std::byte>(*flags);
  for (const Array& output : outputs)
    request.outputs.at(request.output_count++) = bytes_of<std::byte>(output);
  const BuiltinRule rule{!flags                ? BuiltinRule::Kind::unique
                         : outputs.size() == 1 ? BuiltinRule::Kind::select_flagged
                                               : BuiltinRule::Kind::partition_flagged};
  const detail::GroupResult counts = detail::run_partition(
      context, [&](detail::Device& on) { return on.builtin_partition(type_of(input), rule); },
      request);
  return {counts.local.begin(), counts.local.begin() + request.output_count};
}

}  // namespace

void bind_primitives(py::module_& core) {
  core.def("scan", &scan_array);
  core.def("group", &group_array);
}

}  // namespace foxgrid::python
