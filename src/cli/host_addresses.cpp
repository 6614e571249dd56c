#include "cli/host_addresses.hpp"

#include <ifaddrs.h>
#include <net/if.h>
#include <netinet/in.h>

#include <algorithm>
#include <fstream>
#include <sstream>
#include <string>

namespace foxgrid::cli {
namespace {

// Empty if there is none. The kernel lists the preferred route first.
std::string interface_of_default_route() {
  std::ifstream routes("/proc/net/route");
  for (std::string line; std::getline(routes, line);) {
    std::string name;
    std::string destination;
    std::istringstream(line) >> name >> destination;
    if (destination == "00000000") return name;
  }
  return {};
}

IpAddress ip_address_in(const sockaddr* address) {
  return reinterpret_cast<const sockaddr_in*>(address)->sin_addr.s_addr;
}

}  // namespace

HostAddresses own_host_addresses() {
  HostAddresses host;
  int length = 0;
  MPI_Get_processor_name(host.name.data(), &length);

  ifaddrs* list = nullptr;
  if (getifaddrs(&list) != 0) return host;
  const std::string default_interface = interface_of_default_route();
  std::size_t count = 0;
  for (const ifaddrs* entry = list; entry != nullptr; entry = entry->ifa_next) {
    const bool is_ipv4 = entry->ifa_addr != nullptr && entry->ifa_addr->sa_family == AF_INET;
    const bool is_live = (entry->ifa_flags & (IFF_RUNNING | IFF_LOOPBACK)) == IFF_RUNNING;
    if (!is_ipv4 || !is_live || count == host.interfaces.size()) continue;
    host.interfaces[count++] = {ip_address_in(entry->ifa_addr), ip_address_in(entry->ifa_netmask),
                                entry->ifa_name == default_interface};
  }
  freeifaddrs(list);
  return host;
}

std::vector<IpAddress> addresses_to_reach(const HostAddresses& peer, const HostAddresses& own) {
  if (peer == own) return {htonl(INADDR_LOOPBACK)};
  std::vector<IpAddress> on_shared_subnets;
  std::vector<IpAddress> routed;
  for (const HostAddresses::Interface& theirs : peer.interfaces) {
    const auto is_same = [&](const auto& ours) { return ours.address == theirs.address; };
    const auto is_neighbour = [&](const auto& ours) {
      return ours.address != 0 && ((ours.address ^ theirs.address) & ours.subnet_mask) == 0;
    };
    if (theirs.address == 0 || std::ranges::any_of(own.interfaces, is_same)) continue;
    if (std::ranges::any_of(own.interfaces, is_neighbour)) {
      on_shared_subnets.push_back(theirs.address);
    }
    if (theirs.has_default_route) routed.push_back(theirs.address);
  }
  return on_shared_subnets.empty() ? routed : on_shared_subnets;
}

}  // namespace foxgrid::cli
