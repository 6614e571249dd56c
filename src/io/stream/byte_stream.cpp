#include "io/stream/byte_stream.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <cstring>

#include "io/stream/staged_file.hpp"
#include "kernels/base/failure.hpp"

namespace foxgrid::detail {
namespace {

std::optional<std::int64_t> regular_size(int descriptor) {
  struct stat status {};
  if (fstat(descriptor, &status) != 0 || !S_ISREG(status.st_mode)) return std::nullopt;
  return status.st_size;
}

// Empty for bytes that are in none of these forms.
std::string_view compressor_of(std::string_view start) {
  // A bzip2 stream goes on with the mark of a block, or with that of its end.
  if (start.starts_with("BZh") && (start.ends_with("1AY&") || start.ends_with("\x17rE8")))
    return "bzip2";
  if (start.starts_with("\3757zXZ")) return "xz";
  // pzstd starts with a frame that is to be skipped.
  return start.starts_with("(\xb5/\xfd") || start.starts_with("P*M\x18") ? "zstd" : "";
}

}  // namespace

std::string display_name(const std::string& path) { return path == "-" ? "standard input" : path; }

std::string temporary_folder() {
  const char* chosen = std::getenv("TMPDIR");
  return chosen != nullptr && *chosen != '\0' ? chosen : "/tmp";
}

ByteStream ByteStream::open(const std::string& path) {
  constexpr std::int64_t mark_bytes = 8;
  ByteStream file(path);
  std::string start;
  file.read(start, mark_bytes);
  file.ahead_ = start;
  const std::string_view compressor = compressor_of(start);
  if (compressor.empty()) return file;
  return decompressed(std::move(file), display_name(path), compressor);
}

ByteStream::ByteStream(const std::string& path) : name_(display_name(path)) {
  const int descriptor =
      path == "-" ? dup(STDIN_FILENO) : ::open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (descriptor < 0) throw bad_input("cannot open {}: {}", name_, std::strerror(errno));
  if (path != "-") file_size_ = regular_size(descriptor);
  file_.reset(gzdopen(descriptor, "rb"));
  if (!file_) {
    close(descriptor);
    throw std::bad_alloc();
  }
  gzbuffer(file_.get(), 1U << 17U);
}

std::int64_t ByteStream::read(std::string& to, std::int64_t count) {
  if (!ahead_.empty()) {
    const std::int64_t taken = std::min(count, std::ssize(ahead_));
    to.append(ahead_, 0, taken);
    ahead_.erase(0, taken);
    return taken + (taken < count ? read(to, count - taken) : 0);
  }
  const std::size_t before = to.size();
  to.resize(before + count);
  if (supply_) {
    to.resize(before + supply_(std::span(to).subspan(before)));
    return static_cast<std::int64_t>(to.size() - before);
  }
  const int got = gzread(file_.get(), to.data() + before, static_cast<unsigned>(count));
  const int cause = errno;
  int code = Z_OK;
  gzerror(file_.get(), &code);
  if (code == Z_ERRNO) throw bad_input("cannot read {}: {}", name_, std::strerror(cause));
  if (code == Z_BUF_ERROR) throw bad_input("{}: the gzip stream ends early; copy it again", name_);
  if (code != Z_OK) throw bad_input("{}: the gzip stream is damaged; copy it again", name_);
  to.resize(before + got);
  return got;
}

std::optional<std::int64_t> ByteStream::plain_size() const {
  return file_size_ && gzdirect(file_.get()) != 0 ? file_size_ : std::nullopt;
}

std::optional<std::int64_t> ByteStream::most_bytes() const {
  constexpr std::int64_t best_deflate_ratio = 1032;
  if (!file_size_ || plain_size()) return file_size_;
  return *file_size_ * best_deflate_ratio;
}

RangeFile::RangeFile(const std::string& path)
    : name_(path), descriptor_(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK)) {}

RangeFile::RangeFile(Temporary) {
  const std::string folder = temporary_folder();
  name_ = fmt::format("a temporary file in {} (TMPDIR)", folder);
  std::string path = folder + "/foxgrid-XXXXXX";
  descriptor_ = mkostemp(path.data(), O_CLOEXEC);
  if (descriptor_ < 0) throw write_failure(name_);
  unlink(path.c_str());
}

RangeFile::RangeFile(const Writable& file)
    : name_(file.name),
      descriptor_(open(file.path.c_str(), O_WRONLY | O_CLOEXEC | (file.is_shared ? O_DSYNC : 0))) {
  if (descriptor_ >= 0) return;
  if (errno != ENOENT) throw write_failure(name_);
  throw machine_failure("cannot write {}: its folder is not on a file system that all ranks share",
                        name_);
}

RangeFile::~RangeFile() {
  if (descriptor_ >= 0) close(descriptor_);
}

std::optional<std::int64_t> RangeFile::size() const { return regular_size(descriptor_); }

void RangeFile::read(std::string& to, std::int64_t offset, std::int64_t count) const {
  to.resize(to.size() + count);
  read(std::as_writable_bytes(std::span(to).last(count)), offset);
}

void RangeFile::read(std::span<std::byte> to, std::int64_t offset) const {
  while (!to.empty()) {
    const ssize_t got = pread(descriptor_, to.data(), to.size(), offset);
    if (got < 0 && errno == EINTR) continue;
    if (got < 0) throw bad_input("cannot read {}: {}", name_, std::strerror(errno));
    if (got == 0) throw bad_input("{} became shorter while it was being read", name_);
    offset += got;
    to = to.subspan(got);
  }
}

void RangeFile::write(std::span<const std::byte> bytes, std::int64_t offset) const {
  while (!bytes.empty()) {
    const ssize_t put = pwrite(descriptor_, bytes.data(), bytes.size(), offset);
    if (put < 0 && errno == EINTR) continue;
    if (put < 0) throw write_failure(name_);
    offset += put;
    bytes = bytes.subspan(put);
  }
}

void RangeFile::flush() const {
  if (fsync(descriptor_) != 0) throw write_failure(name_);
}

}  // namespace foxgrid::detail
