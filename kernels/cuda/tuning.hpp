// The choices in the solvers' kernels that only a timing can settle. None changes a result's bits.
// jobs/bench/bench_tuning.cpp times the alternatives.
#pragma once

#include "kernels/device.hpp"

namespace foxgrid::detail::cuda {

struct Tuning {
  int multiprocessors = 0;
  // A resident grid has this many times the blocks that fit on the GPU at once.
  int waves = 1;
  // Whether a symmetric matrix reads its lower triangle from its upper one.
  bool mirrors = true;
  // Entries. From this length a whole block loads the rows of a slice, if the matrix is small.
  int long_row = 64;
};

// A change holds for the matrices that are built, and the kernels that are queued, after it.
Tuning& tuning(Device& device);
// Of the stream's device.
const Tuning& tuning(Stream& on);

}  // namespace foxgrid::detail::cuda
