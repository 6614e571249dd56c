// For a build without libarchive.
#include "io/formats/stored_readers.hpp"
#include "io/formats/tar/tar_reader.hpp"
#include "io/stream/missing_library.hpp"

namespace foxgrid::detail {

ByteStream decompressed(ByteStream /*packed*/, const std::string& name,
                        std::string_view compressor) {
  throw missing_library("libarchive", name, fmt::format("compressed with {}", compressor));
}

std::unique_ptr<Source> open_archive(Runtime& /*runtime*/, InputFile file,
                                     const InputOptions& /*options*/) {
  throw AgreedFailure(missing_library("libarchive", file.name, "a tar archive"));
}

Contents read_npz(BinaryFile& file) {
  throw AgreedFailure(missing_library("libarchive", file.name(), "a .npz archive"));
}

}  // namespace foxgrid::detail
