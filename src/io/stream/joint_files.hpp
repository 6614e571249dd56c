// Files that the ranks write together. They take their names on commit, and not before.
#pragma once

#include <bit>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "io/stream/byte_stream.hpp"
#include "io/stream/text_sink.hpp"
#include "kernels/primitives/builtins.hpp"
#include "mpi/agreement.hpp"

namespace foxgrid::detail {

// Rank 0's staged file, as all ranks know it. Whichever of them a signal reaches first removes the
// file, since a launcher may then kill the others without warning.
class StagedPath {
 public:
  // Collective. `path` is rank 0's, and may be empty.
  StagedPath(const Communicator& comm, const std::string& path);

  // Absolute, since the ranks may run in different folders.
  [[nodiscard]] const std::string& get() const { return path_; }

 private:
  std::string path_;
  UnfinishedFile unfinished_;
};

// A staged file that all ranks will write into. All is collective.
//
// An NFS client knows a file's size and content only from its cache. So the file gets its final
// size and reaches the server before another rank opens it, and is never resized afterwards.
class JointStaging {
 public:
  JointStaging(const Communicator& comm, const std::string& target,
               Staging staging = Staging::unique_name);

  // Runs `work` on rank 0. It must leave the file at its final size, unless there is one rank.
  void lay_out(const std::function<void(StagedFile&)>& work);
  // Not collective. For after the layout.
  [[nodiscard]] RangeFile::Writable writable() const;
  // For when all ranks have closed the file.
  void commit();

 private:
  std::string create(Staging staging);

  const Communicator& comm_;
  bool spans_nodes_;  // the ranks of one node share a cache, and need no care
  std::string target_;
  std::optional<StagedFile> staged_;  // on rank 0
  StagedPath path_;
};

// Every rank makes text, and rank 0 alone writes it. All is collective.
class JointText {
 public:
  // `header` is rank 0's.
  JointText(const Communicator& comm, const std::string& path, std::string_view header);

  // The ranks' texts, in their order.
  void append(std::string text);
  // Ends the text, so that a commit has only the renaming left.
  void finish();
  void commit();

 private:
  const Communicator& comm_;
  std::optional<TextSink> sink_;  // on rank 0
  std::optional<StagedPath> path_;
};

// Every rank writes its own bytes, at offsets.
class JointFile {
 public:
  // Collective. `bytes` is the size of the whole file. Rank 0 writes its header.
  JointFile(const Communicator& comm, const std::string& path, std::string_view header,
            std::int64_t bytes);
  // Collective. Rank 0 lays the file out first, at its final size.
  JointFile(const Communicator& comm, const std::string& path,
            const std::function<void(StagedFile&)>& prepare,
            Staging staging = Staging::unique_name);

  void write(std::string_view bytes, std::int64_t offset) const;
  // Collective.
  void commit();

 private:
  const Communicator& comm_;
  JointStaging staging_;
  std::optional<RangeFile> file_;
};

// How a file stores a number: as i32, i64, f32 or f64.
struct Encoding {
  ItemType type = ItemType::f64;
  std::endian order = std::endian::native;

  [[nodiscard]] std::int64_t bytes() const { return bytes_of(type); }
  // The numbers must fit.
  [[nodiscard]] std::string operator()(std::span<const std::int64_t> numbers) const;
  [[nodiscard]] std::string operator()(std::span<const double> numbers) const;
};

// The CRC-32 of what `crc` covers, and then these bytes. That of nothing is 0.
std::uint32_t crc_after(std::uint32_t crc, std::string_view bytes);

// i32 if that holds the number.
ItemType index_type_for(std::int64_t largest);

}  // namespace foxgrid::detail
