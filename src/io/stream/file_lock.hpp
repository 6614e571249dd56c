// One job's claim on a file, against other jobs on any host.
//
// The lock is a hidden file beside it, which only one process can create. flock() would not do:
// clusters mount file systems that refuse it, and others on which it holds only within a node.
//
// A holder that was killed leaves the lock behind. On its own machine that shows at once. Elsewhere
// it shows when the lock's time stamp stands still, as a thread of the holder renews it every
// second.
#pragma once

#include <chrono>
#include <filesystem>
#include <optional>
#include <string>
#include <thread>

#include "io/stream/unfinished_file.hpp"
#include "kernels/base/failure.hpp"

namespace foxgrid::detail {

// Its message names the holder.
class LockIsBusy : public Failure {
 public:
  explicit LockIsBusy(const std::string& holder) : Failure(Blame::machine, holder) {}
};

// One rank owns it.
class FileLock {
 public:
  // Waits so long for a holder that is alive, and then throws LockIsBusy. To learn whether one on
  // another host is alive can take 15 seconds more. The file need not exist.
  FileLock(const std::string& file, std::chrono::seconds patience);
  FileLock(const FileLock&) = delete;
  FileLock& operator=(const FileLock&) = delete;
  ~FileLock();

  // A job that was suspended looks dead from other hosts, and may have lost its lock.
  [[nodiscard]] bool is_held() const;

 private:
  void acquire(std::chrono::seconds patience);
  bool create();
  void release();

  std::string name_;  // of the file, for messages
  std::filesystem::path path_;
  std::string signature_;  // the lock's content
  int descriptor_ = -1;
  std::optional<UnfinishedFile> unfinished_;
  std::jthread heartbeat_;
};

}  // namespace foxgrid::detail
