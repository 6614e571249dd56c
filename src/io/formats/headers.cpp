#include "io/formats/headers.hpp"

#include <algorithm>

#include "io/arrays/item_types.hpp"

namespace foxgrid::detail {
namespace {

PetscHeader petsc_header(const std::vector<std::int64_t>& words) {
  const Encoding integers{index_type_for(*std::max_element(words.begin(), words.end())),
                          std::endian::big};
  return {integers, integers(words)};
}

}  // namespace

std::string numpy_descr(ItemType type) {
  constexpr char order = std::endian::native == std::endian::little ? '<' : '>';
  return fmt::format("{}{}{}", bytes_of(type) == 1 ? '|' : order, name_of(type)[0], bytes_of(type));
}

std::string numpy_header(std::string_view descr, const std::vector<std::int64_t>& dimensions) {
  constexpr char dict_bytes = 118;  // which aligns the items to 128
  std::string shape;
  for (const std::int64_t size : dimensions) shape += fmt::format("{},", size);
  const std::string dict =
      fmt::format("{{'descr': '{}', 'fortran_order': False, 'shape': ({}), }}", descr, shape);
  return std::string("\x93NUMPY") + std::string{1, 0, dict_bytes, 0} +
         fmt::format("{:<{}}\n", dict, dict_bytes - 1);
}

PetscHeader PetscHeader::of_vector(std::int64_t length) {
  constexpr std::int64_t class_id = 1211214;
  return petsc_header({class_id, length});
}

PetscHeader PetscHeader::of_matrix(std::int64_t rows, std::int64_t cols, std::int64_t entries) {
  constexpr std::int64_t class_id = 1211216;
  return petsc_header({class_id, rows, cols, entries});
}

std::string market_array_header(std::string_view field, std::int64_t rows, std::int64_t cols) {
  return fmt::format("%%MatrixMarket matrix array {} general\n{} {}\n", field, rows, cols);
}

}  // namespace foxgrid::detail
