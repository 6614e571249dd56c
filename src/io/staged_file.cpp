#include "io/staged_file.hpp"

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>
#include <random>

namespace foxgrid::detail {

namespace fs = std::filesystem;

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

  std::random_device random;
  path_ = target_.parent_path() / fmt::format(".foxgrid-{:08x}{:08x}.tmp", random(), random());
  if (staging == Staging::one_name) {
    path_ = target_.string() + ".part";
    unlink(path_.c_str());
  }
  descriptor_ = open(path_.c_str(), O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
  if (descriptor_ < 0) throw write_failure(name_);
  if (exists) fchmod(descriptor_, old.st_mode);
}

StagedFile::~StagedFile() {
  close(descriptor_);
  if (!path_.empty()) unlink(path_.c_str());
}

bool StagedFile::copy_target() {
  std::error_code error;
  if (fs::file_size(target_, error) == 0 || error) return false;
  if (!fs::copy_file(target_, path_, fs::copy_options::overwrite_existing, error)) {
    throw machine_failure("cannot write {}: {}", name_, error.message());
  }
  return true;
}

void StagedFile::reserve(std::int64_t bytes) {
  const std::int64_t size = lseek(descriptor_, 0, SEEK_END) + bytes;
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

void StagedFile::commit() {
  // Cutting the file at its own end gives back what was reserved and not used.
  if (ftruncate(descriptor_, lseek(descriptor_, 0, SEEK_END)) != 0 || fsync(descriptor_) != 0 ||
      rename(path_.c_str(), target_.c_str()) != 0) {
    throw write_failure(name_);
  }
  path_.clear();
}

}  // namespace foxgrid::detail
