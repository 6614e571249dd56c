#pragma once

#include <cstdint>
#include <filesystem>
#include <string>

#include "kernels/failure.hpp"

namespace foxgrid::detail {

// With errno as the cause.
Failure write_failure(const std::string& name);

// Where a chain of symbolic links ends, even if nothing is there yet.
std::filesystem::path follow_links(std::filesystem::path path);

// With one name for all attempts, runs that are killed leave no more than one file behind.
enum class Staging { unique_name, one_name };

// A new file beside its target, which replaces the target on commit and is removed otherwise.
// One rank owns it.
class StagedFile {
 public:
  // Throws if the target could not be replaced. A symbolic link is followed, not replaced.
  explicit StagedFile(const std::string& target, Staging staging = Staging::unique_name);
  StagedFile(const StagedFile&) = delete;
  StagedFile& operator=(const StagedFile&) = delete;
  ~StagedFile();

  [[nodiscard]] std::string path() const { return path_; }
  [[nodiscard]] int descriptor() const { return descriptor_; }

  // Starts from the target's content. Returns false if it has none.
  bool copy_target();
  // Fails now if there is no room to grow by this much, since a parallel write that fails on some
  // ranks only can leave the others waiting.
  void reserve(std::int64_t bytes);
  void commit();

 private:
  std::string name_;
  std::filesystem::path target_;
  std::filesystem::path path_;
  int descriptor_ = -1;
};

}  // namespace foxgrid::detail
