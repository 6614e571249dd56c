// How one rank's host can be reached from another's, without asking a name server.
#pragma once

#include <mpi.h>

#include <array>
#include <cstdint>
#include <vector>

namespace foxgrid::cli {

// IPv4, in network byte order.
using IpAddress = std::uint32_t;

// Ranks send each other this as plain bytes.
struct HostAddresses {
  struct Interface {
    IpAddress address = 0;  // 0 in an unused entry
    IpAddress subnet_mask = 0;
    bool has_default_route = false;

    bool operator==(const Interface&) const = default;
  };

  std::array<char, MPI_MAX_PROCESSOR_NAME> name{};
  std::array<Interface, 16> interfaces{};  // those with a live link, except loopback

  bool operator==(const HostAddresses&) const = default;
};

// MPI must be running.
HostAddresses own_host_addresses();

// The addresses that lead from `own` to `peer`: loopback on one host, or else the peer's on the
// subnets that the two share, or else that of its default route. Any other may be private to the
// peer, as a container bridge's is, and mean a different machine here.
std::vector<IpAddress> addresses_to_reach(const HostAddresses& peer, const HostAddresses& own);

}  // namespace foxgrid::cli
