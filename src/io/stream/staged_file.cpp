#include "io/stream/staged_file.hpp"

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <cstring>
#include <random>

#include "io/stream/file_lock.hpp"
#include "io/stream/process_tag.hpp"

namespace foxgrid::detail {

namespace fs = std::filesystem;

namespace {

// The owner's process tag and a random number go between them.
constexpr std::string_view staged_prefix = ".foxgrid-";
constexpr std::string_view staged_suffix = ".tmp";

// A target that may not exist. On NFS only an open() makes sure that its version is the latest.
class OpenedTarget {
 public:
  OpenedTarget(const fs::path& path, const std::string& name)
      : descriptor_(open(path.c_str(), O_RDONLY | O_CLOEXEC)) {
    if (descriptor_ < 0 && errno != ENOENT) throw write_failure(name);
  }
  OpenedTarget(const OpenedTarget&) = delete;
  OpenedTarget& operator=(const OpenedTarget&) = delete;
  ~OpenedTarget() {
    if (descriptor_ >= 0) close(descriptor_);
  }

  [[nodiscard]] int descriptor() const { return descriptor_; }

  [[nodiscard]] std::array<std::int64_t, 4> version() const {
    struct stat status {};
    if (fstat(descriptor_, &status) != 0) return {};
    return {static_cast<std::int64_t>(status.st_ino), status.st_size, status.st_mtim.tv_sec,
            status.st_mtim.tv_nsec};
  }

