// The formats that keep a matrix as arrays of numbers, which are read at offsets.
#pragma once

#include <memory>
#include <string_view>

#include "io/matrices/source.hpp"

namespace foxgrid::detail {

// "hb", "petsc", "npy", "npz", "hdf5" or "mat", from the start of a file. Empty for any other.
std::string_view binary_format_of(std::string_view start);

// Collective. `format` is one of those six, and the file need not have it.
std::unique_ptr<Source> open_binary(Runtime& runtime, std::string_view format, InputFile file,
                                    const InputOptions& options);

}  // namespace foxgrid::detail
