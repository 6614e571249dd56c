#pragma once

#include <array>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "io/stream/unfinished_file.hpp"
#include "kernels/base/failure.hpp"

namespace foxgrid::detail {

// With errno as the cause.
Failure write_failure(const std::string& name);

// Where a chain of symbolic links ends, even if nothing is there yet.
std::filesystem::path follow_links(std::filesystem::path path);

// With one name for all attempts, runs that are killed leave no more than one file behind. Only
// the holder of the target's FileLock may use that name.
enum class Staging { unique_name, one_name };

// FILE.part, for Staging::one_name.
std::string part_file_of(const std::string& target);

// Removes the staged files that killed jobs have left in a target's folder.
void remove_abandoned_files_beside(const std::string& target);

// A new file beside its target, which replaces the target on commit and is removed otherwise.
// One rank owns it.
class StagedFile {
 public:
  // Copies something that was added to the file at `from` into another file.
  using Addition = std::function<void(const std::string& from, StagedFile& to)>;

  // Throws if the target could not be replaced. A symbolic link is followed, not replaced.
  explicit StagedFile(const std::string& target, Staging staging = Staging::unique_name);
  StagedFile(const StagedFile&) = delete;
  StagedFile& operator=(const StagedFile&) = delete;
  ~StagedFile();

  [[nodiscard]] std::string path() const { return path_; }
  [[nodiscard]] int descriptor() const { return descriptor_; }

  // Starts from the target's content. Returns false if it has none.
  bool copy_target();
  // Makes the file empty again, and leaves the target's content for commit() to fetch.
  void discard_copy();
  // Says that this file adds to the target. If another job changes the target meanwhile, commit()
  // repeats the additions on that job's version. If it cannot, it keeps this file under another
  // name, and throws.
  void note_addition(Addition addition) { additions_.push_back(std::move(addition)); }

  // Fails now if there is no room for a file of this size, since a parallel write that fails on
  // some ranks only can leave the others waiting.
  void reserve(std::int64_t size);
  // Reserves and sets the size. Only before other ranks open the file.
  void resize(std::int64_t size);
  // Sends all that was written to the disk or the file server, and drops it from this node's cache,
  // where it would hide what other nodes write next.
  void hand_over();
  void commit();

 private:
  // Tells a file from those that replace it, and from itself after a change. Zeros for no file.
  using Version = std::array<std::int64_t, 4>;

  [[nodiscard]] bool target_is_as_copied() const;
  void flush() const;
  void commit_additions();
  void rename_to(const std::filesystem::path& path);

  std::string name_;
  std::filesystem::path target_;
  std::filesystem::path path_;
  std::optional<UnfinishedFile> unfinished_;
  int descriptor_ = -1;
  std::optional<Version> copied_;
  std::vector<Addition> additions_;
};

}  // namespace foxgrid::detail
