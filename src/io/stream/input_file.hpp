// A file that has been opened and looked at, on its way to the reader of its format.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "io/stream/text_stream.hpp"
#include "io/stream/unfinished_file.hpp"
#include "mpi/communicator.hpp"

namespace foxgrid::detail {

struct InputName {
  std::string path;
  std::string object;  // empty for the whole file
};

// For one rank. A name that is no file may be FILE:object, or what hypre calls its parts.
InputName split_input_name(const std::string& name);

struct InputFile {
  std::string name;    // for messages; the path too, where stream->plain_size() has a value
  std::string object;  // what follows the colon in FILE.h5:/path
  // On rank 0 only: the content from its start, whether plain, gzipped, piped or in an archive.
  std::unique_ptr<TextStream> stream;
};

// An input's content as a regular file. What is not one already is copied to TMPDIR on rank 0, in
// bounded pieces, and the copy is removed with this object.
class SeekableFile {
 public:
  // Collective. Nothing may have been taken from the stream.
  SeekableFile(const Communicator& comm, InputFile file);
  SeekableFile(const SeekableFile&) = delete;
  SeekableFile& operator=(const SeekableFile&) = delete;
  ~SeekableFile();

  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] const std::string& path() const { return path_; }
  [[nodiscard]] std::int64_t size() const { return size_; }
  // Whether all ranks can open the path. If not, only rank 0 may.
  [[nodiscard]] bool is_shared() const { return is_shared_; }

 private:
  void copy(TextStream& stream);

  std::string name_;
  std::string path_;
  std::int64_t size_ = 0;
  bool is_shared_ = false;
  bool owns_copy_ = false;
  std::optional<UnfinishedFile> unfinished_;
};

}  // namespace foxgrid::detail
