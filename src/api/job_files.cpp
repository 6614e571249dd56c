#include "foxgrid/job_files.hpp"

#include "api/session.hpp"
#include "io/formats/checkpoint/checkpoint_file.hpp"
#include "io/stream/file_conflicts.hpp"
#include "io/stream/unfinished_file.hpp"

namespace foxgrid {

using namespace detail;

void check_files(const Context& context, const std::vector<FileUse>& files) {
  Session& session = *Access::session(context);
  session.guard([&] {
    agree(session.comm(), [&] {
      if (session.comm().rank() != 0) return;
      refuse_conflicts(files);
      for (const FileUse& file : files) {
        if (file.kind != FileUse::Kind::checkpoint) continue;
        std::shared_ptr<const FileLock>& lock = session.checkpoint_lock(file.name);
        if (!lock) lock = lock_checkpoint(file.name);
      }
    });
  });
}

void remove_unfinished_files() noexcept { UnfinishedFile::remove_all(); }

}  // namespace foxgrid
