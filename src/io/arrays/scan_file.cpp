#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <limits>
#include <optional>

#include "io/arrays/batch_buffer.hpp"
#include "io/arrays/file_run.hpp"
#include "io/arrays/item_types.hpp"
#include "primitives/scan_stream.hpp"

namespace foxgrid::detail {
namespace {

BuiltinOp op_named(const std::string& name) {
  constexpr std::array names{"sum", "prod", "min", "max"};
  const auto* found = std::find(names.begin(), names.end(), name);
  if (found != names.end()) return static_cast<BuiltinOp>(found - names.begin());
  throw refusal("there is no operator '{}'; the choices are sum, prod, min and max", name);
}

// Which of two NaNs a sum keeps is up to the compiler and the processor.
void unify_nans(ItemType type, std::span<std::byte> values) {
  visit_type(type, [&]<class T>(T) {
    if constexpr (std::is_floating_point_v<T>) {
      for (T& value : std::span(reinterpret_cast<T*>(values.data()), values.size() / sizeof(T))) {
        value = std::isnan(value) ? std::numeric_limits<T>::quiet_NaN() : value;
      }
    }
  });
}

// Collective. From this rank's values of the last batch.
decltype(ArrayFileResult::last) last_value(const Communicator& comm, const Batch& batch,
                                           ItemType type, std::span<const std::byte> values) {
  const auto owner = static_cast<int>((batch.items.size() - 1) / batch.per_rank);
  return visit_type(type, [&]<class T>(T value) -> decltype(ArrayFileResult::last) {
    if (comm.rank() == owner) std::memcpy(&value, values.last(sizeof value).data(), sizeof value);
    comm.broadcast(value, owner);
    using Whole = std::conditional_t<std::is_signed_v<T>, std::int64_t, std::uint64_t>;
    return std::conditional_t<std::is_integral_v<T>, Whole, double>{value};
  });
}

}  // namespace

ArrayFileResult run_scan_file(Runtime& runtime, const std::string& input,
                              const std::vector<std::string>& outputs,
                              const ScanFileOptions& options) {
  const Communicator& comm = runtime.comm();
  const BuiltinOp op = op_named(options.op);
  if (options.algorithm != "auto" && options.algorithm != "tree") {
    throw refusal("there is no algorithm '{}'; the choices are auto and tree", options.algorithm);
  }
  FileRun run(runtime, input, outputs, options.file);
  const ArrayShape shape = run.shape();
  const ItemType value_type = value_type_of(shape.type, op);
  std::unique_ptr<ScanKernel> kernel;
  agree(comm, [&] { kernel = runtime.device().builtin_scan(shape.type, op); });
  ScanStream stream(runtime.site(), *kernel, {options.exclusive, options.algorithm == "tree"});
  BatchBuffer items(runtime, run.per_rank() * bytes_of(shape.type));
  // In place where the sizes allow, which halves what the cache must hold.
  std::optional<BatchBuffer> wider;
  if (bytes_of(value_type) != bytes_of(shape.type))
    wider.emplace(runtime, run.per_rank() * bytes_of(value_type));
  BatchBuffer& values = wider ? *wider : items;

  run.start(value_type, 1, {shape.count},
            {{"command", "scan"},
             {"op", options.op},
             {"exclusive", std::int64_t{options.exclusive}},
             {"algorithm", options.algorithm}});
  run.pass(1, items.host(), [&](const Batch& batch) {
    const std::int64_t own = batch.of(comm.rank()).size();
    const bool is_last = batch.items.last == shape.count;
    std::span<const std::byte> scanned;
    {
      const CostTimer timer(run.comm(), run.result().compute);
      const DeviceSpan<std::byte> output = values.device().subspan(0, own * bytes_of(value_type));
      stream.scan(items.to_device(own * bytes_of(shape.type)), output, is_last);
      scanned = values.to_host(output.size());
      unify_nans(value_type, {values.host(), scanned.size()});
    }
    if (const std::optional<std::int64_t> position = stream.first_overflow()) {
      throw refusal(
          "integer overflow: at item {} of {} the {} passes the range of {}; use f64 items "
          "(for a text, --type f64)",
          *position + 1, display_name(input), op == BuiltinOp::sum ? "sum" : "product",
          name_of(value_type));
    }
    run.put(0, scanned);
    if (is_last) run.result().last = last_value(comm, batch, value_type, scanned);
  });
  return run.finish();
}

}  // namespace foxgrid::detail
