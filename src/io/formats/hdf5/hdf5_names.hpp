// How an HDF5 file is named and recognised, which needs no HDF5 library.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace foxgrid::detail {

struct Hdf5Target {
  std::string path;
  std::string dataset;
  bool keeps_other_objects = false;
  bool flattens_column = false;  // one column is stored with one dimension
};

// By its extension.
bool is_hdf5_name(std::string_view path);
// What a name of the form FILE.h5:/path stands for. All ranks must ask together.
std::optional<Hdf5Target> hdf5_object_named(const std::string& name);

// Judges by the start of a file.
bool has_hdf5_signature(std::string_view start);

}  // namespace foxgrid::detail
