#pragma once

#include "kernels/setup/device_lists.hpp"
#include "mpi/runtime.hpp"

namespace foxgrid::detail {

// Where set-up's kernels run, and their lists lie. What a rank sends to others passes through the
// host, and is only as large as its boundary.
struct SetupSite : DeviceLists {
  static SetupSite on_device(const Runtime& of) {
    return {{of.device(), of.compute(), of.device_is_host()}, of, of.comm()};
  }
  // For the algorithms that run on the host beside any device.
  static SetupSite on_host(const Runtime& of) {
    return {{of.host_site().device, of.host_site().on, true}, of, of.comm()};
  }

  const Runtime& runtime;
  const Communicator& comm;
};

}  // namespace foxgrid::detail
