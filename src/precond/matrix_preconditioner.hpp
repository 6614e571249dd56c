// Preconditioners that are made from a matrix, and what they are told of it.
#pragma once

#include <memory>
#include <vector>

#include "dense/grid_matrix.hpp"
#include "linalg/operator.hpp"
#include "linalg/preconditioner.hpp"
#include "sparse/row_matrix.hpp"

namespace foxgrid::detail {

enum class MatrixKind { sparse, dense, matrix_free };

// A square matrix's entries, in the forms that set-up reads. The last two calls are collective.
template <class T>
class MatrixEntries {
 public:
  virtual ~MatrixEntries() = default;

  [[nodiscard]] virtual MatrixKind kind() const = 0;
  [[nodiscard]] bool is_sparse() const { return kind() == MatrixKind::sparse; }
  // How vectors are split. It cuts between leaves, unless there is no matrix.
  [[nodiscard]] virtual const RowPartition& rows() const = 0;
  // As sparse rows in that split, which live as long as this object.
  [[nodiscard]] virtual const RowMatrix<T>& sparse_rows() const = 0;
  // `factor` times the matrix, dense, and all on rank 0.
  [[nodiscard]] virtual GridMatrix<T> on_root(T factor) const = 0;
};

using HostColumns = std::vector<std::vector<double>>;

// `factor` times a matrix. The lists are of this rank's rows. All of it is borrowed for one call.
template <class T>
struct ScaledMatrix {
  const MatrixEntries<T>& entries;
  T factor;
  const std::shared_ptr<Operator<T>>& on_device;
  bool exactly_symmetric;
  const std::vector<T>& inverse_diagonal;  // padded with zeros
  const std::vector<T>& largest_other;     // the largest magnitude beside the diagonal, unscaled
  const std::vector<T>& weights;           // padded; empty unless there are penalty rows
  int block;                               // the unknowns of a node
  const HostColumns& modes;                // empty for one constant for each unknown of a node

  [[nodiscard]] Runtime& runtime() const { return on_device->runtime(); }
};

// If setup() or update() throws, the preconditioner is as it was.
template <class T>
class MatrixPreconditioner : public Preconditioner<T> {
 public:
  // Collective. Makes it from nothing.
  virtual void setup(const ScaledMatrix<T>& a) = 0;
  // Collective. For new values on the same pattern. It keeps what it can of the last set-up.
  virtual void update(const ScaledMatrix<T>& a) { setup(a); }
  // True if update() costs next to nothing and moves no memory, so that it need never be put off.
  [[nodiscard]] virtual bool updates_in_place() const { return false; }

  // Fills in what the user is told of it.
  virtual void describe(SolverSetup& /*setup*/) const {}
  // The order of a leading minor that is not positive. If there is one, apply() must not be called.
  [[nodiscard]] virtual std::optional<std::int64_t> failing_minor() const { return {}; }
};

}  // namespace foxgrid::detail
