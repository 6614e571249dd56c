#pragma once

namespace foxgrid::detail {

// The number of threads that the program has left OpenBLAS with, or 0 for any other BLAS.
int blas_threads();

}  // namespace foxgrid::detail
