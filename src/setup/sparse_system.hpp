#pragma once

#include "setup/system_matrix.hpp"
#include "sparse/given_matrix.hpp"
#include "sparse/mirror_pairs.hpp"

namespace foxgrid::detail {

// It borrows all that it is given.
template <class T>
class SparseSystem final : public SystemMatrix<T> {
 public:
  SparseSystem(Runtime& runtime, const RowMatrix<T>& a) : runtime_(runtime), a_(a) {}
  // A reordered one, whose pattern comes again. If it is symmetric only to rounding, it finds the
  // `pairs` of that pattern, which make later checks quick. The user's numbers of its rows give it
  // the checksum of the user's matrix.
  SparseSystem(Runtime& runtime, const RowMatrix<T>& a, std::optional<MirrorPairs>& pairs,
               std::span<const std::int64_t> user_rows)
      : runtime_(runtime), a_(a), pairs_(&pairs), user_rows_(user_rows) {}
  SparseSystem(Runtime& runtime, const GivenMatrix<T>& a)
      : runtime_(runtime), a_(a.rows()), given_(&a) {}

  [[nodiscard]] MatrixKind kind() const override { return MatrixKind::sparse; }
  [[nodiscard]] const RowPartition& rows() const override { return a_.partition; }
  [[nodiscard]] const RowMatrix<T>& sparse_rows() const override { return a_; }
  [[nodiscard]] std::optional<std::uint64_t> pattern_hash() const override {
    return given_ != nullptr ? std::optional(given_->pattern_hash()) : std::nullopt;
  }
  [[nodiscard]] std::shared_ptr<const OwnedRows> owned_rows() const override {
    return given_ != nullptr ? given_->owned_rows() : nullptr;
  }
  [[nodiscard]] RowStatistics<T> row_statistics() const override;
  [[nodiscard]] SymmetryCheck check_symmetry(const RowStatistics<T>& statistics,
                                             bool finds_first) const override;
  [[nodiscard]] std::unique_ptr<Operator<T>> make_operator(T factor, SparseLayoutOptions layout,
                                                           Kernel kernel) const override;
  [[nodiscard]] std::unique_ptr<VendorOperator<T>> make_vendor_operator(T factor) const override;

 private:
  [[nodiscard]] SymmetryCheck search_asymmetry(std::span<const T> diagonal) const;

  Runtime& runtime_;
  const RowMatrix<T>& a_;
  std::optional<MirrorPairs>* pairs_ = nullptr;
  std::span<const std::int64_t> user_rows_;
  const GivenMatrix<T>* given_ = nullptr;
};

}  // namespace foxgrid::detail
