#include "io/formats/binary_readers.hpp"

#include "io/formats/hdf5/hdf5_names.hpp"
#include "io/formats/stored_readers.hpp"
#include "io/matrices/stored_source.hpp"

namespace foxgrid::detail {
namespace {

Contents read_matlab(BinaryFile& file) {
  bool is_hdf5 = false;
  file.on_readers([&] { is_hdf5 = has_hdf5_signature(file.bytes_at(0, 1024)); });
  return file.comm().any(is_hdf5) ? read_hdf5(file) : read_matlab_5(file);
}

Contents read_contents(std::string_view format, BinaryFile& file) {
  if (format == "hdf5") return read_hdf5(file);
  if (format == "mat") return read_matlab(file);
  if (format == "npz") return read_npz(file);
  if (!file.object().empty()) {
    throw refusal("{} has no named parts; leave out ':{}'", file.name(), file.object());
  }
  if (format == "npy") return read_npy(file);
  return format == "petsc" ? read_petsc(file) : read_harwell_boeing(file);
}

}  // namespace

bool is_matlab_5(std::string_view start) {
  if (start.size() < mat_header_bytes) return false;
  const std::string_view version_and_order = start.substr(mat_header_bytes - 4, 4);
  return version_and_order == std::string_view("\0\1IM", 4) ||
         version_and_order == std::string_view("\1\0MI", 4);
}

std::string_view binary_format_of(std::string_view start) {
  if (start.starts_with("\x93NUMPY")) return "npy";
  if (start.starts_with("PK\x03\x04")) return "npz";
  if (is_petsc(start)) return "petsc";
  if (is_matlab_5(start)) return "mat";
  if (has_hdf5_signature(start)) return start.starts_with("MATLAB") ? "mat" : "hdf5";
  return is_harwell_boeing(start) ? "hb" : "";
}

std::unique_ptr<Source> open_binary(Runtime& runtime, std::string_view format, InputFile file,
                                    const InputOptions& options) {
  const SizeLimit limit = SizeLimit::of(options);
  // A gzipped or piped file is about to be copied whole.
  agree(runtime.comm(), [&] {
    if (!file.stream || file.stream->plain_size()) return;
    if (format == "npy") check_npy_sides(file.stream->peek(), file.name, limit);
    if (format == "petsc") check_petsc_sides(file.stream->peek(), file.name, limit);
  });
  auto opened = std::make_shared<BinaryFile>(runtime.comm(), std::move(file), limit);
  Contents contents = read_contents(format, *opened);
  return open_stored(runtime, std::string(format), std::move(opened), std::move(contents), options);
}

}  // namespace foxgrid::detail
