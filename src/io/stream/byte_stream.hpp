#pragma once

#include <zlib.h>

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace foxgrid::detail {

// What messages call a file, or "-".
std::string display_name(const std::string& path);

// TMPDIR, or /tmp.
std::string temporary_folder();

// The bytes of a file or of standard input ("-"), from the start.
class ByteStream {
 public:
  // Fills its argument, or less of it at the end. Returns the number of bytes.
  using Supply = std::function<std::int64_t(std::span<char>)>;

  // With any gzip, bzip2, xz or zstd undone.
  static ByteStream open(const std::string& path);
  // Bytes from elsewhere, as they are.
  explicit ByteStream(Supply supply) : supply_(std::move(supply)) {}

  // Appends `count` bytes, or fewer at the end. Returns how many.
  std::int64_t read(std::string& to, std::int64_t count);
  // The file's size, if these are its own bytes and can also be read at any offset.
  [[nodiscard]] std::optional<std::int64_t> plain_size() const;
  // A bound on the number of bytes, unless they come from a pipe.
  [[nodiscard]] std::optional<std::int64_t> most_bytes() const;

 private:
  // With only gzip undone.
  explicit ByteStream(const std::string& path);

  std::string name_;
  std::string ahead_;  // read to find the compressor, and not yet handed out
  Supply supply_;
  std::optional<std::int64_t> file_size_;
  std::unique_ptr<gzFile_s, int (*)(gzFile)> file_{nullptr, gzclose};
};

// Through libarchive. `name` and `compressor` are for messages.
ByteStream decompressed(ByteStream packed, const std::string& name, std::string_view compressor);

// A regular file, read or written at offsets.
class RangeFile {
 public:
  struct Temporary {};
  struct Writable {
    std::string path;  // it must exist
    std::string name;  // for messages
    // Whether other ranks write it too. An NFS client may otherwise send whole pages, over the
    // bytes that another node has put into them; it sends a synchronous write as it is.
    bool is_shared = false;
  };

  explicit RangeFile(const std::string& path);
  // A new file in TMPDIR, which has no name and so cannot be left behind.
  explicit RangeFile(Temporary);
  explicit RangeFile(const Writable& file);
  RangeFile(const RangeFile&) = delete;
  RangeFile& operator=(const RangeFile&) = delete;
  ~RangeFile();

  // Empty if this rank could not open it.
  [[nodiscard]] std::optional<std::int64_t> size() const;
  // Appends exactly `count` bytes.
  void read(std::string& to, std::int64_t offset, std::int64_t count) const;
  void read(std::span<std::byte> to, std::int64_t offset) const;
  void write(std::span<const std::byte> bytes, std::int64_t offset) const;
  // Returns when what was written is on the disk.
  void flush() const;

 private:
  std::string name_;
  int descriptor_ = -1;
};

}  // namespace foxgrid::detail
