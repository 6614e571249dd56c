// What the drop-in calls in the program's own ScaLAPACK, which installs no header.
#pragma once

#include <mpi.h>

// NOLINTBEGIN(readability-identifier-naming)
extern "C" {
void Cblacs_get(int context, int what, int* value);
void Cblacs_gridinfo(int context, int* rows, int* cols, int* row, int* col);
MPI_Comm Cblacs2sys_handle(int handle);
void PB_Cwarn(int context, int line, const char* routine, const char* format, ...);
void PB_Cabort(int context, const char* routine, int info);
}
// NOLINTEND(readability-identifier-naming)

namespace foxgrid::detail::pblas {

struct BlacsGrid {
  explicit BlacsGrid(int number) : context(number) {
    Cblacs_gridinfo(context, &rows, &cols, &row, &col);
  }

  [[nodiscard]] bool has_this_rank() const { return rows > 0; }
  [[nodiscard]] int rank() const { return row * cols + col; }
  // It belongs to the BLACS.
  [[nodiscard]] MPI_Comm communicator() const {
    constexpr int grids_own_handle = 10;
    int handle = 0;
    Cblacs_get(context, grids_own_handle, &handle);
    return Cblacs2sys_handle(handle);
  }

  int context;
  int rows = -1;
  int cols = -1;
  int row = -1;
  int col = -1;
};

}  // namespace foxgrid::detail::pblas
