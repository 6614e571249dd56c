// Sends items to ranks that do not know what is coming. The cost grows with the number of
// partners, not with the number of ranks.
#pragma once

#include <cstdint>
#include <numeric>
#include <span>
#include <vector>

#include "kernels/base/large_lists.hpp"
#include "mpi/agreement.hpp"

namespace foxgrid::detail {

// The part of a list that goes to one rank, or came from one.
struct Parcel {
  int rank;
  Range items;
};

template <class T>
struct Mail {
  std::vector<T> items;
  std::vector<Parcel> parcels;  // by rising rank; none is empty

  // Ends the parcel of what was added since the last one.
  void close_parcel(int rank) {
    const std::int64_t first = parcels.empty() ? 0 : parcels.back().items.last;
    if (std::ssize(items) > first) parcels.push_back({rank, {first, std::ssize(items)}});
  }
  [[nodiscard]] std::span<const T> contents(const Parcel& parcel) const {
    return std::span(items).subspan(parcel.items.first, parcel.items.size());
  }
};

// Groups items by owner(item), keeping their order.
template <class T, class Owner>
Mail<T> address(std::span<const T> items, int ranks, const Owner& owner) {
  std::vector<std::int64_t> next(ranks + 1);
  for (const T& item : items) ++next[owner(item) + 1];
  std::partial_sum(next.begin(), next.end(), next.begin());
  Mail<T> mail{std::vector<T>(items.size()), {}};
  for (int rank = 0; rank < ranks; ++rank) {
    if (next[rank + 1] > next[rank]) mail.parcels.push_back({rank, {next[rank], next[rank + 1]}});
  }
  for (const T& item : items) mail.items[next[owner(item)]++] = item;
  return mail;
}

// Collective. The parcels that this rank will get. Another collective must come between two calls.
std::vector<Parcel> announce(const Communicator& comm, std::span<const Parcel> outgoing);

// Collective. Returns what this rank was sent, in the order of the senders.
template <class T>
Mail<T> deliver(const Communicator& comm, Mail<T> outgoing) {
  if (comm.size() == 1) return outgoing;
  Mail<T> incoming{{}, announce(comm, outgoing.parcels)};
  agree(comm, [&] {
    if (!incoming.parcels.empty()) resize_large(incoming.items, incoming.parcels.back().items.last);
  });
  std::vector<Outgoing> sends;
  std::vector<Incoming> receives;
  for (const Parcel& parcel : outgoing.parcels) {
    sends.push_back({parcel.rank, std::as_bytes(outgoing.contents(parcel))});
  }
  for (const Parcel& parcel : incoming.parcels) {
    const auto room = std::span(incoming.items).subspan(parcel.items.first, parcel.items.size());
    receives.push_back({parcel.rank, std::as_writable_bytes(room)});
  }
  comm.exchange(sends, receives);
  return incoming;
}

// Collective. Sends each item to rank owner(item).
template <class T, class Owner>
Mail<T> deliver(const Communicator& comm, const std::vector<T>& items, const Owner& owner) {
  Mail<T> outgoing;
  agree(comm, [&] { outgoing = address(std::span(items), comm.size(), owner); });
  return deliver(comm, std::move(outgoing));
}

}  // namespace foxgrid::detail
