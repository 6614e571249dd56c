#pragma once

#include <archive.h>

#include <exception>
#include <memory>
#include <string>

#include "io/stream/byte_stream.hpp"

namespace foxgrid::detail {

// libarchive's way through bytes that can be read only once, on one rank.
class ArchiveReader {
 public:
  static constexpr std::int64_t piece_bytes = 1 << 18;

  // `subject` starts the messages, as "K.tar: the archive". `support` names the formats and
  // filters. `next_piece` returns nothing at the end.
  ArchiveReader(std::string subject, void (*support)(archive*),
                std::function<std::string()> next_piece);
  ArchiveReader(const ArchiveReader&) = delete;
  ArchiveReader& operator=(const ArchiveReader&) = delete;
  ~ArchiveReader() = default;

  // Moves to the next member. Null after the last.
  archive_entry* next();
  // Fills `to` from the member, or less of it at the member's end.
  std::int64_t read(std::span<char> to);

 private:
  static la_ssize_t supply(archive* reader, void* self, const void** data);
  void check(std::int64_t code) const;

  std::string subject_;
  std::function<std::string()> next_piece_;
  std::string piece_;
  std::exception_ptr error_;
  std::unique_ptr<archive, int (*)(archive*)> archive_{archive_read_new(), archive_read_free};
};

}  // namespace foxgrid::detail
