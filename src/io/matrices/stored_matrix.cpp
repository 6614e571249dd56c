#include "io/matrices/stored_matrix.hpp"

#include "io/formats/numpy/npy.hpp"

namespace foxgrid::detail {
namespace {

template <class To>
std::vector<To> fetch_as(ItemType type, Range items,
                         const std::function<void(Range, std::span<std::byte>)>& fetch) {
  return visit_type(type, [&]<class T>(T) {
    std::vector<T> stored(items.size());
    fetch(items, std::as_writable_bytes(std::span(stored)));
    if constexpr (std::is_same_v<T, To>) {
      return stored;
    } else {
      return std::vector<To>(stored.begin(), stored.end());
    }
  });
}

void check_sides(const StoredMatrix& matrix) {
  const double count = static_cast<double>(matrix.rows) * static_cast<double>(matrix.cols);
  if (std::min(matrix.rows, matrix.cols) < 0 ||
      std::max(matrix.rows, matrix.cols) > largest_stored_count ||
      (matrix.kind == StoredMatrix::Kind::dense && count > largest_stored_count)) {
    throw bad_input("{} has the impossible size {} x {}", matrix.name, matrix.rows, matrix.cols);
  }
}

}  // namespace

Numbers typed_numbers(const std::string& label, ArrayShape shape,
                      const std::function<void(Range, std::span<std::byte>)>& fetch) {
  Numbers numbers{shape.count};
  numbers.reals = [=](Range items) { return fetch_as<double>(shape.type, items, fetch); };
  if (shape.type < ItemType::f32) {
    numbers.integers = [=](Range items) {
      return fetch_as<std::int64_t>(shape.type, items, fetch);
    };
  }
  numbers.place = [=](std::int64_t item) { return fmt::format("{}[{}]", label, item); };
  return numbers;
}

Numbers numbers_in_file(const std::string& label, ArrayShape shape,
                        std::shared_ptr<const RangeFile> file, std::int64_t offset, bool swapped) {
  return typed_numbers(label, shape,
                       [=, file = std::move(file)](Range items, std::span<std::byte> to) {
                         file->read(to, offset + items.first * bytes_of(shape.type));
                         if (swapped) swap_byte_order(shape.type, to);
                       });
}

StoredMatrix dense_of(const std::string& name, const std::vector<std::int64_t>& dimensions,
                      bool by_rows) {
  if (dimensions.size() > 2) {
    throw bad_input("{} has {} dimensions, but a matrix has two", name, dimensions.size());
  }
  StoredMatrix matrix{.name = name, .by_rows = by_rows};
  matrix.rows = dimensions.empty() ? 1 : dimensions[0];
  matrix.cols = dimensions.size() < 2 ? 1 : dimensions[1];
  check_sides(matrix);
  return matrix;
}

void check_arrays(const StoredMatrix& matrix) {
  using Kind = StoredMatrix::Kind;
  check_sides(matrix);
  const std::int64_t entries =
      matrix.kind == Kind::dense ? matrix.rows * matrix.cols : matrix.minors.count;
  if (matrix.values.reals && matrix.values.count != entries) {
    throw bad_input("{} has {} values for {} entries", matrix.name, matrix.values.count, entries);
  }
  if (matrix.kind == Kind::dense) return;
  if (!matrix.majors.integers || (entries > 0 && !matrix.minors.integers)) {
    throw bad_input("{} has reals for its indices or pointers, which must be integers",
                    matrix.name);
  }
  if (entries > largest_stored_count) {
    throw bad_input("{} has an impossible {} entries", matrix.name, entries);
  }
  if (matrix.kind == Kind::coordinates && matrix.majors.count != entries) {
    throw bad_input("{} has {} row indices, but {} column indices", matrix.name,
                    matrix.majors.count, entries);
  }
  const std::int64_t lines = matrix.by_rows ? matrix.rows : matrix.cols;
  if (matrix.kind == Kind::pointers && matrix.majors.count != lines + 1) {
    throw bad_input("{} has {} pointers, but its {} {} need {}", matrix.name, matrix.majors.count,
                    lines, matrix.by_rows ? "rows" : "columns", lines + 1);
  }
}

void drop_spare_room(StoredMatrix& matrix) {
  const Numbers& pointers = matrix.majors;
  if (pointers.count == 0 || !pointers.integers) return;
  const std::int64_t used = pointers.integers({pointers.count - 1, pointers.count})[0];
  if (used < 0 || used > std::min(matrix.minors.count, matrix.values.count)) return;
  matrix.minors.count = used;
  matrix.values.count = used;
}

}  // namespace foxgrid::detail
