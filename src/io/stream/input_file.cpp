#include "io/stream/input_file.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <cstdlib>
#include <filesystem>

#include "io/stream/staged_file.hpp"
#include "mpi/agreement.hpp"

namespace foxgrid::detail {

InputName split_input_name(const std::string& name) {
  std::error_code error;
  if (name == "-" || std::filesystem::exists(name, error)) return {name, ""};
  for (auto colon = name.find(':'); colon != std::string::npos; colon = name.find(':', colon + 1)) {
    const std::string path = name.substr(0, colon);
    if (std::filesystem::is_regular_file(path, error)) return {path, name.substr(colon + 1)};
  }
  if (std::filesystem::is_regular_file(name + ".00000", error)) return {name + ".00000", ""};
  return {name, ""};
}

SeekableFile::SeekableFile(const Communicator& comm, InputFile file)
    : name_(file.name), path_(file.name) {
  agree(comm, [&] {
    if (comm.rank() != 0) return;
    size_ = file.stream->plain_size().value_or(-1);
    if (size_ < 0) copy(*file.stream);
  });
  comm.broadcast(path_, 0);
  comm.broadcast(size_, 0);
  is_shared_ = !comm.any(RangeFile(path_).size() != size_);
}

SeekableFile::~SeekableFile() {
  if (owns_copy_) unlink(path_.c_str());
}

void SeekableFile::copy(TextStream& stream) {
  const std::string folder = temporary_folder();
  const std::string name = fmt::format("a temporary file in {} (TMPDIR)", folder);
  path_ = folder + "/foxgrid-XXXXXX";
  const int descriptor = mkostemp(path_.data(), O_CLOEXEC);
  if (descriptor < 0) throw write_failure(name);
  unfinished_.emplace(path_);
  close(descriptor);
  try {
    const RangeFile to(RangeFile::Writable{path_, name});
    size_ = 0;
    for (std::string piece; !(piece = stream.bytes(1 << 20)).empty(); size_ += std::ssize(piece)) {
      to.write(std::as_bytes(std::span(piece)), size_);
    }
  } catch (...) {
    unlink(path_.c_str());
    throw;
  }
  owns_copy_ = true;
}

}  // namespace foxgrid::detail
