// An array in a format that only the matrix readers know. It is read whole, shared among the ranks.
#include <algorithm>

#include "dense/grid_matrix.hpp"
#include "io/arrays/array_source.hpp"
#include "io/matrices/source.hpp"

namespace foxgrid::detail {
namespace {

class MatrixArray final : public ArraySource {
 public:
  MatrixArray(Runtime& runtime, Source& source, const std::string& name) : comm_(runtime.comm()) {
    const Shape shape = source.shape();
    agree(comm_, [&] { vector_length({shape.rows, shape.cols}, name); });
    const BlockCyclic layout =
        checkerboard(comm_, shape.cols == 1 ? comm_.size() : 1, shape.rows, shape.cols);
    const std::int64_t count = layout.rows.count() * layout.cols.count();
    runtime.require_memory(static_cast<double>(count) * sizeof(double), name);
    agree(comm_, [&] { own_.resize(count); });
    source.read_block(layout, [&](std::int64_t j, std::span<const double> column) {
      std::copy(column.begin(), column.end(), own_.begin() + j);
    });
    held_ = RowPartition::gather(comm_, count);
    for (const std::string& note : source.notes()) note_ += (note_.empty() ? "" : "; ") + note;
  }

  [[nodiscard]] ArrayShape shape() const override { return {ItemType::f64, held_.total()}; }
  [[nodiscard]] std::string note() const override { return note_; }

  void read(const Batch& batch, std::byte* to) override {
    copy_batch(comm_, held_, std::as_bytes(std::span(own_)), batch, to, sizeof(double));
  }

 private:
  const Communicator& comm_;
  RowPartition held_;
  std::vector<double> own_;
  std::string note_;
};

}  // namespace

std::unique_ptr<ArraySource> open_matrix_array(Runtime& runtime, Source& source,
                                               const std::string& name) {
  return std::make_unique<MatrixArray>(runtime, source, name);
}

}  // namespace foxgrid::detail
