#include "io/stream/file_lock.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <condition_variable>
#include <mutex>
#include <random>

#include "io/stream/process_tag.hpp"
#include "io/stream/staged_file.hpp"

namespace foxgrid::detail {
namespace {

constexpr std::chrono::seconds heartbeat_interval{1};
// After so long without a heartbeat, a holder on another host counts as dead.
constexpr std::chrono::seconds longest_silence{15};
// By which a file server's clock may be behind this host's.
constexpr std::chrono::minutes largest_clock_skew{5};

struct LockState {
  std::string signature;  // empty if it cannot be read
  std::chrono::nanoseconds touched{};

  bool operator==(const LockState&) const = default;
};

// Empty if there is no lock. On NFS only an open() makes sure that the time stamp is fresh.
std::optional<LockState> look_at_lock(const std::filesystem::path& path) {
  const int descriptor = open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  std::string text(512, '\0');
  text.resize(std::max<ssize_t>(0, read(descriptor, text.data(), text.size())));
  struct stat status {};
  const bool exists = fstat(descriptor, &status) == 0 || lstat(path.c_str(), &status) == 0;
  if (descriptor >= 0) close(descriptor);
  if (!exists) return std::nullopt;
  return LockState{text, std::chrono::seconds(status.st_mtim.tv_sec) +
                             std::chrono::nanoseconds(status.st_mtim.tv_nsec)};
}

// `watched` is how long this job has seen the lock unchanged.
bool is_abandoned(const LockState& lock, std::chrono::nanoseconds watched) {
  const Liveness holder = liveness_of(lock.signature);
  if (holder != Liveness::unknown) return holder == Liveness::gone;
  const std::chrono::nanoseconds age =
      std::chrono::system_clock::now().time_since_epoch() - lock.touched;
  return watched > longest_silence || age > longest_silence + largest_clock_skew;
}

// The second line of a signature is for people.
std::string holder_of(const std::optional<LockState>& lock) {
  const std::string text = lock ? lock->signature.substr(lock->signature.find('\n') + 1) : "";
  return text.empty() ? "an unknown process" : text.substr(0, text.find('\n'));
}

void beat_until_stopped(const std::stop_token& stop, int descriptor) {
  std::mutex mutex;
  std::unique_lock guard(mutex);
  std::condition_variable_any alarm;
  while (!alarm.wait_for(guard, stop, heartbeat_interval, [&] { return stop.stop_requested(); })) {
    futimens(descriptor, nullptr);
  }
}

}  // namespace

FileLock::FileLock(const std::string& file, std::chrono::seconds patience)
    : name_(file),
      path_(follow_links(file)),
      signature_(fmt::format("{} {:08x}\nprocess {} on {}\n", own_process_tag(),
                             std::random_device()(), getpid(), host_name())) {
  constexpr std::size_t longest_name = 200;
  path_.replace_filename(
      fmt::format(".foxgrid-{}.lock", path_.filename().string().substr(0, longest_name)));
  try {
    acquire(patience);
    heartbeat_ = std::jthread(beat_until_stopped, descriptor_);
  } catch (...) {
    release();
    throw;
  }
}

FileLock::~FileLock() {
  heartbeat_ = {};
  release();
}

bool FileLock::is_held() const {
  const std::optional<LockState> lock = look_at_lock(path_);
  return lock && lock->signature == signature_;
}

void FileLock::acquire(std::chrono::seconds patience) {
  using Clock = std::chrono::steady_clock;
  constexpr std::chrono::milliseconds longest_pause{250};
  const Clock::time_point deadline = Clock::now() + patience;
  std::optional<LockState> seen;
  Clock::time_point seen_since = Clock::now();
  bool has_changed = false;
  for (std::chrono::milliseconds pause{2}; !create(); pause = std::min(2 * pause, longest_pause)) {
    const std::optional<LockState> lock = look_at_lock(path_);
    const Clock::time_point now = Clock::now();
    if (lock != seen) {
      has_changed = has_changed || seen.has_value();
      seen = lock;
      seen_since = now;
    }
    // The second look keeps this from removing a lock that another job has just made.
    if (lock && is_abandoned(*lock, now - seen_since) && look_at_lock(path_) == lock) {
      if (unlink(path_.c_str()) != 0 && errno != ENOENT) throw write_failure(path_);
      continue;
    }
    const bool is_alive =
        has_changed || (lock && liveness_of(lock->signature) == Liveness::running);
    if (now > deadline + (is_alive ? std::chrono::seconds(0) : 2 * longest_silence)) {
      throw LockIsBusy(holder_of(lock));
    }
    std::this_thread::sleep_for(pause);
  }
}

bool FileLock::create() {
  descriptor_ = open(path_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0644);
  if (descriptor_ < 0 && errno == EEXIST) return false;
  if (descriptor_ < 0) throw write_failure(name_);
  unfinished_.emplace(path_);
  fchmod(descriptor_, 0644);  // other users' jobs read it, whatever the umask
  if (write(descriptor_, signature_.data(), signature_.size()) != std::ssize(signature_) ||
      fdatasync(descriptor_) != 0) {
    const int cause = errno;
    unlink(path_.c_str());
    errno = cause;
    throw write_failure(name_);
  }
  return true;
}

void FileLock::release() {
  if (descriptor_ < 0) return;
  // NFS keeps a file that is removed while open, under another name.
  close(descriptor_);
  const bool is_own = is_held();
  unfinished_.reset();
  if (is_own) unlink(path_.c_str());
}

}  // namespace foxgrid::detail
