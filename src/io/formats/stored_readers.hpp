// One reader for each format. All are collective, and return nothing on ranks that do not read.
#pragma once

#include <string_view>

#include "io/matrices/stored_matrix.hpp"
#include "io/stream/binary_file.hpp"

namespace foxgrid::detail {

Contents read_harwell_boeing(BinaryFile& file);
Contents read_petsc(BinaryFile& file);
Contents read_npy(BinaryFile& file);
Contents read_npz(BinaryFile& file);
Contents read_hdf5(BinaryFile& file);
Contents read_matlab_5(BinaryFile& file);

inline constexpr std::int64_t mat_header_bytes = 128;

// These are not collective, and judge by the start of a file.
bool is_harwell_boeing(std::string_view start);
bool is_petsc(std::string_view start);
bool is_matlab_5(std::string_view start);
void check_npy_sides(std::string_view start, const std::string& name, const SizeLimit& limit);
void check_petsc_sides(std::string_view start, const std::string& name, const SizeLimit& limit);

// Not collective. What read_hdf5() finds in the file at `path`, which messages call `name`.
Contents hdf5_contents(const std::string& name, const std::string& path, const std::string& object);

}  // namespace foxgrid::detail
