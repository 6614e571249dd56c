// Converting and describing the matrix in a file. It may have any shape.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "foxgrid/io.hpp"
#include "foxgrid/output.hpp"
#include "foxgrid/solver.hpp"

namespace foxgrid {

// `automatic` is dense or sparse as the input is, if the output's format allows.
enum class Storage { automatic, dense, coo, csr };

struct ConvertResult {
  // Where a format has only the other of COO and CSR, it gets that.
  Storage storage = Storage::dense;
  std::int64_t entries = 0;  // that were written, zeros included
  Cost read = {};
};

// Collective. Reads the input, and writes it in double precision. HDF5 calls it "A", unless the
// output's name had a path, and stores rank 0's attributes.
FOXGRID_EXPORT ConvertResult convert(Input& input, Output& output,
                                     Storage storage = Storage::automatic,
                                     const Attributes& attributes = {});

// But for the cost, it is the same on all ranks and on any number of them. Stored zeros count only
// towards blocks and memory.
struct MatrixInfo {
  std::int64_t nonzeros = 0;
  double frobenius_norm = 0;
  std::int64_t shortest_row = 0;  // in nonzeros
  std::int64_t longest_row = 0;
  std::int64_t lower_bandwidth = 0;  // how far from the diagonal the nonzeros reach
  std::int64_t upper_bandwidth = 0;
  std::string sketch;  // the pattern of nonzeros, as lines of ASCII
  Cost read = {};

  // The rest is for a square matrix.
  bool symmetric = false;  // to rounding, as a Solver judges it
  bool exactly_symmetric = false;
  double smallest_diagonal = 0;
  double largest_diagonal = 0;
  std::int64_t zero_diagonal_rows = 0;
  std::int64_t negative_diagonal_rows = 0;
  // Rows whose diagonal is at least, and more than, the sum of the other magnitudes.
  std::int64_t dominant_rows = 0;
  std::int64_t strictly_dominant_rows = 0;
  // Some A(i,j)^2 exceeds A(i,i) A(j,j), so a symmetric matrix is not positive definite.
  bool has_negative_minor = false;
  int block_size = 1;  // the unknowns of a node, as a Solver finds them from the pattern
  // An estimate of what all ranks together need to read it and run CG in double precision.
  double solve_bytes = 0;
  // Of the factor that Method::direct makes of a sparse matrix. It is estimated past 100,000 nodes,
  // and not known for the largest matrices.
  std::optional<std::int64_t> factor_nonzeros = {};
  bool factor_is_estimated = false;
  // What Method::automatic would start with and why, or else why it would refuse the matrix.
  std::optional<Method> method = {};
  std::string method_reason = {};
};

// Collective. Reads the input, which must be finite. `picture` must be for Output::Content::text,
// and gets the pattern as a PNG.
FOXGRID_EXPORT MatrixInfo inspect(Input& input, Output* picture = nullptr);

}  // namespace foxgrid
