#pragma once

#include <zlib.h>

#include <cstdint>
#include <memory>
#include <optional>
#include <string>

namespace foxgrid::detail {

// What messages call a file, or "-".
std::string display_name(const std::string& path);

// The bytes of a file or of standard input ("-"), from the start, with any gzip undone.
class ByteStream {
 public:
  explicit ByteStream(const std::string& path);

  // Appends `count` bytes, or fewer at the end. Returns how many.
  std::int64_t read(std::string& to, std::int64_t count);
  // The file's size, if these are its own bytes and can also be read at any offset.
  [[nodiscard]] std::optional<std::int64_t> plain_size() const;

 private:
  std::string name_;
  std::optional<std::int64_t> file_size_;
  std::unique_ptr<gzFile_s, int (*)(gzFile)> file_{nullptr, gzclose};
};

// A regular file, read at offsets.
class RangeFile {
 public:
  explicit RangeFile(const std::string& path);
  RangeFile(const RangeFile&) = delete;
  RangeFile& operator=(const RangeFile&) = delete;
  ~RangeFile();

  // Empty if this rank could not open it.
  [[nodiscard]] std::optional<std::int64_t> size() const;
  // Appends exactly `count` bytes.
  void read(std::string& to, std::int64_t offset, std::int64_t count) const;

 private:
  std::string name_;
  int descriptor_;
};

}  // namespace foxgrid::detail
