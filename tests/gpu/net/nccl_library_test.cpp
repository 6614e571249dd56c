// The run-time loader, and the real NCCL as far as it goes without a GPU.
#include "mpi/nccl_library.hpp"

#include "support/helpers.hpp"

namespace foxgrid::detail {
namespace {

using test::HasSubstr;
using test::message_of;

TEST(SharedLibrary, NamesWhatIsMissing) {
  EXPECT_THAT(message_of<Failure>([] { SharedLibrary("Absent", "libabsent.so.1", "absent"); }),
              HasSubstr("Absent cannot be loaded (libabsent.so.1"));
  const SharedLibrary own("MPI", "libabsent.so.1", "MPI_Init");
  EXPECT_NE(own.address("MPI_Finalize"), nullptr);
  EXPECT_EQ(message_of<Failure>([&] { static_cast<void>(own.address("MPI_Absent")); }),
            "this MPI is too old: it has no MPI_Absent");
}

TEST(RealNccl, HasEveryCallThatIsLoaded) {
  try {
    const SharedLibrary real("NCCL", "libnccl.so.2", "ncclGetVersion");
  } catch (const Failure& failure) {
    GTEST_SKIP() << failure.what();
  }
  const NcclLibrary nccl;
  int version = 0;
  EXPECT_TRUE(nccl.is_complete(nccl.ncclGetVersion(&version)));
  EXPECT_EQ(version / 10000, NCCL_MAJOR);
  EXPECT_THAT(message_of<Failure>([&] { nccl.check(ncclInvalidUsage); }),
              HasSubstr("NCCL failed: invalid usage"));
}

}  // namespace
}  // namespace foxgrid::detail
