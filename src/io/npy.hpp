#pragma once

#include <cstdint>
#include <string>

#include "io/array_source.hpp"

namespace foxgrid::detail {

// What foxgrid writes before the items is this long, whatever their number.
inline constexpr std::int64_t npy_header_bytes = 128;

std::string npy_header(ArrayShape shape);

}  // namespace foxgrid::detail
