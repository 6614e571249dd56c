#include "foxgrid/job_files.hpp"

#include "api/session.hpp"
#include "io/checkpoint_file.hpp"
#include "io/file_conflicts.hpp"
#include "io/unfinished_file.hpp"

namespace foxgrid {

using namespace detail;

void check_files(const Context& context, const std::vector<FileUse>& files) {
  const Session& session = *Access::session(context);
  session.guard([&] {
    agree(session.comm(), [&] {
      if (session.comm().rank() != 0) return;
      refuse_conflicts(files);
      for (const FileUse& file : files) {
        if (file.kind == FileUse::Kind::checkpoint) check_checkpoint_path(file.name);
      }
    });
  });
}

void remove_unfinished_files() noexcept { UnfinishedFile::remove_all(); }

}  // namespace foxgrid
