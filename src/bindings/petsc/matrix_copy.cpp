#include "bindings/petsc/matrix_copy.hpp"

#include <petsc/private/petscimpl.h>

#include <algorithm>
#include <bit>
#include <utility>
#include <vector>

#include "bindings/petsc/calls.hpp"

namespace foxgrid::petsc {
namespace {

// This rank's rows, as CSR with global columns.
using RowsUser = std::function<void(IndexSpan starts, IndexSpan columns, std::span<const double>)>;

bool has_operation(Mat matrix, MatOperation operation) {
  PetscBool has = PETSC_FALSE;
  check(MatHasOperation(matrix, operation, &has));
  return has == PETSC_TRUE;
}

// These have entries, but cannot give a whole row.
bool needs_conversion(Mat matrix) {
  PetscBool needs = PETSC_FALSE;
  check(PetscObjectTypeCompareAny(as_object(matrix), &needs, MATSEQSBAIJ, MATMPISBAIJ, MATMPISELL,
                                  MATNEST, MATIS, ""));
  return needs == PETSC_TRUE;
}

void lend_csr_arrays(Mat matrix, const RowsUser& use) {
  PetscInt rows = 0;
  const PetscInt* starts = nullptr;
  const PetscInt* columns = nullptr;
  const double* values = nullptr;
  PetscBool done = PETSC_FALSE;
  check(MatGetRowIJ(matrix, 0, PETSC_FALSE, PETSC_FALSE, &rows, &starts, &columns, &done));
  check(MatSeqAIJGetArrayRead(matrix, &values));
  const auto count = static_cast<std::size_t>(starts[rows]);
  use(std::span(starts, rows + 1), std::span(columns, count), {values, count});
  check(MatSeqAIJRestoreArrayRead(matrix, &values));
  check(MatRestoreRowIJ(matrix, 0, PETSC_FALSE, PETSC_FALSE, &rows, &starts, &columns, &done));
}

void collect_rows(Mat matrix, Change wanted, const RowsUser& use) {
  PetscInt first = 0;
  PetscInt last = 0;
  check(MatGetOwnershipRange(matrix, &first, &last));
  MatInfo info{};
  if (has_operation(matrix, MATOP_GETINFO)) check(MatGetInfo(matrix, MAT_LOCAL, &info));
  std::vector<std::int64_t> starts{0};
  std::vector<PetscInt> columns;
  std::vector<double> values;
  values.reserve(static_cast<std::size_t>(info.nz_used));
  if (wanted == Change::pattern) columns.reserve(values.capacity());
  for (PetscInt row = first; row < last; ++row) {
    PetscInt count = 0;
    const PetscInt* row_columns = nullptr;
    const double* row_values = nullptr;
    check(MatGetRow(matrix, row, &count, &row_columns, &row_values));
    values.insert(values.end(), row_values, row_values + count);
    if (wanted == Change::pattern) columns.insert(columns.end(), row_columns, row_columns + count);
    starts.push_back(std::ssize(values));
    check(MatRestoreRow(matrix, row, &count, &row_columns, &row_values));
  }
  use(starts, columns, values);
}

// Collective. If only the values are wanted, there may be no columns.
void with_rows(Mat matrix, Change wanted, const RowsUser& use) {
  Owned<Mat> converted;
  if (needs_conversion(matrix)) {
    Mat aij = nullptr;
    check(MatConvert(matrix, MATAIJ, MAT_INITIAL_MATRIX, &aij));
    converted.reset(aij);
    matrix = aij;
  }
  PetscBool is_csr = PETSC_FALSE;
  check(PetscObjectBaseTypeCompare(as_object(matrix), MATSEQAIJ, &is_csr));
  if (is_csr == PETSC_TRUE) return lend_csr_arrays(matrix, use);
  collect_rows(matrix, wanted, use);
}

std::uint64_t stirred(std::uint64_t bits) { return std::rotl(bits * 0x9e3779b97f4a7c15U, 31) + 1; }

// Collective. A hash of this rank's rows of a product with a fixed vector.
std::uint64_t fingerprint_of(Mat matrix) {
  if (!has_entries(matrix) || !has_operation(matrix, MATOP_MULT)) return 0;
  Vec right = nullptr;
  Vec left = nullptr;
  check(MatCreateVecs(matrix, &right, &left));
  const Owned<Vec> x(right);
  const Owned<Vec> y(left);
  PetscInt first = 0;
  check(VecGetOwnershipRange(right, &first, nullptr));
  auto bits = static_cast<std::uint64_t>(first);
  std::ranges::generate(Entries<double>(right).span(), [&] {
    bits = stirred(bits);
    return 1 + 0x1p-64 * static_cast<double>(bits);
  });
  check(MatMult(matrix, right, left));
  const Entries<const double> product(left);
  for (const double value : product.span())
    bits = stirred(bits ^ std::bit_cast<std::uint64_t>(value));
  return bits;
}

}  // namespace

bool has_entries(Mat matrix) {
  return has_operation(matrix, MATOP_GET_ROW) || needs_conversion(matrix);
}

MatrixCopy::Version::Version(Mat matrix) {
  check(PetscObjectGetId(as_object(matrix), &id));
  check(MatGetNonzeroState(matrix, &pattern));
  check(PetscObjectStateGet(as_object(matrix), &values));
}

Change MatrixCopy::follow(const Context& context, Mat matrix) {
  const Version now(matrix);
  const std::optional<Version> old = std::exchange(version_, std::nullopt);  // in case this fails
  int level = static_cast<int>(!old || old->id != now.id     ? Change::pattern
                               : !copy_                      ? Change::none
                               : old->pattern != now.pattern ? Change::pattern
                               : old->values != now.values   ? Change::values
                                                             : Change::none);
  // PETSc's states miss a change to a block of a nest, or to arrays that the program owns. Its own
  // methods still solve the new system then.
  const std::uint64_t fingerprint = fingerprint_of(matrix);
  if (std::exchange(fingerprint_, fingerprint) != fingerprint && level == 0)
    level = static_cast<int>(needs_conversion(matrix) ? Change::pattern : Change::values);
  // A program can change one rank's part without the others' knowing.
  MPI_Allreduce(MPI_IN_PLACE, &level, 1, MPI_INT, MPI_MAX, comm_of(matrix));
  const auto change = static_cast<Change>(level);

  if (change == Change::pattern) copy_.reset();
  if (change != Change::none && has_entries(matrix)) {
    with_rows(matrix, change, [&](IndexSpan starts, IndexSpan columns, auto values) {
      if (copy_) return copy_->set_values(values);
      copy_.emplace(context, starts, columns, values);
    });
  }
  version_.emplace(matrix);  // converting a SELL matrix changes its state
  return change;
}

Change MatrixCopy::forget() {
  copy_.reset();
  return std::exchange(version_, std::nullopt) ? Change::pattern : Change::none;
}

}  // namespace foxgrid::petsc
