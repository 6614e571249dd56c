#include "io/formats/hdf5/hdf5_objects.hpp"

#include <algorithm>

#include "io/formats/hdf5/hdf5_dataset.hpp"
#include "io/formats/stored_readers.hpp"
#include "io/stream/tokens.hpp"

namespace foxgrid::detail {
namespace {

// An invalid handle if it is not an HDF5 file, which whoever reads or writes it will report.
h5::Handle open_if_hdf5(const std::string& path) {
  if (!std::filesystem::is_regular_file(path)) return {};
  const hid_t file = H5Fopen(path.c_str(), H5F_ACC_RDONLY, h5::unlocked_access());
  return file < 0 ? h5::Handle() : h5::Handle(file);
}

// Goes from the plain path `place` along `object`. Soft links can form a loop, hence the limit.
std::string follow_hdf5_path(hid_t file, std::string place, std::string_view object,
                             int& links_left) {
  if (object.starts_with('/')) place.clear();
  for (const std::string_view part : split_at(object, '/')) {
    if (part.empty() || part == ".") continue;
    std::string next = fmt::format("{}/{}", place, part);
    H5L_info_t link{};
    if (file >= 0 && H5Lget_info(file, next.c_str(), &link, H5P_DEFAULT) >= 0 &&
        link.type == H5L_TYPE_SOFT && links_left-- > 0) {
      std::vector<char> value(link.u.val_size + 1);
      h5::check(H5Lget_val(file, next.c_str(), value.data(), link.u.val_size, H5P_DEFAULT));
      next = follow_hdf5_path(file, place, value.data(), links_left);
    }
    place = std::move(next);
  }
  return place;
}

std::string plain_path_in(hid_t file, const std::string& object) {
  int links_left = 16;  // as many as HDF5 follows
  return follow_hdf5_path(file, "", object, links_left);
}

}  // namespace

std::string plain_hdf5_path(const std::string& file, const std::string& object) {
  const h5::Silence silence;
  return plain_path_in(open_if_hdf5(file), object);
}

Hdf5Reads hdf5_objects_read(const std::string& file, const std::string& object) {
  const h5::Silence silence;
  const h5::Handle root = open_if_hdf5(file);
  Hdf5Reads reads;
  if (!object.empty()) reads.matrix = {plain_path_in(root, object)};
  if (root < 0) return reads;
  Contents contents;
  try {
    contents = hdf5_contents(file, file, object);
  } catch (const Failure&) {
    return reads;
  }
  reads.matrix = {plain_path_in(root, contents.matrix_path)};
  if (reads.matrix[0].empty())
    reads.matrix = {"/data", "/indices", "/indptr", "/row", "/col", "/shape"};
  for (const auto& [part, path] : contents.part_paths) {
    reads.companions[part] = plain_path_in(root, path);
  }
  return reads;
}

bool is_whole_file(const std::string& file, const std::string& object) {
  const h5::Silence silence;
  const h5::Handle root = open_if_hdf5(file);
  if (root < 0) return object.empty();
  const std::vector<std::string> read = hdf5_objects_read(file, object).matrix;
  const std::vector<std::string> paths = h5::object_paths(root);
  return std::all_of(paths.begin(), paths.end(), [&](const std::string& path) {
    return std::any_of(read.begin(), read.end(), [&](const std::string& own) {
      return lies_within(path, own) || lies_within(own, path);
    });
  });
}

}  // namespace foxgrid::detail
