// The UDP socket on which a rank sends heartbeats to one peer, and hears another's. It is apart
// from MPI, since a second thread in MPI needs MPI_THREAD_MULTIPLE, which can cost a site its
// InfiniBand.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "cli/host_addresses.hpp"

namespace foxgrid::cli {

enum class Heartbeat : std::uint32_t { none, alive, finished, job_failed };

// Nothing here reports an error: a socket that does not work is one that never hears anything.
class HeartbeatSocket {
 public:
  // What a sender must know. A datagram without the random token is ignored.
  struct Endpoint {
    std::array<std::uint32_t, 4> token{};
    std::uint16_t port = 0;  // in network byte order, and 0 if there is no socket
  };

  explicit HeartbeatSocket(bool loopback_only);
  HeartbeatSocket(const HeartbeatSocket&) = delete;
  HeartbeatSocket& operator=(const HeartbeatSocket&) = delete;
  ~HeartbeatSocket();

  [[nodiscard]] const Endpoint& endpoint() const { return own_; }
  void set_peer(std::vector<IpAddress> addresses, const Endpoint& endpoint);

  // Never waits.
  void send(Heartbeat beat) const;
  // Waits at most that long, and may give Heartbeat::none sooner.
  [[nodiscard]] Heartbeat receive(double seconds) const;
  // Ends another thread's wait in receive().
  void wake() const;

 private:
  void send_to(IpAddress address, const Endpoint& endpoint, Heartbeat beat) const;

  int socket_;
  Endpoint own_;
  Endpoint peer_;
  std::vector<IpAddress> peer_addresses_;
};

}  // namespace foxgrid::cli
