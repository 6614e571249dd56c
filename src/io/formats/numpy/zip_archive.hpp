#pragma once

#include <archive.h>

#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "io/stream/binary_file.hpp"

namespace foxgrid::detail {

// One rank's way through the members of a ZIP file.
class ZipArchive {
 public:
  explicit ZipArchive(const BinaryFile& file);

  // Moves to the next member, and returns its name. Empty after the last.
  std::optional<std::string> next();
  // Where the member's bytes lie in the file, unless it is compressed.
  [[nodiscard]] std::optional<Range> stored_at() const { return stored_at_; }
  // So many of the member's bytes, or what is left.
  std::string read(std::int64_t count);

 private:
  [[noreturn]] void fail() const;

  const BinaryFile& file_;
  std::unique_ptr<archive, int (*)(archive*)> archive_{archive_read_new(), archive_read_free};
  std::optional<Range> stored_at_;
};

}  // namespace foxgrid::detail
