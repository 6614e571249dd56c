// NumPy's .npz: a ZIP file of .npy files, in which SciPy keeps the arrays of a sparse matrix.
#include "io/formats/numpy/npy.hpp"
#include "io/formats/numpy/zip_archive.hpp"
#include "io/formats/stored_readers.hpp"
#include "io/matrices/variables.hpp"
#include "io/stream/tokens.hpp"

namespace foxgrid::detail {
namespace {

// An archive that has been moved to the items of one array.
struct NpzMember {
  NpzMember(const BinaryFile& file, const std::string& key)
      : zip(file), name(fmt::format("{}:/{}", file.name(), key)) {
    for (auto member = zip.next(); member != key + ".npy"; member = zip.next()) {
      if (!member) throw bad_input("there is no {}", name);
    }
    header = read_npy_header([&](std::int64_t count) { return zip.read(count); }, name);
  }

  ZipArchive zip;
  std::string name;
  NpyHeader header;
};

// A compressed array is unpacked into TMPDIR, but no further than its header asks.
StoredMatrix npz_array(const BinaryFile& file, const std::string& key) {
  NpzMember member(file, key);
  if (const std::optional<Range> at = member.zip.stored_at()) {
    return npy_matrix(member.name, key, member.header, file.bytes(),
                      {at->first + member.header.bytes, at->last});
  }
  const StoredMatrix sides = dense_of(member.name, member.header.dimensions, true);
  const std::int64_t wanted =
      sides.rows * sides.cols * bytes_of(npy_item_type(member.header, member.name));
  const auto copy = std::make_shared<RangeFile>(RangeFile::Temporary{});
  std::int64_t size = 0;
  while (size <= wanted) {
    const std::string piece = member.zip.read(std::min<std::int64_t>(wanted + 1, 1 << 20));
    if (piece.empty()) break;
    copy->write(std::as_bytes(std::span(piece)), size);
    size += std::ssize(piece);
  }
  return npy_matrix(member.name, key, member.header, copy, {0, size});
}

// An array that is a matrix by itself, and not a list of a sparse one.
StoredMatrix npz_variable(const BinaryFile& file, const std::string& key) {
  const NpzMember member(file, key);
  const StoredMatrix sides = dense_of(member.name, member.header.dimensions, true);
  file.limit().check_sides(member.name, sides.rows, sides.cols);
  return npz_array(file, key);
}

StoredMatrix scipy_matrix(const BinaryFile& file) {
  std::string format = NpzMember(file, "format").zip.read(64);
  std::erase(format, '\0');  // it is bytes or UTF-32
  if (format != "csr" && format != "csc" && format != "coo") {
    throw bad_input(
        "{} has SciPy's format {}; csr, csc and coo can be read, so save matrix.tocsr()",
        file.name(), in_quotes(format));
  }
  const Numbers shape = npz_array(file, "shape").values;
  if (shape.count != 2 || !shape.integers)
    throw bad_input("{}: the shape is not two integers", file.name());
  const std::vector<std::int64_t> sides = shape.integers({0, 2});
  file.limit().check_sides(file.name(), sides[0], sides[1]);
  const bool coo = format == "coo";
  return {.name = file.name(),
          .kind = coo ? StoredMatrix::Kind::coordinates : StoredMatrix::Kind::pointers,
          .by_rows = format != "csc",
          .rows = sides[0],
          .cols = sides[1],
          .majors = npz_array(file, coo ? "row" : "indptr").values,
          .minors = npz_array(file, coo ? "col" : "indices").values,
          .values = npz_array(file, "data").values};
}

}  // namespace

Contents read_npz(BinaryFile& file) {
  Contents contents;
  bool compressed = false;
  file.on_readers([&] {
    Variables variables;
    bool has_format = false;
    ZipArchive zip(file);
    while (const std::optional<std::string> member = zip.next()) {
      if (!member->ends_with(".npy")) continue;
      const std::string key = member->substr(0, member->size() - 4);
      const std::string code = read_npy_header([&](std::int64_t count) { return zip.read(count); },
                                               fmt::format("{}:/{}", file.name(), key))
                                   .code;
      compressed = compressed || !zip.stored_at();
      if (code.find_first_of("biufc") == 0) {
        variables[fmt::format("/{}", key)] = [&file, key] { return npz_variable(file, key); };
      } else if (key == "A") {
        variables["/A"] = [&file]() -> StoredMatrix {
          throw bad_input(
              "{}:/A is not an array of numbers; save a sparse matrix with scipy.sparse.save_npz",
              file.name());
        };
      } else if (key == "format") {
        has_format = true;
      }
    }
    const std::string path = path_asked_for(file.object());
    if (has_format && variables.contains("/data") && path.empty()) {
      contents.matrix = [&file] { return scipy_matrix(file); };
    } else if (variables.empty()) {
      throw bad_input("{} is a ZIP file with no .npy array of numbers in it; unpack it",
                      file.name());
    } else {
      contents = choose_variable(file.name(), variables, path);
    }
  });
  if (file.comm().any(compressed)) file.leave_to_rank_0();
  return contents;
}

}  // namespace foxgrid::detail
