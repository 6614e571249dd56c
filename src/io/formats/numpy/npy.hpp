#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <vector>

#include "io/arrays/array_source.hpp"
#include "io/matrices/stored_matrix.hpp"

namespace foxgrid::detail {

struct NpyHeader {
  std::string descr;     // the dtype, such as "<f8"; empty for records
  std::string code;      // the same without its byte order
  bool swapped = false;  // the byte order is not this machine's
  bool fortran_order = false;
  std::vector<std::int64_t> dimensions;
  std::int64_t bytes = 0;  // before the first item
};

// next(count) takes so many bytes of the file, or what is left. `name` is for messages.
NpyHeader read_npy_header(const std::function<std::string(std::int64_t)>& next,
                          const std::string& name);
// Throws unless the items are integers or reals.
ItemType npy_item_type(const NpyHeader& header, const std::string& name);
// Throws unless `bytes`, which follow the header, are exactly the items.
void check_npy_length(ArrayShape shape, std::int64_t bytes, const std::string& name);

// Of the items that lie at these bytes of a file. `label` is what messages call one of them.
StoredMatrix npy_matrix(const std::string& name, const std::string& label, const NpyHeader& header,
                        std::shared_ptr<const RangeFile> file, Range items_at);

void swap_byte_order(ItemType type, std::span<std::byte> items);

}  // namespace foxgrid::detail
