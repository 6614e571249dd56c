// The file of a checkpoint, as docs/checkpoints.md lays it out.
#pragma once

#include <memory>
#include <string>

#include "io/stream/file_lock.hpp"
#include "mpi/agreement.hpp"
#include "setup/checkpoint_store.hpp"

namespace foxgrid::detail {

// For one rank. Keeps other jobs from the checkpoint. Throws if one is using it, or if it could not
// be written.
std::shared_ptr<const FileLock> lock_checkpoint(const std::string& path);

class CheckpointFile final : public CheckpointStore {
 public:
  // Collective. Rank 0 takes the lock, unless it is given one.
  CheckpointFile(const Communicator& comm, std::string path, std::shared_ptr<const FileLock> lock);

  void write(const CheckpointHeader& header, const CheckpointVectors& vectors) override;
  std::optional<CheckpointHeader> read_header() override;
  void read_vectors(const CheckpointVectors& vectors) override;

 private:
  void require_lock() const;

  const Communicator& comm_;
  std::string path_;
  std::shared_ptr<const FileLock> lock_;  // on rank 0
  // Of the header that was read.
  std::int64_t header_bytes_ = 0;
  std::uint64_t vectors_sum_ = 0;
};

}  // namespace foxgrid::detail
