#pragma once

#include <memory>

#include "mpi/communicator.hpp"
#include "mpi/transport.hpp"

namespace foxgrid::detail {

// All ranks as a P x Q grid, numbered along the rows: rank = p * Q + q.
class ProcessGrid {
 public:
  // Collective. `rows` must divide the number of ranks.
  ProcessGrid(const Communicator& world, Network& network, int rows);

  [[nodiscard]] int rows() const { return column_comm_.size(); }
  [[nodiscard]] int cols() const { return row_comm_.size(); }
  [[nodiscard]] int row() const { return column_comm_.rank(); }
  [[nodiscard]] int col() const { return row_comm_.rank(); }
  // The process row below this one, in a circle.
  [[nodiscard]] int down() const { return (row() + 1) % rows(); }

  // Among the ranks of this process row, numbered by q.
  [[nodiscard]] Transport& along_row() const { return *along_row_; }
  // Among the ranks of this process column, numbered by p.
  [[nodiscard]] Transport& along_column() const { return *along_column_; }

 private:
  Communicator row_comm_;
  Communicator column_comm_;
  std::unique_ptr<Transport> along_row_;
  std::unique_ptr<Transport> along_column_;
};

}  // namespace foxgrid::detail
