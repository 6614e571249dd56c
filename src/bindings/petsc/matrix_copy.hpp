// foxgrid's copy of a Mat, which is renewed only as far as the Mat has changed.
#pragma once

#include <petscmat.h>

#include <optional>

#include "foxgrid/sparse_matrix.hpp"

namespace foxgrid::petsc {

enum class Change { none, values, pattern };

// Whether it is assembled, rather than known only by its product.
bool has_entries(Mat matrix);

class MatrixCopy {
 public:
  // Collective. A Mat without entries is not copied, so it changes only by being another Mat.
  Change follow(const Context& context, Mat matrix);
  Change forget();

  // Null without entries.
  [[nodiscard]] const SparseMatrix<double>* get() const { return copy_ ? &*copy_ : nullptr; }

 private:
  struct Version {
    explicit Version(Mat matrix);

    PetscObjectId id = 0;
    PetscObjectState pattern = 0;
    PetscObjectState values = 0;
  };

  std::optional<Version> version_;
  std::uint64_t fingerprint_ = 0;
  std::optional<SparseMatrix<double>> copy_;
};

}  // namespace foxgrid::petsc
