// A matrix to be read: a file or a generator.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "dense/block_cyclic.hpp"
#include "foxgrid/io.hpp"
#include "io/stream/input_file.hpp"
#include "mpi/row_partition.hpp"
#include "mpi/runtime.hpp"
#include "sparse/csr.hpp"

namespace foxgrid::detail {

struct Shape {
  std::int64_t rows = 0;
  std::int64_t cols = 0;
  bool sparse = false;
};

// Takes a local column's index and its values. It may throw, and must not communicate.
using ColumnSink = std::function<void(std::int64_t, std::span<const double>)>;

// Only one read may be made. All are collective.
class Source {
 public:
  virtual ~Source() = default;

  [[nodiscard]] virtual Shape shape() const = 0;
  // These two are as in Input, and the same on all ranks.
  [[nodiscard]] virtual std::string format() const = 0;
  [[nodiscard]] virtual std::vector<std::string> notes() const { return {}; }
  // This rank's rows, sorted and with no repeats.
  virtual Csr<double> read_rows(const RowPartition& rows) = 0;
  // This rank's part of a dense layout.
  virtual void read_block(const BlockCyclic& layout, const ColumnSink& sink) = 0;
  // A bound on the entries of a sparse file, mirrored ones included. The same on all ranks.
  [[nodiscard]] virtual std::optional<std::int64_t> most_entries() const { return std::nullopt; }
  // A read, for a source that has that bound. It keeps no entry, and returns the first row that has
  // none, if that is among the first million.
  virtual std::optional<std::int64_t> find_empty_row() { return std::nullopt; }
  // Collective. Null if the file has no such part. It is asked for after the read, and may outlive
  // this source.
  virtual std::unique_ptr<Source> companion(Input::Part /*part*/) { return nullptr; }
};

// Collective. `name` is as for Input.
std::unique_ptr<Source> open_source(Runtime& runtime, const std::string& name,
                                    const InputOptions& options);

// Refuses a name that is neither "auto" nor a format's.
void check_format(const std::string& name);

// Collective. Finds the format of a file that is open, unless the options name it.
std::unique_ptr<Source> open_file(Runtime& runtime, InputFile file, const InputOptions& options);

// Collective. `name` starts with "gen:".
std::unique_ptr<Source> open_generator(Runtime& runtime, const std::string& name);

}  // namespace foxgrid::detail
