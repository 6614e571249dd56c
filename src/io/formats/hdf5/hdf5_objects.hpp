// What the names of inputs and outputs stand for inside an HDF5 file. For one rank.
//
// The paths that come back are plain: they start with a slash, have no empty part and no ".", and
// pass through no soft link. The root's is empty.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "foxgrid/io.hpp"

namespace foxgrid::detail {

// Neither the file nor the object need exist.
std::string plain_hdf5_path(const std::string& file, const std::string& object);

struct Hdf5Reads {
  std::vector<std::string> matrix;  // one object, or the lists of a sparse matrix at the root
  std::map<Input::Part, std::string> companions = {};
};

// What reading FILE:object as a matrix would open. If the file has no such matrix, or is not HDF5,
// that is the object itself.
Hdf5Reads hdf5_objects_read(const std::string& file, const std::string& object);

// Whether FILE:object is all that the file has, but for the groups above it. A file that is not
// HDF5 counts as one object, unless a part of it is named.
bool is_whole_file(const std::string& file, const std::string& object);

// Whether the first plain path is the second, or lies below it.
inline bool lies_within(const std::string& path, const std::string& group) {
  return (path + '/').starts_with(group + '/');
}

}  // namespace foxgrid::detail
