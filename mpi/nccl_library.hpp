#pragma once

#include <nccl.h>

#include "kernels/base/failure.hpp"
#include "kernels/cuda/shared_library.hpp"

namespace foxgrid::detail {

// The calls of NCCL that foxgrid makes.
struct NcclLibrary {
  SharedLibrary library{"NCCL", fmt::format("libnccl.so.{}", NCCL_MAJOR), "ncclGetVersion"};
  FOXGRID_LOADED(library, ncclGetVersion);
  FOXGRID_LOADED(library, ncclGetErrorString);
  FOXGRID_LOADED(library, ncclGetLastError);
  FOXGRID_LOADED(library, ncclGetUniqueId);
  FOXGRID_LOADED(library, ncclCommInitRankConfig);
  FOXGRID_LOADED(library, ncclCommGetAsyncError);
  FOXGRID_LOADED(library, ncclCommFinalize);
  FOXGRID_LOADED(library, ncclCommDestroy);
  FOXGRID_LOADED(library, ncclCommAbort);
  FOXGRID_LOADED(library, ncclGroupStart);
  FOXGRID_LOADED(library, ncclGroupEnd);
  FOXGRID_LOADED(library, ncclSend);
  FOXGRID_LOADED(library, ncclRecv);
  FOXGRID_LOADED(library, ncclBroadcast);
  FOXGRID_LOADED(library, ncclAllReduce);
  FOXGRID_LOADED(library, ncclAllGather);

  // Returns whether the call is complete. Throws a Failure if it has failed.
  [[nodiscard]] bool is_complete(ncclResult_t result) const {
    if (result == ncclSuccess || result == ncclInProgress) return result == ncclSuccess;
    const std::string detail = ncclGetLastError(nullptr);
    throw machine_failure("NCCL failed: {}{}{}", ncclGetErrorString(result),
                          detail.empty() ? "" : ": ", detail);
  }

  void check(ncclResult_t result) const { static_cast<void>(is_complete(result)); }

  // Whether the communicator can take a call. Throws a Failure if it has failed.
  bool is_ready(ncclComm_t link) const {
    ncclResult_t state = ncclSuccess;
    check(ncclCommGetAsyncError(link, &state));
    return is_complete(state);
  }
};

}  // namespace foxgrid::detail
