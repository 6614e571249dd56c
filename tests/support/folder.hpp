#pragma once

#include <unistd.h>

#include <filesystem>
#include <string>

#include "api/session.hpp"
#include "support/helpers.hpp"

namespace foxgrid::test {

// A context on all ranks, and an empty folder that they share.
class WithFolder : public testing::Test {
 protected:
  explicit WithFolder(const ContextOptions& options = {}) : context(MPI_COMM_WORLD, options) {}

  void SetUp() override {
    if (comm.rank() == 0) {
      folder = testing::TempDir() + "foxgrid-XXXXXX";
      ASSERT_NE(mkdtemp(folder.data()), nullptr);
    }
    comm.broadcast(folder, 0);
  }
  void TearDown() override {
    comm.barrier();
    if (comm.rank() == 0) std::filesystem::remove_all(folder);
  }

  Context context;
  detail::Runtime& runtime = *detail::Access::session(context);
  const detail::Communicator& comm = runtime.comm();
  std::string folder;
};

}  // namespace foxgrid::test
