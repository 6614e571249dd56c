// The part of src/io/formats/hdf5/hdf5_dataset.hpp that the readers of other formats use.
#pragma once

#include <string_view>

namespace foxgrid::detail::h5 {

bool has_signature(std::string_view start);

}  // namespace foxgrid::detail::h5
