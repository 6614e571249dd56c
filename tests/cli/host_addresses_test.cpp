// Heartbeats must go only to addresses that lead to the peer.
#include "cli/host_addresses.hpp"

#include <arpa/inet.h>
#include <gtest/gtest.h>

namespace foxgrid::cli {
namespace {

HostAddresses::Interface on_subnet(const char* address, bool has_default_route = false) {
  return {inet_addr(address), inet_addr("255.255.255.0"), has_default_route};
}

std::vector<IpAddress> only(const char* address) { return {inet_addr(address)}; }

const HostAddresses own_host{{'a'}, {on_subnet("10.0.1.1", true), on_subnet("172.17.0.1")}};

TEST(HostAddresses, OneHostUsesLoopback) {
  EXPECT_EQ(addresses_to_reach(own_host, own_host), only("127.0.0.1"));
}

TEST(HostAddresses, ASharedSubnetIsUsedButNotABridgeThatEachHostHas) {
  const HostAddresses peer{
      {'b'}, {on_subnet("192.0.2.7", true), on_subnet("172.17.0.1"), on_subnet("10.0.1.2")}};
  EXPECT_EQ(addresses_to_reach(peer, own_host), only("10.0.1.2"));
}

TEST(HostAddresses, AcrossARouterOnlyTheDefaultRoutesAddressIsUsed) {
  const HostAddresses peer{{'b'}, {on_subnet("192.168.122.1"), on_subnet("10.0.2.1", true)}};
  EXPECT_EQ(addresses_to_reach(peer, own_host), only("10.0.2.1"));
  EXPECT_TRUE(addresses_to_reach({{'b'}, {on_subnet("192.168.122.1")}}, own_host).empty());
}

}  // namespace
}  // namespace foxgrid::cli
