// A halo of values on the host, for set-up code.
#pragma once

#include <vector>

#include "kernels/base/large_lists.hpp"
#include "mpi/halo.hpp"

namespace foxgrid::detail {

// `width` values for each own item and each ghost of a numbering, by local number.
template <class V>
class WithGhosts {
 public:
  WithGhosts() = default;
  WithGhosts(const LocalNumbering& numbering, const V& value, std::int64_t width = 1)
      : before_(numbering.margins().before), width_(width) {
    resize_large(values_, (before_ + numbering.padded_size() + numbering.margins().after) * width,
                 value);
  }

  V& operator[](std::int64_t local) { return values_[(before_ + local) * width_]; }
  const V& operator[](std::int64_t local) const { return values_[(before_ + local) * width_]; }

  // With the padding between them.
  std::span<V> all() { return values_; }

  // Collective. Gives each ghost its owner's values.
  void fill(const Communicator& comm, const HaloPlan& plan) {
    std::vector<V> packed(plan.send_rows.size() * width_);
    for (std::int64_t k = 0; k < width_; ++k) {
      for (std::int64_t i = 0; i < std::ssize(plan.send_rows); ++i)
        packed[i * width_ + k] = (&(*this)[plan.send_rows[i]])[k];
    }
    std::vector<Outgoing> sends;
    std::vector<Incoming> receives;
    for (const Parcel& to : plan.to_send) {
      sends.push_back({to.rank, std::as_bytes(std::span(packed).subspan(
                                    to.items.first * width_, to.items.size() * width_))});
    }
    for (const Parcel& from : plan.to_receive) {
      receives.push_back({from.rank, std::as_writable_bytes(std::span(
                                         &(*this)[from.items.first], from.items.size() * width_))});
    }
    comm.exchange(sends, receives);
  }

 private:
  std::int64_t before_ = 0;
  std::int64_t width_ = 1;
  std::vector<V> values_;
};

// Collective. A hash of each own item's and each ghost's global number.
inline WithGhosts<std::uint64_t> hashed_numbers(const Communicator& comm,
                                                const LocalNumbering& numbering, std::int32_t own) {
  WithGhosts<std::uint64_t> keys;
  agree(comm, [&] { keys = {numbering, 0}; });
  for (std::int32_t item = 0; item < own; ++item) keys[item] = scramble(numbering.global(item));
  for (std::int64_t g = 0; g < std::ssize(numbering.ghosts()); ++g)
    keys[numbering.ghost_at(g)] = scramble(numbering.ghosts()[g]);
  return keys;
}

}  // namespace foxgrid::detail
