// Turns entries that arrive in any order, on any rank, into each rank's sorted rows.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "io/matrices/page_list.hpp"
#include "mpi/row_partition.hpp"
#include "sparse/csr.hpp"

namespace foxgrid::detail {

class RowCollector {
 public:
  static constexpr double bytes_per_entry = 24;  // at the peak

  RowCollector(const Communicator& comm, const RowPartition& rows, std::int64_t cols,
               const std::string& name);

  void add(std::int64_t row, std::int64_t col, double value) {
    // A search without branches, since the owners of a shuffled file cannot be predicted.
    std::size_t owner = 0;
    for (std::size_t left = boxes_.size(); left > 1; left -= left / 2) {
      owner += boxes_[owner + left / 2].first_row <= row ? left / 2 : 0;
    }
    Box& box = boxes_[owner];
    const auto local_row = static_cast<std::uint64_t>(row - box.first_row);
    Item& item = box.items.emplace_back();
    item.key = local_row << column_bits_ | static_cast<std::uint64_t>(col);
    item.value = value;
  }

  // Collective. Sends what was added to its owners.
  void deliver_round();

  // Repeats are summed by round and then by sender, or else by sender and then by round.
  Csr<double> finish(const HostLists& lists, bool by_sender);

 private:
  struct Item {
    std::uint64_t key;  // the owner's local row, above the column
    double value;
  };
  struct Box {
    std::int64_t first_row;
    std::vector<Item> items;
  };
  // What one rank sent in one round.
  struct Batch {
    int sender;
    std::span<const std::uint64_t> keys;
    std::span<const double> values;
  };

  void keep(int sender, std::span<const Item> items);

  const Communicator& comm_;
  std::int64_t own_rows_;
  unsigned column_bits_;
  std::vector<Box> boxes_;  // one for each rank
  std::vector<Batch> batches_;
  // Their memory, in blocks that never move.
  std::vector<PageList<std::uint64_t>> keys_;
  std::vector<PageList<double>> values_;
};

}  // namespace foxgrid::detail
