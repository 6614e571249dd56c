// What the formats put before their numbers.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "io/stream/joint_files.hpp"

namespace foxgrid::detail {

// NumPy's name of a type, in this machine's byte order.
std::string numpy_descr(ItemType type);
// Of a row-major array with up to two dimensions. Its length does not depend on them.
std::string numpy_header(std::string_view descr, const std::vector<std::int64_t>& dimensions);

// PETSc's integers all have one width, which the reader's build must share.
struct PetscHeader {
  static constexpr Encoding reals{ItemType::f64, std::endian::big};

  static PetscHeader of_vector(std::int64_t length);
  // Each row's length follows, then the entries' columns, then their values.
  static PetscHeader of_matrix(std::int64_t rows, std::int64_t cols, std::int64_t entries);

  Encoding integers;
  std::string bytes;
};

// `field` is real or integer.
std::string market_array_header(std::string_view field, std::int64_t rows, std::int64_t cols);

}  // namespace foxgrid::detail
