// NumPy's .npy, as a matrix.
#include "io/formats/numpy/npy.hpp"
#include "io/formats/stored_readers.hpp"

namespace foxgrid::detail {

StoredMatrix npy_matrix(const std::string& name, const std::string& label, const NpyHeader& header,
                        std::shared_ptr<const RangeFile> file, Range items_at) {
  const ItemType type = npy_item_type(header, name);
  StoredMatrix matrix = dense_of(name, header.dimensions, !header.fortran_order);
  const ArrayShape shape{type, matrix.rows * matrix.cols};
  check_npy_length(shape, items_at.size(), name);
  matrix.values = numbers_in_file(label, shape, std::move(file), items_at.first, header.swapped);
  return matrix;
}

void check_npy_sides(std::string_view start, const std::string& name, const SizeLimit& limit) {
  const auto next = [&](std::int64_t count) {
    std::string bytes(start.substr(0, count));
    start.remove_prefix(bytes.size());
    return bytes;
  };
  const StoredMatrix sides = dense_of(name, read_npy_header(next, name).dimensions, true);
  limit.check_sides(name, sides.rows, sides.cols);
}

Contents read_npy(BinaryFile& file) {
  return {[&file] {
    std::int64_t offset = 0;
    const auto next = [&](std::int64_t count) {
      return file.bytes_at(std::exchange(offset, offset + count), count);
    };
    const NpyHeader header = read_npy_header(next, file.name());
    return npy_matrix(file.name(), "item", header, file.bytes(), {header.bytes, file.size()});
  }};
}

}  // namespace foxgrid::detail
