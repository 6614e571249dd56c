// PETSc's binary format: big-endian objects, one after another, each starting with its class.
//
// The size of a scalar is not recorded. It is the one with which the objects fill the file.
#include <bit>
#include <cmath>
#include <set>

#include "io/formats/stored_readers.hpp"

namespace foxgrid::detail {
namespace {

constexpr std::int64_t petsc_vector = 1211214;
constexpr std::int64_t petsc_matrix = 1211216;
constexpr std::int64_t petsc_index_set = 1211218;
constexpr Range petsc_classes{1211211, 1211230};

std::int64_t big_endian(std::string_view bytes) {
  std::uint64_t bits = 0;
  for (const char byte : bytes) bits = bits << 8U | static_cast<unsigned char>(byte);
  return bytes.size() == 4 ? static_cast<std::int32_t>(bits) : static_cast<std::int64_t>(bits);
}

// Of the file's integers, or 0 if it starts with neither a matrix nor a vector.
int petsc_integer_bytes(std::string_view start) {
  for (const int bytes : {4, 8}) {
    const std::int64_t id = std::ssize(start) < bytes ? 0 : big_endian(start.substr(0, bytes));
    if (id == petsc_vector || id == petsc_matrix) return bytes;
  }
  return 0;
}

struct PetscObject {
  std::int64_t id = 0;
  std::int64_t rows = 0;
  std::int64_t cols = 1;
  std::int64_t scalars = 0;
  bool sparse = false;
  Range indices;  // in bytes; the scalars come next
};

// The objects, as they lie if a scalar has a given size.
struct PetscLayout {
  int integer_bytes = 0;
  int scalar_bytes = 0;
  std::vector<PetscObject> objects = {};
  std::string fault = {};  // if they do not fill the file
};

// Returns what is wrong with it, if anything.
std::string add_petsc_object(const BinaryFile& file, std::int64_t offset, PetscLayout& layout) {
  const std::int64_t width = layout.integer_bytes;
  const std::string header = file.bytes_at(offset, 4 * width);
  const auto field = [&](int i) { return big_endian(header.substr(i * width, width)); };
  const int fields = std::ssize(header) >= width && field(0) == petsc_matrix ? 4 : 2;
  if (std::ssize(header) < fields * width)
    return fmt::format("byte {}: the file ends early, in a header", offset);
  if (!petsc_classes.contains(field(0)))
    return fmt::format("byte {}: what follows is no PETSc object", offset);
  PetscObject& object =
      layout.objects.emplace_back(PetscObject{.id = field(0), .rows = field(1), .indices = {}});
  if (fields == 4) object.cols = field(2);
  object.sparse = fields == 4 && field(3) != -1;
  if (object.id != petsc_matrix && object.id != petsc_vector && object.id != petsc_index_set) {
    object.indices = {file.size(), file.size()};  // only its own reader knows where it ends
    return {};
  }
  const double scalars = object.sparse
                             ? static_cast<double>(field(3))
                             : static_cast<double>(object.rows) * static_cast<double>(object.cols);
  const double largest = std::max(scalars, static_cast<double>(std::max(object.rows, object.cols)));
  if (object.rows < 0 || object.cols < 0 || scalars < 0 || largest > largest_stored_count) {
    return fmt::format("byte {}: a size of {} x {} with {:.0f} values is impossible", offset,
                       object.rows, object.cols, scalars);
  }
  object.scalars = static_cast<std::int64_t>(scalars);
  std::int64_t indices = object.sparse ? object.rows + object.scalars : 0;
  if (object.id == petsc_index_set) indices = std::exchange(object.scalars, 0);
  object.indices = {offset + fields * width, offset + (fields + indices) * width};
  const std::int64_t end = object.indices.last + object.scalars * layout.scalar_bytes;
  if (end <= file.size()) return {};
  return fmt::format(
      "byte {}: the file ends early: {} x {} with {} values needs {} bytes, but there are {}",
      offset, object.rows, object.cols, object.scalars, end, file.size());
}

PetscLayout walk_petsc(const BinaryFile& file, int integer_bytes, int scalar_bytes) {
  constexpr std::size_t enough = 64;
  PetscLayout layout{integer_bytes, scalar_bytes};
  for (std::int64_t offset = 0; offset < file.size() && layout.objects.size() < enough;) {
    layout.fault = add_petsc_object(file, offset, layout);
    if (!layout.fault.empty()) break;
    offset = layout.objects.back().indices.last + layout.objects.back().scalars * scalar_bytes;
  }
  return layout;
}

// Takes the first scalars as pairs of floats. The halves of a double are rarely of like size, so
// returns how many different second halves there are if all are, and 0 if not.
std::int64_t float_pairs(const BinaryFile& file, const PetscLayout& layout) {
  const PetscObject& first = layout.objects[0];
  const std::string bytes = file.bytes_at(
      first.indices.last, std::min<std::int64_t>(first.scalars * layout.scalar_bytes, 1 << 16));
  std::set<float> seconds;
  for (std::size_t at = 0; at + 8 <= bytes.size(); at += 8) {
    const auto half = [&](std::size_t from) {
      return std::abs(
          std::bit_cast<float>(static_cast<std::int32_t>(big_endian(bytes.substr(from, 4)))));
    };
    const float high = half(at);
    const float low = half(at + 4);
    if (high == 0 || low == 0) continue;
    if (!(std::abs(std::log2(high) - std::log2(low)) < 20)) return 0;
    seconds.insert(low);
  }
  return std::ssize(seconds);
}

PetscLayout find_petsc_layout(const BinaryFile& file) {
  const int integer_bytes = petsc_integer_bytes(file.bytes_at(0, 8));
  if (integer_bytes == 0) throw bad_input("{} is not a PETSc binary matrix or vector", file.name());
  const PetscLayout doubles = walk_petsc(file, integer_bytes, 8);
  PetscLayout best = doubles;
  const auto merit = [](const PetscLayout& layout) {
    return std::pair(layout.objects.size(), layout.fault.empty());
  };
  for (const int scalar_bytes : {4, 16, 32}) {
    PetscLayout other = walk_petsc(file, integer_bytes, scalar_bytes);
    if (merit(other) > merit(best)) best = std::move(other);
  }
  if (best.scalar_bytes > 8) {
    throw bad_input(
        "{} has values of {} bytes; complex values and quadruple precision are not supported",
        file.name(), best.scalar_bytes);
  }
  if (!best.fault.empty()) throw bad_input("{}, {}", file.name(), best.fault);
  if (best.scalar_bytes == 4 && best.objects.size() == 1 && float_pairs(file, best) == 0) {
    throw bad_input(
        "{}, {}; if it is in single precision, write a vector after it, which shows that",
        file.name(), doubles.fault);
  }
  if (best.scalar_bytes == 8 && float_pairs(file, best) >= 12) {
    throw bad_input("{} has pairs of floats for its values; complex values are not supported",
                    file.name());
  }
  return best;
}

StoredMatrix petsc_arrays(const BinaryFile& file, const PetscLayout& layout, std::size_t index) {
  const PetscObject& object = layout.objects[index];
  const auto numbers = [&](ArrayShape shape, std::int64_t offset) {
    Numbers found =
        numbers_in_file("", shape, file.bytes(), offset, std::endian::native != std::endian::big);
    found.place = [=](std::int64_t item) {
      return fmt::format("byte {}", offset + item * bytes_of(shape.type));
    };
    return found;
  };
  StoredMatrix matrix{.name = file.name(), .rows = object.rows, .cols = object.cols};
  const bool single = layout.scalar_bytes == 4;
  matrix.values =
      numbers({single ? ItemType::f32 : ItemType::f64, object.scalars}, object.indices.last);
  if (single)
    matrix.note =
        fmt::format("{} was read as single precision, judging by its length", file.name());
  if (!object.sparse) return matrix;
  const ItemType integer = layout.integer_bytes == 4 ? ItemType::i32 : ItemType::i64;
  matrix.kind = StoredMatrix::Kind::lengths;
  matrix.majors = numbers({integer, object.rows}, object.indices.first);
  matrix.minors =
      numbers({integer, object.scalars}, object.indices.first + object.rows * layout.integer_bytes);
  return matrix;
}

}  // namespace

bool is_petsc(std::string_view start) { return petsc_integer_bytes(start) > 0; }

void check_petsc_sides(std::string_view start, const std::string& name, const SizeLimit& limit) {
  const std::int64_t width = petsc_integer_bytes(start);
  if (width == 0 || std::ssize(start) < 3 * width) return;
  const auto field = [&](int i) { return big_endian(start.substr(i * width, width)); };
  limit.check_sides(name, field(1), field(0) == petsc_matrix ? field(2) : 1);
}

Contents read_petsc(BinaryFile& file) {
  Contents contents;
  file.on_readers([&] {
    const PetscLayout layout = find_petsc_layout(file);
    const auto opener = [&](std::size_t index) {
      return [&file, layout, index] { return petsc_arrays(file, layout, index); };
    };
    contents.matrix = opener(0);
    if (layout.objects.size() < 2) return;
    const std::int64_t next = layout.objects[1].id;
    if (next == petsc_vector) contents.parts[Input::Part::rhs] = opener(1);
    if (next == petsc_vector || next == petsc_matrix)
      contents.parts[Input::Part::second] = opener(1);
  });
  return contents;
}

}  // namespace foxgrid::detail
