#pragma once

#include <array>
#include <cstdint>
#include <string>

#include "dense/grid_matrix.hpp"
#include "foxgrid/output.hpp"
#include "io/formats/hdf5/hdf5_names.hpp"
#include "io/stream/staged_file.hpp"
#include "kernels/primitives/builtins.hpp"

namespace foxgrid::detail {

// Raise it when a stored file changes, and keep a sample of each version in tests/data.
inline constexpr std::int64_t format_version = 1;

// Adds a contiguous dataset to the staged file, complete but for its values, and returns the
// offset in the file at which they belong.
std::int64_t lay_out_hdf5(StagedFile& staged, const Hdf5Target& target, ItemType type,
                          std::int64_t rows, std::int64_t cols, const Attributes& attributes);

struct Hdf5Sparse {
  struct List {
    std::string name;
    ItemType type = ItemType::f64;
    std::int64_t count = 0;
  };

  std::string encoding;  // such as csr_matrix
  std::array<std::int64_t, 2> shape;
  std::array<List, 3> lists;
};

// The same for a group, with an offset for each list.
std::array<std::int64_t, 3> lay_out_hdf5(StagedFile& staged, const Hdf5Target& target,
                                         const Hdf5Sparse& matrix, const Attributes& attributes);

// Throws unless the file is new, or is one that the dataset can be added to.
void check_hdf5_target(const Hdf5Target& target);

// Collective. A row-major dataset. Each rank writes its own block, in bands of rows that hold
// about `band` values.
template <class T>
void write_hdf5(Runtime& runtime, GridView<const T> matrix, const Hdf5Target& target,
                const Attributes& attributes, std::int64_t band = std::int64_t{1} << 21);

}  // namespace foxgrid::detail
