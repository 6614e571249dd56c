#include "cli/heartbeat_socket.hpp"

#include <netinet/in.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <cmath>
#include <utility>

namespace foxgrid::cli {
namespace {

struct Datagram {
  decltype(HeartbeatSocket::Endpoint::token) token;
  Heartbeat beat;
};

sockaddr_in socket_address(IpAddress address, std::uint16_t port) {
  sockaddr_in result{};
  result.sin_family = AF_INET;
  result.sin_port = port;
  result.sin_addr.s_addr = address;
  return result;
}

}  // namespace

HeartbeatSocket::HeartbeatSocket(bool loopback_only)
    : socket_(socket(AF_INET, SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0)) {
  sockaddr_in address = socket_address(htonl(loopback_only ? INADDR_LOOPBACK : INADDR_ANY), 0);
  auto* const generic = reinterpret_cast<sockaddr*>(&address);
  socklen_t bytes = sizeof address;
  if (getentropy(own_.token.data(), sizeof own_.token) == 0 && bind(socket_, generic, bytes) == 0 &&
      getsockname(socket_, generic, &bytes) == 0) {
    own_.port = address.sin_port;
  }
}

HeartbeatSocket::~HeartbeatSocket() {
  if (socket_ >= 0) close(socket_);
}

void HeartbeatSocket::set_peer(std::vector<IpAddress> addresses, const Endpoint& endpoint) {
  peer_addresses_ = std::move(addresses);
  peer_ = endpoint;
}

void HeartbeatSocket::send(Heartbeat beat) const {
  // UDP may lose a datagram, and only `alive` is sent again later.
  const int copies = beat == Heartbeat::alive ? 1 : 3;
  for (int copy = 0; copy < copies; ++copy) {
    for (const IpAddress address : peer_addresses_) send_to(address, peer_, beat);
  }
}

Heartbeat HeartbeatSocket::receive(double seconds) const {
  pollfd wanted{socket_, POLLIN, 0};
  poll(&wanted, 1, static_cast<int>(std::ceil(seconds * 1000)));
  Datagram datagram{};
  const bool is_whole = recv(socket_, &datagram, sizeof datagram, MSG_TRUNC) == sizeof datagram;
  return is_whole && datagram.token == own_.token ? datagram.beat : Heartbeat::none;
}

void HeartbeatSocket::wake() const { send_to(htonl(INADDR_LOOPBACK), own_, Heartbeat::none); }

void HeartbeatSocket::send_to(IpAddress address, const Endpoint& endpoint, Heartbeat beat) const {
  if (own_.port == 0 || endpoint.port == 0) return;
  const Datagram datagram{endpoint.token, beat};
  const sockaddr_in to = socket_address(address, endpoint.port);
  sendto(socket_, &datagram, sizeof datagram, 0, reinterpret_cast<const sockaddr*>(&to), sizeof to);
}

}  // namespace foxgrid::cli
