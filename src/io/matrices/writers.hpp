// Matrices to files. Text has the fewest digits that read back exactly, and the bytes of a file do
// not depend on the ranks.
#pragma once

#include <cstdint>

#include "io/matrices/layouts.hpp"
#include "io/stream/target.hpp"

namespace foxgrid::detail {

// Collective. A .npz gets it as CSR. Only HDF5 stores the attributes.
template <class T>
void write_dense(Runtime& runtime, GridView<const T> matrix, const Target& target,
                 const Attributes& attributes, std::int64_t window = default_window);

// Collective. Matrix Market needs COO, PETSc needs CSR, and HDF5 and .npz take either.
void write_sparse(const Communicator& comm, const SparseRows& matrix, const Target& target,
                  const Attributes& attributes, std::int64_t window = default_window);

}  // namespace foxgrid::detail