 private:
  int descriptor_;
};

// Returns the number of bytes, or -1 with the cause in errno.
std::int64_t copy_content(int from, int to) {
  std::vector<char> piece(std::size_t{4} << 20);
  for (std::int64_t done = 0;;) {
    const ssize_t got = pread(from, piece.data(), piece.size(), done);
    if (got == 0) return done;
    const ssize_t put = got < 0 ? got : pwrite(to, piece.data(), got, done);
    if (put < 0 && errno != EINTR) return -1;
    if (put > 0) done += put;
  }
}

}  // namespace

fs::path follow_links(fs::path path) {
  std::error_code error;
  for (int depth = 0; depth < 40 && fs::is_symlink(path, error); ++depth) {
    path = path.parent_path() / fs::read_symlink(path, error);
  }
  return path;
}

Failure write_failure(const std::string& name) {
  return machine_failure("cannot write {}: {}", name, std::strerror(errno));
}

std::string part_file_of(const std::string& target) {
  return follow_links(target).string() + ".part";
}

void remove_abandoned_files_beside(const std::string& target) {
  // Whether a job on another host is alive cannot be told, but none rests for so long.
  constexpr std::chrono::days longest_rest{7};
  std::error_code error;
  fs::directory_iterator entry(fs::absolute(follow_links(target), error).parent_path(), error);
  for (; !error && entry != fs::directory_iterator(); entry.increment(error)) {
    const std::string name = entry->path().filename();
    if (!name.starts_with(staged_prefix) || !name.ends_with(staged_suffix)) continue;
    std::error_code ignored;
    const fs::file_time_type written = entry->last_write_time(ignored);
    const bool is_old = !ignored && fs::file_time_type::clock::now() - written > longest_rest;
    const Liveness owner = liveness_of(std::string_view(name).substr(staged_prefix.size()));
    if (owner == Liveness::gone || (owner == Liveness::unknown && is_old)) {
      unlink(entry->path().c_str());
    }
  }
}

StagedFile::StagedFile(const std::string& target, Staging staging)
    : name_(target), target_(follow_links(target)) {
  struct stat old {};
  const bool exists = stat(target.c_str(), &old) == 0;
  if (!exists && errno != ENOENT) throw write_failure(name_);
  if (exists && !S_ISREG(old.st_mode)) {
    throw machine_failure("cannot write {}: it is {}", name_,
                          S_ISDIR(old.st_mode) ? "a directory" : "not a regular file");
  }
  if (exists && access(target.c_str(), W_OK) != 0) throw write_failure(name_);

  if (staging == Staging::one_name) {
    path_ = part_file_of(target);
    unlink(path_.c_str());
  } else {
    path_ = target_.parent_path() / fmt::format("{}{}-{:08x}{}", staged_prefix, own_process_tag(),
                                                std::random_device()(), staged_suffix);
  }
  unfinished_.emplace(path_);
  descriptor_ = open(path_.c_str(), O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
  if (descriptor_ < 0) throw write_failure(name_);
  if (exists) fchmod(descriptor_, old.st_mode);
}

StagedFile::~StagedFile() {
  close(descriptor_);
  if (!path_.empty()) unlink(path_.c_str());
}

bool StagedFile::copy_target() {
  const OpenedTarget target(target_, name_);
  copied_ = target.version();
  if (target.descriptor() < 0) return false;
  const std::int64_t bytes = copy_content(target.descriptor(), descriptor_);
  if (bytes < 0) throw write_failure(name_);
  return bytes > 0;
}

void StagedFile::discard_copy() {
  copied_.reset();
  if (ftruncate(descriptor_, 0) != 0) throw write_failure(name_);
}

void StagedFile::reserve(std::int64_t size) {
  rlimit limit{};
  if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && static_cast<rlim_t>(size) > limit.rlim_cur) {
    errno = EFBIG;
    throw write_failure(name_);
  }
  // Not every file system can promise space, and that is no reason to refuse.
  if (fallocate(descriptor_, FALLOC_FL_KEEP_SIZE, 0, size) != 0 &&
      (errno == ENOSPC || errno == EDQUOT || errno == EFBIG)) {
    throw write_failure(name_);
  }
}

void StagedFile::resize(std::int64_t size) {
  reserve(size);
  // This also gives back what was reserved beyond the size.
  if (ftruncate(descriptor_, size) != 0) throw write_failure(name_);
}

void StagedFile::hand_over() {
  flush();
  posix_fadvise(descriptor_, 0, 0, POSIX_FADV_DONTNEED);
}

void StagedFile::commit() {
  flush();
  if (additions_.empty()) return rename_to(target_);
  try {
    commit_additions();
  } catch (const std::exception& error) {
    fs::path kept = target_;
    kept.replace_extension(
        fmt::format("kept-{:08x}{}", std::random_device()(), target_.extension().string()));
    rename_to(kept);
    throw machine_failure("cannot add to {}: {}; the result is kept in {}", name_, error.what(),
                          kept.string());
  }
}

// The lock covers only this last step, so a job never waits for another's computation.
void StagedFile::commit_additions() {
  constexpr std::chrono::minutes patience{10};
  std::optional<FileLock> lock;
  try {
    lock.emplace(name_, patience);
  } catch (const LockIsBusy& busy) {
    throw machine_failure("other jobs have kept it locked for {} minutes, the last of them {}",
                          patience.count(), busy.what());
  }
  std::optional<StagedFile> merged;
  if (!target_is_as_copied()) {
    merged.emplace(name_).copy_target();
    for (const Addition& addition : additions_) addition(path_, *merged);
    merged->flush();
  }
  StagedFile& latest = merged ? *merged : *this;
  if (!lock->is_held() || !latest.target_is_as_copied()) {
    throw machine_failure("another program is changing it");
  }
  latest.rename_to(target_);
}

bool StagedFile::target_is_as_copied() const {
  return copied_ == OpenedTarget(target_, name_).version();
}

void StagedFile::flush() const {
  if (fsync(descriptor_) != 0) throw write_failure(name_);
}

void StagedFile::rename_to(const fs::path& path) {
  if (rename(path_.c_str(), path.c_str()) != 0) throw write_failure(name_);
  path_.clear();
  unfinished_.reset();
}

}  // namespace foxgrid::detail
