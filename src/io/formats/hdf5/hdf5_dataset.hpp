// Reading HDF5. Each rank opens the file by itself, so nothing here is collective.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "io/formats/hdf5/hdf5.hpp"
#include "kernels/base/integers.hpp"

namespace foxgrid::detail::h5 {

// Runs `work`, and blames the file for whatever HDF5 cannot read.
void reading(const std::string& name, const std::function<void()>& work);

// The paths of all groups and datasets, each before its members.
std::vector<std::string> object_paths(hid_t file);

// H5I_BADID if there is no such object.
H5I_type_t kind_of(hid_t place, const std::string& path);

// A dataset of integers or reals.
class Dataset {
 public:
  // `name` is for messages.
  Dataset(hid_t place, const std::string& path, const std::string& name);

  [[nodiscard]] ItemType type() const { return type_; }
  [[nodiscard]] const std::vector<std::int64_t>& dimensions() const { return dimensions_; }
  [[nodiscard]] std::int64_t stored_bytes() const;
  // Items are counted in row-major order.
  void read(Range items, std::byte* to) const;

 private:
  Handle dataset_;
  ItemType type_;
  std::vector<std::int64_t> dimensions_;
};

}  // namespace foxgrid::detail::h5
