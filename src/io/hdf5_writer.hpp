#pragma once

#include <cstdint>
#include <string>

#include "dense/grid_matrix.hpp"
#include "foxgrid/io.hpp"

namespace foxgrid::detail {

// Raise it when a stored file changes, and keep a sample of each version in tests/data.
inline constexpr std::int64_t format_version = 1;

struct Hdf5Target {
  std::string path;
  std::string dataset;
  bool keeps_other_objects = false;
  bool flattens_column = false;  // one column is stored with one dimension
};

// Throws unless the file is new, or is one that the dataset can be added to.
void check_hdf5_target(const Hdf5Target& target);

// Collective. A row-major dataset. Each rank writes its own block, in bands of
// rows that hold about `band` values.
template <class T>
void write_hdf5(Runtime& runtime, GridView<const T> matrix, const Hdf5Target& target,
                const Attributes& attributes, std::int64_t band = std::int64_t{1} << 21);

}  // namespace foxgrid::detail
