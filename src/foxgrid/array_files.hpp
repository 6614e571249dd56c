// Scan, select and partition from file to file. Arrays stream through in batches, so they may be
// larger than memory. docs/files.md and docs/outputs.md have the formats.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "foxgrid/context.hpp"

namespace foxgrid {

struct ArrayFileOptions {
  std::string format = "auto";  // of the input, as in InputOptions
  // Of a text's numbers, or "i8" to "i64", "u8" to "u64", "f32" or "f64". Other inputs have their
  // own type, and are refused if this differs.
  std::string type = "auto";
  std::int64_t batch = 0;  // the most items that a rank holds at once; 0 suits the device
  // Called on every rank after each batch, with the share that is done, from 0 to 1.
  std::function<void(double share)> monitor = {};
};

struct ScanFileOptions {
  std::string op = "sum";  // or "prod", "min" or "max"
  bool exclusive = false;
  std::string algorithm = "auto";  // or "tree"; the bits are the same
  ArrayFileOptions file = {};
};

// Give tests, or flags, or unique.
struct SelectFileOptions {
  // Each is "gt:V", "ge:V", "lt:V", "le:V", "eq:V", "ne:V" or "finite". A partition takes a second
  // one for the items that fail the first, and then has three groups.
  std::vector<std::string> tests = {};
  std::optional<std::string> flags = {};  // an input as long as the items; any but 0 selects
  bool unique = false;                    // drops an item that equals the one before it
  ArrayFileOptions file = {};
};

// The same on all ranks, but for the costs.
struct ArrayFileResult {
  std::int64_t count = 0;            // of the input
  std::vector<std::int64_t> counts;  // of each group of the result; a scan has one
  std::string input_type;
  std::string output_type;
  // A scan's last value, if it has one.
  std::variant<std::monostate, std::int64_t, std::uint64_t, double> last;
  // Of the result's bits and their order. It depends on neither ranks nor batches.
  std::uint64_t checksum = 0;
  // A result of up to 100 values that has no output, one value a line.
  std::optional<std::string> text;
  std::vector<std::string> notes;  // what was assumed in reading, such as a header line
  Cost read = {};
  Cost compute = {};
  Cost write = {};
};

// All three are collective. An input is a file, "FILE.h5:/path", "-" for rank 0's standard input,
// or a generator. An output's extension names its format, or it is "FILE.h5:/path" or "-". It may
// be the input, and is replaced only when all the work is done.

// Sums and products of integers widen to 64 bits, and their overflow is an Error.
FOXGRID_EXPORT ArrayFileResult scan_file(const Context& context, const std::string& input,
                                         const std::optional<std::string>& output,
                                         const ScanFileOptions& options = {});

FOXGRID_EXPORT ArrayFileResult select_file(const Context& context, const std::string& input,
                                           const std::optional<std::string>& output,
                                           const SelectFileOptions& options);

// Takes no output, one for each group, or one that gets the groups one after another.
FOXGRID_EXPORT ArrayFileResult partition_file(const Context& context, const std::string& input,
                                              const std::vector<std::string>& outputs,
                                              const SelectFileOptions& options);

struct ArrayBenchOptions {
  std::string kernel = "scan";                 // or "select", "partition" or "load"
  std::int64_t count = std::int64_t{1} << 26;  // over all ranks
  std::string type = "i32";
  int repeats = 7;
};

// Times are in rising order, each of the slowest rank. Bytes are those read plus those written.
struct ArrayBenchResult {
  std::vector<double> seconds;
  std::int64_t bytes = 0;
  std::vector<double> copy_seconds;  // of a plain copy of the items, run in turn with the kernel
  std::int64_t copy_bytes = 0;
  Cost cost = {};  // of the kernel's timed runs together
  bool correct = false;
};

// Collective. Times a built-in kernel on random items in the device's memory.
FOXGRID_EXPORT ArrayBenchResult bench_array(const Context& context,
                                            const ArrayBenchOptions& options = {});

}  // namespace foxgrid
