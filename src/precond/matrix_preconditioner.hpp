// Preconditioners that are made from a matrix, and what they are told of it.
#pragma once

#include <algorithm>
#include <cmath>
#include <memory>
#include <stdexcept>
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
  // `factor` times a dense matrix, all on rank 0.
  [[nodiscard]] virtual GridMatrix<T> on_root(T /*factor*/) const {
    throw std::logic_error("the matrix is not dense");
  }
};

using HostColumns = std::vector<std::vector<double>>;

// `factor` times a matrix. The lists are of this rank's rows. All of it is borrowed for one call.
template <class T>
struct ScaledMatrix {
  Runtime& of_runtime;
  const MatrixEntries<T>& entries;
  T factor;
  const std::shared_ptr<Operator<T>>& on_device;  // may be null for a factorization
  bool symmetric;                                 // to rounding
  bool exactly_symmetric;
  bool has_positive_diagonal;
  const std::vector<T>& inverse_diagonal;  // padded with zeros
  const std::vector<T>& largest_other;     // the largest magnitude beside the diagonal, unscaled
  const std::vector<T>& weights;           // padded; empty unless there are penalty rows
  int block;                               // the unknowns of a node
  const HostColumns& modes;                // empty for one constant for each unknown of a node

  [[nodiscard]] Runtime& runtime() const { return of_runtime; }
  [[nodiscard]] bool may_be_definite() const { return symmetric && has_positive_diagonal; }
  // Collective. Single precision halves a preconditioner's memory traffic, which a small matrix is
  // not bound by. It would see residuals of the size of the diagonal.
  [[nodiscard]] bool gains_from_float() const {
    constexpr std::int64_t least_rows = 20'000;
    const auto is_extreme = [](T d) {
      return d != 0 && (std::abs(d) < 0x1p-30 || std::abs(d) > 0x1p30);
    };
    return entries.rows().total() >= least_rows &&
           !runtime().comm().any(
               std::any_of(inverse_diagonal.begin(), inverse_diagonal.end(), is_extreme));
  }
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
  // False if the solver's operator may still have the old values during update().
  [[nodiscard]] virtual bool update_reads_operator() const { return !updates_in_place(); }

  // Fills in what the user is told of it.
  virtual void describe(SolverSetup& /*setup*/) const {}
  [[nodiscard]] virtual Breakdown breakdown() const { return {}; }
};

// One whose setup() makes another, which then does the work.
template <class T>
class DelegatingPreconditioner : public MatrixPreconditioner<T> {
 public:
  void reserve(std::int64_t columns) final { made_->reserve(columns); }
  void apply(MatrixView<const T> r, MatrixView<T> z, ActiveColumns active, Stream& on) final {
    made_->apply(r, z, active, on);
  }

 protected:
  void delegate_to(std::unique_ptr<Preconditioner<T>> made) { made_ = std::move(made); }

 private:
  std::unique_ptr<Preconditioner<T>> made_;
};

}  // namespace foxgrid::detail
