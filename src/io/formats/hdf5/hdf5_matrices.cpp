// Matrices in HDF5: datasets, and the sparse groups of anndata, h5sparse and MATLAB 7.3.
#include <algorithm>

#include "io/formats/hdf5/hdf5_dataset.hpp"
#include "io/formats/stored_readers.hpp"
#include "io/matrices/variables.hpp"
#include "io/stream/tokens.hpp"

namespace foxgrid::detail {
namespace {

using h5::check;
using h5::Handle;

bool has_attribute(hid_t object, const char* name) { return check(H5Aexists(object, name)) > 0; }

bool has_dataset(hid_t group, const char* name) { return h5::kind_of(group, name) == H5I_DATASET; }

// Empty unless it is there, and is one string.
std::string text_attribute(hid_t object, const char* name) {
  if (!has_attribute(object, name)) return {};
  const Handle attribute(H5Aopen(object, name, H5P_DEFAULT));
  const Handle type(H5Aget_type(attribute));
  if (H5Tget_class(type) != H5T_STRING ||
      H5Sget_simple_extent_npoints(Handle(H5Aget_space(attribute))) != 1)
    return {};
  if (H5Tis_variable_str(type) > 0) {
    char* text = nullptr;
    check(H5Aread(attribute, type, static_cast<void*>(&text)));
    const std::unique_ptr<char, herr_t (*)(void*)> owner(text, H5free_memory);
    return text != nullptr ? text : "";
  }
  if (H5Tget_size(type) > 1024) return {};
  std::string text(H5Tget_size(type), '\0');
  check(H5Aread(attribute, type, text.data()));
  return text.substr(0, text.find_first_of(std::string_view("\0 ", 2)));
}

// Empty unless it is there, and has `count` numbers.
std::vector<std::int64_t> integer_attribute(hid_t object, const char* name, int count) {
  if (!has_attribute(object, name)) return {};
  const Handle attribute(H5Aopen(object, name, H5P_DEFAULT));
  if (H5Sget_simple_extent_npoints(Handle(H5Aget_space(attribute))) != count) return {};
  std::vector<std::int64_t> values(count);
  check(H5Aread(attribute, H5T_NATIVE_INT64, values.data()));
  return values;
}

// `name` is that of the dataset, for messages.
StoredMatrix dataset_matrix(hid_t place, const std::string& path, const std::string& name) {
  const auto dataset = std::make_shared<h5::Dataset>(place, path, name);
  StoredMatrix matrix = dense_of(name, dataset->dimensions(), true);
  const std::int64_t count = matrix.rows * matrix.cols;
  // What was never written reads as zeros, so a small file can declare any size.
  if (count > 1 << 26 && count / 2048 > dataset->stored_bytes()) {
    throw bad_input("{} declares {} values, but only {} bytes of them were written", name, count,
                    dataset->stored_bytes());
  }
  matrix.values =
      typed_numbers(path, {dataset->type(), count}, [=](Range items, std::span<std::byte> to) {
        h5::reading(name, [&] { dataset->read(items, to.data()); });
      });
  return matrix;
}

Numbers group_member(hid_t group, const std::string& member, const std::string& name) {
  return dataset_matrix(group, member, fmt::format("{}/{}", name, member)).values;
}

StoredMatrix matlab_sparse(hid_t group, const std::string& name) {
  const std::vector<std::int64_t> rows = integer_attribute(group, "MATLAB_sparse", 1);
  if (rows.empty()) throw bad_input("{}: MATLAB_sparse is not the number of rows", name);
  StoredMatrix matrix{
      .name = name, .kind = StoredMatrix::Kind::pointers, .by_rows = false, .rows = rows[0]};
  matrix.majors = group_member(group, "jc", name);
  matrix.cols = matrix.majors.count - 1;
  if (!has_dataset(group, "ir")) return matrix;  // all are zero
  matrix.minors = group_member(group, "ir", name);
  matrix.values = group_member(group, "data", name);
  drop_spare_room(matrix);
  return matrix;
}

StoredMatrix sparse_group(hid_t group, const std::string& name) {
  std::vector<std::int64_t> sides = integer_attribute(group, "shape", 2);
  if (sides.empty()) sides = integer_attribute(group, "h5sparse_shape", 2);
  if (sides.empty() && has_dataset(group, "shape")) {
    const Numbers shape = group_member(group, "shape", name);
    if (shape.count == 2 && shape.integers) sides = shape.integers({0, 2});
  }
  if (sides.empty())
    throw bad_input("{} needs an attribute 'shape', with its rows and columns", name);
  const bool coo = !has_dataset(group, "indptr");
  StoredMatrix matrix{.name = name,
                      .kind = coo ? StoredMatrix::Kind::coordinates : StoredMatrix::Kind::pointers,
                      .rows = sides[0],
                      .cols = sides[1],
                      .majors = group_member(group, coo ? "row" : "indptr", name),
                      .minors = group_member(group, coo ? "col" : "indices", name),
                      .values = group_member(group, "data", name)};
  if (coo) return matrix;
  std::string encoding;
  for (const char* attribute : {"encoding-type", "h5sparse_format", "format"}) {
    if (encoding.empty()) encoding = text_attribute(group, attribute);
  }
  if (encoding.empty()) {
    matrix.by_rows = matrix.majors.count - 1 != matrix.cols || matrix.rows == matrix.cols;
    matrix.note = fmt::format("{} has no encoding-type, and was read as {}", name,
                              matrix.by_rows ? "CSR" : "CSC");
  } else if (encoding.starts_with("csc")) {
    matrix.by_rows = false;
  } else if (!encoding.starts_with("csr")) {
    throw bad_input("{} has the encoding {}; csr and csc can be read", name, in_quotes(encoding));
  }
  return matrix;
}

bool is_sparse_group(hid_t group) {
  return has_attribute(group, "MATLAB_sparse") || has_dataset(group, "indptr") ||
         (has_dataset(group, "row") && has_dataset(group, "col") && has_dataset(group, "data"));
}

// Complex values count, so that they are refused by name.
bool holds_numbers(hid_t dataset) {
  const H5T_class_t kind = H5Tget_class(Handle(H5Dget_type(dataset)));
  return (kind == H5T_INTEGER || kind == H5T_FLOAT || kind == H5T_ENUM || kind == H5T_COMPOUND) &&
         text_attribute(dataset, "MATLAB_class") != "char" &&
         !has_attribute(dataset, "MATLAB_empty") && !has_attribute(dataset, "MATLAB_object_decode");
}

StoredMatrix object_matrix(hid_t file, const std::string& path, const std::string& name) {
  const Handle object(H5Oopen(file, path.c_str(), H5P_DEFAULT));
  if (H5Iget_type(object) == H5I_GROUP) {
    return has_attribute(object, "MATLAB_sparse") ? matlab_sparse(object, name)
                                                  : sparse_group(object, name);
  }
  StoredMatrix matrix = dataset_matrix(file, path, name);
  if (has_attribute(object, "MATLAB_class")) {  // MATLAB reverses the dimensions
    std::swap(matrix.rows, matrix.cols);
    matrix.by_rows = false;
  }
  return matrix;
}

}  // namespace

Contents hdf5_contents(const std::string& name, const std::string& path,
                       const std::string& object) {
  const auto root =
      std::make_shared<Handle>(H5Fopen(path.c_str(), H5F_ACC_RDONLY, h5::unlocked_access()));
  Variables variables;
  // The root's path is empty.
  const auto consider = [&](const std::string& inner) {
    const std::string place = inner.empty() ? "/" : inner;
    const Handle found(H5Oopen(*root, place.c_str(), H5P_DEFAULT));
    const H5I_type_t kind = H5Iget_type(found);
    if (!(kind == H5I_GROUP ? is_sparse_group(found) : kind == H5I_DATASET && holds_numbers(found)))
      return;
    variables[inner] = [root, place, label = inner.empty() ? name : name + ":" + inner] {
      StoredMatrix matrix;
      h5::reading(label, [&] { matrix = object_matrix(*root, place, label); });
      return matrix;
    };
  };
  consider("");
  for (const std::string& inner : h5::object_paths(*root)) {
    // MATLAB keeps the contents of cells under /#refs#.
    const bool is_part =
        variables.contains(inner.substr(0, inner.rfind('/'))) || inner.starts_with("/#");
    if (!is_part) consider(inner);
  }
  std::string wanted = path_asked_for(object);
  if (wanted.empty() && text_attribute(*root, "encoding-type") == "anndata" &&
      variables.contains("/X"))
    wanted = "/X";
  if (h5::kind_of(*root, wanted) != H5I_BADID) consider(wanted);
  return choose_variable(name, variables, wanted);
}

Contents read_hdf5(BinaryFile& file) {
  Contents contents;
  file.on_readers([&] {
    h5::reading(file.name(),
                [&] { contents = hdf5_contents(file.name(), file.path(), file.object()); });
  });
  return contents;
}

}  // namespace foxgrid::detail
