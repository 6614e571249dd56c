// One rank's part in writing HDF5: the objects and their attributes, without the values.
#include <algorithm>
#include <filesystem>
#include <vector>

#include "io/formats/hdf5/hdf5.hpp"
#include "io/formats/hdf5/hdf5_writer.hpp"
#include "io/stream/tokens.hpp"

namespace foxgrid::detail {
namespace {

using h5::check;
using h5::Handle;
using h5::unlocked_access;

// Whether a group holds a sparse matrix's lists, and nothing else.
bool is_sparse_matrix(hid_t group) {
  const auto has = [&](const char* name) { return check(H5Lexists(group, name, H5P_DEFAULT)) > 0; };
  H5G_info_t info{};
  check(H5Gget_info(group, &info));
  return info.nlinks == 3 && has("data") &&
         ((has("indices") && has("indptr")) || (has("row") && has("col")));
}

// Whether a dataset or a sparse matrix has the name already. Throws if anything else is in its way.
bool has_result(hid_t file, const Hdf5Target& target) {
  std::string path;
  Handle object(H5Oopen(file, "/", H5P_DEFAULT));
  for (const std::string_view part : split_at(target.dataset, '/')) {
    if (part.empty() || part == ".") continue;
    if (H5Iget_type(object) != H5I_GROUP) {
      throw bad_input("{}:{} is not a group", target.path, path);
    }
    path.append("/").append(part);
    if (check(H5Lexists(file, path.c_str(), H5P_DEFAULT)) == 0) return false;
    object = Handle(H5Oopen(file, path.c_str(), H5P_DEFAULT));
  }
  const H5I_type_t type = H5Iget_type(object);
  if (type == H5I_DATASET || (type == H5I_GROUP && is_sparse_matrix(object))) return true;
  throw bad_input("{}:{} is a group; name a dataset", target.path, target.dataset);
}

void set_attribute(hid_t object, const std::string& name, const Attributes::mapped_type& value) {
  const auto write = [&](hid_t type, const void* data) {
    if (check(H5Aexists(object, name.c_str())) > 0) check(H5Adelete(object, name.c_str()));
    const Handle scalar(H5Screate(H5S_SCALAR));
    const Handle attribute(
        H5Acreate2(object, name.c_str(), type, scalar, H5P_DEFAULT, H5P_DEFAULT));
    check(H5Awrite(attribute, type, data));
  };
  if (const auto* text = std::get_if<std::string>(&value)) {
    const Handle type(H5Tcopy(H5T_C_S1));
    check(H5Tset_size(type, H5T_VARIABLE));
    check(H5Tset_cset(type, H5T_CSET_UTF8));
    const char* characters = text->c_str();
    write(type, &characters);
  } else if (const auto* real = std::get_if<double>(&value)) {
    write(H5T_NATIVE_DOUBLE, real);
  } else {
    write(H5T_NATIVE_INT64, &std::get<std::int64_t>(value));
  }
}

// With no time stamps, so that a file's bytes repeat.
Handle creation_list(hid_t kind) {
  Handle creation(H5Pcreate(kind));
  check(H5Pset_obj_track_times(creation, false));
  return creation;
}

Handle links_with_parents() {
  Handle link(H5Pcreate(H5P_LINK_CREATE));
  check(H5Pset_create_intermediate_group(link, 1));
  return link;
}

// Only this rank has written it so far, so the size is not a stale one from a cache.
std::int64_t size_of(const StagedFile& staged) {
  return static_cast<std::int64_t>(std::filesystem::file_size(staged.path()));
}

// Returns whether the staged file now has the target's content. Another job may have put something
// in the result's way since the first check, or on NFS have replaced the file in mid-copy. The
// result is then written by itself, so that the commit can try again, and keep it if that fails.
bool start_from_target(StagedFile& staged, const Hdf5Target& target) {
  try {
    if (!staged.copy_target()) return false;
    check_hdf5_target({staged.path(), target.dataset, true});
    return true;
  } catch (const Failure&) {
    staged.discard_copy();
    return false;
  }
}

// With room for so many bytes of values, and with the target's name free.
Handle open_staged(StagedFile& staged, const Hdf5Target& target, std::int64_t bytes) {
  constexpr std::int64_t metadata_bytes = std::int64_t{16} << 10;
  const bool adds =
      target.keeps_other_objects && (size_of(staged) > 0 || start_from_target(staged, target));
  staged.reserve(size_of(staged) + bytes + metadata_bytes);
  const std::string path = staged.path();
  Handle file(adds ? H5Fopen(path.c_str(), H5F_ACC_RDWR, unlocked_access())
                   : H5Fcreate(path.c_str(), H5F_ACC_TRUNC, creation_list(H5P_FILE_CREATE),
                               unlocked_access()));
  if (has_result(file, target)) check(H5Ldelete(file, target.dataset.c_str(), H5P_DEFAULT));
  return file;
}

void close_staged(StagedFile& staged, Handle& file) {
  file.close();
  staged.resize(size_of(staged));  // H5Fcreate gave up the first reservation
}

// Tells the staged file how to carry a result of so many bytes over into a newer target.
void note_result(StagedFile& staged, const Hdf5Target& target, std::int64_t bytes) {
  if (!target.keeps_other_objects) return;
  staged.note_addition([target, bytes](const std::string& from, StagedFile& to) {
    const h5::Silence silence;
    const Handle source(H5Fopen(from.c_str(), H5F_ACC_RDONLY, unlocked_access()));
    Handle file = open_staged(to, target, bytes);
    const char* name = target.dataset.c_str();
    check(H5Ocopy(source, name, file, name, H5P_DEFAULT, links_with_parents()));
    set_attribute(file, "foxgrid_format_version", format_version);
    close_staged(to, file);
  });
}

// Returns the offset in the file at which the values belong.
std::int64_t add_dataset(hid_t parent, const std::string& name, ItemType type,
                         const std::vector<hsize_t>& sizes) {
  const Handle creation = creation_list(H5P_DATASET_CREATE);
  check(H5Pset_alloc_time(creation, H5D_ALLOC_TIME_EARLY));
  check(H5Pset_fill_time(creation, H5D_FILL_TIME_NEVER));
  const Handle space(H5Screate_simple(static_cast<int>(sizes.size()), sizes.data(), nullptr));
  Handle dataset(H5Dcreate2(parent, name.c_str(), h5::native_type(type), space,
                            links_with_parents(), creation, H5P_DEFAULT));
  const bool is_empty = std::find(sizes.begin(), sizes.end(), 0) != sizes.end();
  const haddr_t offset = is_empty ? 0 : H5Dget_offset(dataset);
  if (offset == HADDR_UNDEF) throw machine_failure("HDF5 gave the values no place");
  dataset.close();
  return static_cast<std::int64_t>(offset);
}

void describe_result(hid_t file, const Hdf5Target& target, Attributes attributes) {
  const Handle result(H5Oopen(file, target.dataset.c_str(), H5P_DEFAULT));
  attributes["foxgrid_format_version"] = format_version;
  for (const auto& [name, value] : attributes) {
    set_attribute(result, name, value);
    // A shared file's root is not one result's to describe.
    if (!target.keeps_other_objects || name == "foxgrid_format_version") {
      set_attribute(file, name, value);
    }
  }
}

// As anndata has it.
Handle add_sparse_group(hid_t file, const std::string& name, const Hdf5Sparse& matrix) {
  Handle group(H5Gcreate2(file, name.c_str(), links_with_parents(), creation_list(H5P_GROUP_CREATE),
                          H5P_DEFAULT));
  set_attribute(group, "encoding-type", matrix.encoding);
  set_attribute(group, "encoding-version", "0.1.0");
  const hsize_t sides = matrix.shape.size();
  const Handle shape(H5Acreate2(group, "shape", H5T_NATIVE_INT64,
                                Handle(H5Screate_simple(1, &sides, nullptr)), H5P_DEFAULT,
                                H5P_DEFAULT));
  check(H5Awrite(shape, H5T_NATIVE_INT64, matrix.shape.data()));
  return group;
}

}  // namespace

std::int64_t lay_out_hdf5(StagedFile& staged, const Hdf5Target& target, ItemType type,
                          std::int64_t rows, std::int64_t cols, const Attributes& attributes) {
  const h5::Silence silence;
  const std::int64_t bytes = rows * cols * bytes_of(type);
  Handle file = open_staged(staged, target, bytes);
  std::vector<hsize_t> sizes{static_cast<hsize_t>(rows)};
  if (!target.flattens_column || cols != 1) sizes.push_back(cols);
  const std::int64_t offset = add_dataset(file, target.dataset, type, sizes);
  describe_result(file, target, attributes);
  close_staged(staged, file);
  note_result(staged, target, bytes);
  return offset;
}

std::array<std::int64_t, 3> lay_out_hdf5(StagedFile& staged, const Hdf5Target& target,
                                         const Hdf5Sparse& matrix, const Attributes& attributes) {
  const h5::Silence silence;
  std::int64_t bytes = 0;
  for (const Hdf5Sparse::List& list : matrix.lists) bytes += list.count * bytes_of(list.type);
  Handle file = open_staged(staged, target, bytes);
  Handle group = add_sparse_group(file, target.dataset, matrix);
  std::array<std::int64_t, 3> offsets{};
  for (std::size_t i = 0; i < offsets.size(); ++i) {
    const Hdf5Sparse::List& list = matrix.lists[i];
    offsets[i] = add_dataset(group, list.name, list.type, {static_cast<hsize_t>(list.count)});
  }
  group.close();
  describe_result(file, target, attributes);
  close_staged(staged, file);
  note_result(staged, target, bytes);
  return offsets;
}

void check_hdf5_target(const Hdf5Target& target) {
  std::error_code error;
  if (!target.keeps_other_objects || std::filesystem::file_size(target.path, error) == 0 || error) {
    return;
  }
  const h5::Silence silence;
  const hid_t file = H5Fopen(target.path.c_str(), H5F_ACC_RDONLY, unlocked_access());
  if (file < 0) throw bad_input("{} is not an HDF5 file that can be added to", target.path);
  has_result(Handle(file), target);
}

}  // namespace foxgrid::detail
