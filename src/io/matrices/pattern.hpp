// Where a matrix's nonzeros lie, at the resolution of a picture.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "mpi/communicator.hpp"
#include "sparse/csr.hpp"

namespace foxgrid::detail {

// Calls body(column, value) along a local row.
template <class Body>
void for_each_nonzero(const Csr<double>& a, std::int64_t row, const Body& body) {
  for (std::int64_t e = a.starts[row]; e < a.starts[row + 1]; ++e) {
    if (a.values[e] != 0) body(a.columns[e], a.values[e]);
  }
}

// A grid of cells that count nonzeros. In both drawings a fuller cell is darker, and only one with
// no nonzero is blank.
class Pattern {
 public:
  // Collective. `own` starts at `first_row`.
  Pattern(const Communicator& comm, std::int64_t rows, std::int64_t cols, std::int64_t first_row,
          const Csr<double>& own);

  // Framed lines that fit a terminal.
  [[nodiscard]] std::string as_text() const;
  [[nodiscard]] std::string as_png() const;

 private:
  std::int64_t height_ = 0;
  std::int64_t width_ = 0;
  std::vector<std::int64_t> counts_;  // row after row
};

}  // namespace foxgrid::detail
