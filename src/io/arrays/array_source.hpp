// A one-dimensional array to be read: a file or a generator.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "io/stream/size_limit.hpp"
#include "io/stream/text_stream.hpp"
#include "kernels/primitives/builtins.hpp"
#include "mpi/agreement.hpp"
#include "mpi/row_partition.hpp"

namespace foxgrid::detail {

class Runtime;
class Source;

// Consecutive items of an array. Rank 0 has the first `per_rank`, rank 1 the next, while they last.
struct Batch {
  Range items;
  std::int64_t per_rank = 0;

  [[nodiscard]] Range of(int rank) const {
    const auto start = [&](int r) { return std::min(items.first + r * per_rank, items.last); };
    return {start(rank), start(rank + 1)};
  }
};

// Collective. Copies this rank's items of a batch out of a list that the ranks hold.
void copy_batch(const Communicator& comm, const RowPartition& held, std::span<const std::byte> own,
                const Batch& batch, std::byte* to, std::int64_t item_bytes);

template <class T>
std::vector<T> batch_of(const Communicator& comm, const RowPartition& held,
                        const std::vector<T>& own, const Batch& batch) {
  std::vector<T> items;
  agree(comm, [&] { items.resize(batch.of(comm.rank()).size()); });
  copy_batch(comm, held, std::as_bytes(std::span(own)), batch,
             reinterpret_cast<std::byte*>(items.data()), sizeof(T));
  return items;
}

struct ArrayShape {
  ItemType type = ItemType::i64;
  std::int64_t count = 0;
};

class ArraySource {
 public:
  virtual ~ArraySource() = default;

  [[nodiscard]] virtual ArrayShape shape() const = 0;
  // What had to be assumed about the file, if anything.
  [[nodiscard]] virtual std::string note() const { return {}; }
  // Collective. This rank's items of any batch, into host memory that is aligned for them.
  virtual void read(const Batch& batch, std::byte* to) = 0;
};

// Collective, as all that follow are. `format` and `type` are as in ArrayFileOptions.
std::unique_ptr<ArraySource> open_array(Runtime& runtime, const std::string& name,
                                        const std::string& format, const std::string& type,
                                        SizeLimit limit = {});

// A file whose start rank 0 has looked at.
struct PeekedFile {
  std::string path;
  std::unique_ptr<TextStream> stream;  // on rank 0
  SizeLimit limit = {};
};

std::unique_ptr<ArraySource> open_array_generator(const Communicator& comm,
                                                  const std::string& name);
std::unique_ptr<ArraySource> open_text_array(const Communicator& comm, PeekedFile file,
                                             bool is_market, std::optional<ItemType> type);
std::unique_ptr<ArraySource> open_npy_array(const Communicator& comm, PeekedFile file);
// With no dataset, it takes /values or the only one.
std::unique_ptr<ArraySource> open_hdf5_array(const Communicator& comm, const std::string& path,
                                             const std::string& dataset);

// Reads a matrix of one row or column, as f64.
std::unique_ptr<ArraySource> open_matrix_array(Runtime& runtime, Source& source,
                                               const std::string& name);

// Not collective. Throws unless the dimensions are those of a vector, a row or a column.
std::int64_t vector_length(const std::vector<std::int64_t>& dimensions, const std::string& name);

}  // namespace foxgrid::detail
