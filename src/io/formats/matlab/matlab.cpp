// MATLAB's .mat files before version 7.3, which is HDF5. They go through matio, which loads a
// variable whole, so rank 0 reads them alone.
#include <matio.h>
#include <zlib.h>

#include <array>
#include <cstring>

#include "io/formats/stored_readers.hpp"
#include "io/matrices/variables.hpp"

namespace foxgrid::detail {
namespace {

struct MatFile {
  std::unique_ptr<mat_t, int (*)(mat_t*)> mat{nullptr, Mat_Close};
  std::vector<std::unique_ptr<matvar_t, void (*)(matvar_t*)>> variables;
  std::int64_t content_bytes = 0;  // once it is unpacked
  SizeLimit limit;
};

// Enough for a variable's flags, sides and name, and the tag of its values.
constexpr std::int64_t mat_head_bytes = 512;

// 0 past the end.
std::int64_t mat_word(std::string_view bytes, std::int64_t at, bool little) {
  std::int64_t word = 0;
  for (std::int64_t i = 0; i < 4 && at + 4 <= std::ssize(bytes); ++i) {
    word |= std::int64_t{static_cast<unsigned char>(bytes[at + i])} << 8 * (little ? i : 3 - i);
  }
  return word;
}

// Whether a dense variable has as many values as its sides say. It starts with its own tag.
bool has_all_values(std::string_view head, bool little) {
  const auto word = [&](std::int64_t at) { return mat_word(head, at, little); };
  // A short element has its length in the upper half of its first word.
  const auto is_short = [&](std::int64_t tag) { return word(tag) > 0xffff; };
  const auto length = [&](std::int64_t tag) {
    return is_short(tag) ? word(tag) >> 16 : word(tag + 4);
  };
  const auto next = [&](std::int64_t tag) {
    return tag + 8 + (is_short(tag) ? 0 : round_up(length(tag), 8));
  };
  constexpr std::int64_t sides = 24;
  const std::int64_t values = next(next(sides));
  const std::int64_t kind = word(16) & 0xff;
  if (kind < MAT_C_DOUBLE || kind > MAT_C_UINT64 || values + 8 > std::ssize(head)) return true;
  auto bytes = static_cast<double>(Mat_SizeOf(static_cast<matio_types>(word(values) & 0x1f)));
  for (std::int64_t at = 0; at < length(sides); at += 4)
    bytes *= static_cast<double>(word(sides + 8 + at));
  return bytes == static_cast<double>(length(values));
}

std::int64_t inflated_size(const BinaryFile& file, Range bytes, std::string& head) {
  z_stream stream{};
  if (inflateInit(&stream) != Z_OK) throw std::bad_alloc();
  const std::unique_ptr<z_stream, int (*)(z_stream*)> owner(&stream, inflateEnd);
  std::string packed;
  std::vector<Bytef> discarded(1 << 16);
  std::int64_t offset = bytes.first;
  for (int result = Z_OK; result != Z_STREAM_END;) {
    if (stream.avail_in == 0) {
      packed = file.bytes_at(offset, std::min<std::int64_t>(bytes.last - offset, 1 << 16));
      offset += std::ssize(packed);
      stream.next_in = reinterpret_cast<Bytef*>(packed.data());
      stream.avail_in = static_cast<uInt>(packed.size());
    }
    stream.next_out = discarded.data();
    stream.avail_out = static_cast<uInt>(discarded.size());
    result = inflate(&stream, Z_NO_FLUSH);
    if (result != Z_OK && result != Z_STREAM_END) {
      throw bad_input("{}, byte {}: the compressed variable is damaged; copy it again", file.name(),
                      bytes.first - 8);
    }
    if (std::ssize(head) < mat_head_bytes) head.append(discarded.data(), stream.next_out);
  }
  return static_cast<std::int64_t>(stream.total_out);
}

// matio notices no missing end, wrong checksum or lack of values, so the variables of version 5 are
// measured first. Each has a type, a length, and that many bytes.
std::int64_t measure_variables(const BinaryFile& file) {
  const bool little = file.bytes_at(mat_header_bytes - 2, 1) == "I";
  std::int64_t total = 0;
  for (std::int64_t offset = mat_header_bytes; offset < file.size();) {
    const std::string tag = file.bytes_at(offset, 8);
    const Range bytes{offset + 8, offset + 8 + mat_word(tag, 4, little)};
    if (bytes.last > file.size()) {
      throw bad_input(
          "{}, byte {}: the file ends early: a variable needs {} bytes, but there are {}",
          file.name(), offset, bytes.last, file.size());
    }
    const bool is_packed = mat_word(tag, 0, little) == MAT_T_COMPRESSED;
    std::string head =
        is_packed ? "" : file.bytes_at(offset, std::min(8 + bytes.size(), mat_head_bytes));
    total += is_packed ? inflated_size(file, bytes, head) : bytes.size();
    if (!has_all_values(head, little)) {
      throw bad_input("{}, byte {}: the variable is damaged: its values do not fill its sides",
                      file.name(), offset);
    }
    offset = bytes.last;
  }
  return total;
}

Numbers loaded_numbers(const std::shared_ptr<MatFile>& owner, const std::string& label,
                       ArrayShape shape, const void* data) {
  if (data == nullptr) shape.count = 0;
  return typed_numbers(label, shape, [owner, shape, data](Range items, std::span<std::byte> to) {
    std::memcpy(to.data(), static_cast<const std::byte*>(data) + items.first * bytes_of(shape.type),
                to.size());
  });
}

ItemType loaded_type(const matvar_t& variable, const std::string& name) {
  constexpr std::array types{MAT_T_INT8,   MAT_T_UINT8, MAT_T_INT16,  MAT_T_UINT16, MAT_T_INT32,
                             MAT_T_UINT32, MAT_T_INT64, MAT_T_UINT64, MAT_T_SINGLE, MAT_T_DOUBLE};
  const auto* found = std::find(types.begin(), types.end(), variable.data_type);
  if (found == types.end()) throw bad_input("{} holds neither integers nor reals", name);
  return static_cast<ItemType>(found - types.begin());
}

StoredMatrix load_variable(const std::shared_ptr<MatFile>& file, matvar_t& variable,
                           const std::string& name) {
  if (variable.isComplex != 0) throw bad_input("{}: complex values are not supported", name);
  const std::vector<std::int64_t> sides(variable.dims, variable.dims + variable.rank);
  const bool sparse = variable.class_type == MAT_C_SPARSE;
  StoredMatrix matrix =
      sparse && sides.size() == 2
          ? StoredMatrix{name, StoredMatrix::Kind::pointers, false, sides[0], sides[1]}
          : dense_of(name, sides, false);
  // A value or a pointer takes at least a byte.
  if ((sparse ? matrix.cols : matrix.rows * matrix.cols) > file->content_bytes) {
    throw bad_input("{} is declared {} x {}, more than the file holds", name, matrix.rows,
                    matrix.cols);
  }
  file->limit.check_sides(name, matrix.rows, matrix.cols);
  if (Mat_VarReadDataAll(file->mat.get(), &variable) != 0 || variable.data == nullptr) {
    throw bad_input("{} is damaged, or does not fit in the memory of one rank; save it with -v7.3",
                    name);
  }
  const ItemType type = loaded_type(variable, name);
  if (!sparse) {
    const auto count = static_cast<std::int64_t>(variable.nbytes) / bytes_of(type);
    matrix.values = loaded_numbers(file, "data", {type, count}, variable.data);
    return matrix;
  }
  const auto& arrays = *static_cast<const mat_sparse_t*>(variable.data);
  matrix.majors = loaded_numbers(file, "jc", {ItemType::u32, arrays.njc}, arrays.jc);
  matrix.minors = loaded_numbers(file, "ir", {ItemType::u32, arrays.nir}, arrays.ir);
  matrix.values = loaded_numbers(file, "data", {type, arrays.ndata}, arrays.data);
  drop_spare_room(matrix);
  return matrix;
}

// A single struct is a group, and its fields are its members.
void collect_variables(const std::shared_ptr<MatFile>& file, const std::string& file_name,
                       matvar_t* variable, const std::string& group, Variables& found) {
  if (variable == nullptr || variable->name == nullptr || *variable->name == '\0' ||
      variable->dims == nullptr)
    return;
  const std::span<const std::size_t> sides(variable->dims, variable->rank);
  if (std::count(sides.begin(), sides.end(), 0) > 0) return;
  const std::string path = fmt::format("{}/{}", group, variable->name);
  if (variable->class_type >= MAT_C_SPARSE && variable->class_type <= MAT_C_UINT64) {
    found[path] = [=] { return load_variable(file, *variable, file_name + ":" + path); };
  } else if (variable->class_type == MAT_C_STRUCT && variable->data != nullptr &&
             std::count(sides.begin(), sides.end(), 1) == variable->rank) {
    for (unsigned field = 0; field < Mat_VarGetNumberOfFields(variable); ++field) {
      collect_variables(file, file_name, Mat_VarGetStructFieldByIndex(variable, field, 0), path,
                        found);
    }
  } else if (path.ends_with("/A")) {
    found[path] = [=]() -> StoredMatrix {
      throw bad_input("{}:{} is not a matrix of numbers", file_name, path);
    };
  }
}

Contents matio_contents(const BinaryFile& file) {
  const auto opened = std::make_shared<MatFile>();
  opened->limit = file.limit();
  const bool version_5 = is_matlab_5(file.bytes_at(0, mat_header_bytes));
  if (version_5) {
    opened->content_bytes = measure_variables(file);
    opened->mat.reset(Mat_Open(file.path().c_str(), MAT_ACC_RDONLY));
  }
  if (!opened->mat) throw bad_input("{} is not a MATLAB file of version 5 or later", file.name());
  Variables found;
  while (matvar_t* variable = Mat_VarReadNextInfo(opened->mat.get())) {
    opened->variables.emplace_back(variable, Mat_VarFree);
    collect_variables(opened, file.name(), variable, "", found);
  }
  return choose_variable(file.name(), found, path_asked_for(file.object()));
}

}  // namespace

Contents read_matlab_5(BinaryFile& file) {
  file.leave_to_rank_0();
  Contents contents;
  file.on_readers([&] { contents = matio_contents(file); });
  return contents;
}

}  // namespace foxgrid::detail
