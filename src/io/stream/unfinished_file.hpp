#pragma once

#include <string>

namespace foxgrid::detail {

// While this lives, the path is among those that a process removes when it is ended. Destructors
// do not run then.
class UnfinishedFile {
 public:
  // An empty path stands for no file.
  explicit UnfinishedFile(const std::string& path);
  UnfinishedFile(const UnfinishedFile&) = delete;
  UnfinishedFile& operator=(const UnfinishedFile&) = delete;
  ~UnfinishedFile();

  // Safe in a signal handler.
  static void remove_all() noexcept;

 private:
  int slot_ = -1;
};

}  // namespace foxgrid::detail
