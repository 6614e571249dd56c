// The entries of x that a rank's rows need from other ranks: its ghosts.
//
// A vector keeps its ghosts in margins around its own rows, in global order, so that a row's
// local columns rise as its global ones do:
//
//   zeros | lower ghosts | zeros | own rows, padded | zeros | higher ghosts | zeros
#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "kernels/buffer.hpp"
#include "kernels/setup/block_rows.hpp"
#include "mpi/delivery.hpp"
#include "mpi/row_partition.hpp"
#include "mpi/runtime.hpp"

namespace foxgrid::detail {

class HostLists;

// Values that a vector needs before and after its padded rows.
struct Margins {
  std::int64_t before = 0;
  std::int64_t after = 0;
};

inline Margins wider(Margins a, Margins b) {
  return {std::max(a.before, b.before), std::max(a.after, b.after)};
}

// Maps global columns to local ones, which count from the rank's first row.
class LocalNumbering {
 public:
  LocalNumbering() = default;
  // From the global columns of all of the rank's entries.
  LocalNumbering(const HostLists& lists, Range own, const std::vector<std::int64_t>& columns);

  [[nodiscard]] std::int32_t local(std::int64_t column) const {
    return own_.contains(column) ? static_cast<std::int32_t>(column - own_.first) : ghost(column);
  }
  [[nodiscard]] std::int64_t global(std::int32_t column) const {
    return owns(column) ? own_.first + column : ghosts_[ghost_index(column)];
  }
  [[nodiscard]] bool owns(std::int32_t column) const { return column >= 0 && column < own_.size(); }
  [[nodiscard]] const std::vector<std::int64_t>& ghosts() const { return ghosts_; }
  // A ghost's place in ghosts().
  [[nodiscard]] std::int64_t ghost_index(std::int32_t column) const {
    return column - (column < 0 ? lower_shift_ : higher_shift_);
  }
  // And the other way.
  [[nodiscard]] std::int32_t ghost_at(std::int64_t index) const {
    return static_cast<std::int32_t>(index + (index < lower_ ? lower_shift_ : higher_shift_));
  }
  [[nodiscard]] std::int64_t padded_size() const { return round_up(own_.size(), leaf_unit); }
  [[nodiscard]] Margins margins() const;
  // As kernels see it.
  [[nodiscard]] LocalNumbers numbers() const;

 private:
  [[nodiscard]] std::int32_t ghost(std::int64_t column) const;

  Range own_;
  std::vector<std::int64_t> ghosts_;
  std::int64_t lower_ = 0;  // ghosts below the own rows
  // Ghost i has the local column i plus one of these.
  std::int64_t lower_shift_ = 0;
  std::int64_t higher_shift_ = 0;
};

// Who needs which of a rank's rows, and where its own ghosts come from.
struct HaloPlan {
  // Collective.
  HaloPlan(const Runtime& runtime, const RowPartition& rows, const LocalNumbering& numbering);

  std::vector<std::int32_t> send_rows;
  std::vector<Parcel> to_send;     // ranges of send_rows
  std::vector<Parcel> to_receive;  // ranges of local columns
};

// Planned once; then start, compute what needs no ghosts, and finish.
template <class T>
class Halo {
 public:
  // Collective.
  Halo(Runtime& runtime, const RowPartition& rows, const LocalNumbering& numbering);

  [[nodiscard]] std::span<const std::int32_t> sent_rows() const { return plan_.send_rows; }
  // Makes room for vectors with this many columns.
  void reserve(std::int64_t columns);
  // Collective. Starts to fill the margins of x, once the earlier work on `on` is done.
  void start(MatrixView<T> x, Stream& on);
  // Later work on `on` sees the ghosts.
  void finish(Stream& on) { on.wait(*arrived_); }

 private:
  Runtime& runtime_;
  HaloPlan plan_;
  Buffer<std::int32_t> send_rows_;
  Buffer<T> packed_;
  std::vector<Send> sends_;
  std::vector<Receive> receives_;
  std::unique_ptr<Event> packed_event_;
  std::unique_ptr<Event> arrived_;
};

}  // namespace foxgrid::detail
