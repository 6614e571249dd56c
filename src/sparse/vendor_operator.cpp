#include "sparse/vendor_operator.hpp"

#include <algorithm>

#include "kernels/dense/library_kernels.hpp"
#include "kernels/sparse/vendor_kernels.hpp"
#include "sparse/device_rows.hpp"

namespace foxgrid::detail {
namespace {

// The longest run of leaves that need no ghosts, as rows.
template <class T>
Range interior_rows(const RowMatrix<T>& a, Leaves leaves) {
  Range longest;
  std::int64_t first = 0;
  for (std::int64_t leaf = 0; leaf < leaves.count(); ++leaf) {
    const Range rows = overlap(leaves.rows(leaf), {0, a.local_rows()});
    if (a.needs_ghosts(rows)) first = rows.last;
    if (rows.last - first > longest.size()) longest = {first, rows.last};
  }
  return longest;
}

// Up to three blocks of rows. The interior one is multiplied while the ghosts are under way, and
// on one rank it is the only one. Their columns count from the start of x's margin.
template <class T>
class BlockedVendorOperator final : public VendorOperator<T> {
 public:
  BlockedVendorOperator(Runtime& runtime, const RowMatrix<T>& a, T factor)
      : halo_(runtime, a.partition, a.numbering) {
    const Leaves leaves = leaves_of(a.partition, runtime.comm().rank());
    const Margins margins = a.numbering.margins();
    columns_ = {-margins.before, leaves.padded_rows + margins.after};
    agree(runtime.comm(), [&] {
      const Range interior = interior_rows(a, leaves);
      interior_ = build(runtime, a, factor, interior);
      before_ = build(runtime, a, factor, {0, interior.first});
      after_ = build(runtime, a, factor, {interior.last, a.local_rows()});
    });
  }

  [[nodiscard]] std::int64_t bytes() const override {
    std::int64_t total = 0;
    for (const Block* block : {&before_, &interior_, &after_}) {
      if (block->matrix) total += block->matrix->bytes();
    }
    return total;
  }

  void reserve(std::int64_t columns) override { halo_.reserve(columns); }

  void apply(MatrixView<T> x, MatrixView<T> y, std::span<const std::int64_t> columns,
             Stream& on) override {
    const auto multiply = [&](const Block& block) {
      if (!block.matrix) return;
      for (const std::int64_t c : columns) {
        block.matrix->multiply(x.row_range(columns_.first, columns_.size()).column(c),
                               y.row_range(block.rows.first, block.rows.size()).column(c), on);
      }
    };
    halo_.start(x, on);
    multiply(interior_);
    halo_.finish(on);
    multiply(before_);
    multiply(after_);
  }

 private:
  struct Block {
    Range rows;
    std::unique_ptr<VendorMatrix<T>> matrix;  // null without rows
  };

  Block build(Runtime& runtime, const RowMatrix<T>& a, T factor, Range rows) const {
    Stream& on = runtime.compute();
    VendorKernels<T>& kernels = runtime.device().kernels<T>().library->vendor(on);
    if (rows.empty()) return {};
    const LocalRows<T> all{a.starts, a.columns, a.values};
    return {rows, kernels.build(uploaded_rows(runtime, all, rows, columns_, factor), on)};
  }

  Halo<T> halo_;
  Range columns_;
  Block before_;
  Block interior_;
  Block after_;
};

}  // namespace

template <class T>
std::unique_ptr<VendorOperator<T>> make_vendor_operator(Runtime& runtime, const RowMatrix<T>& a,
                                                        T factor) {
  return std::make_unique<BlockedVendorOperator<T>>(runtime, a, factor);
}

template std::unique_ptr<VendorOperator<float>> make_vendor_operator(Runtime&,
                                                                     const RowMatrix<float>&,
                                                                     float);
template std::unique_ptr<VendorOperator<double>> make_vendor_operator(Runtime&,
                                                                      const RowMatrix<double>&,
                                                                      double);

}  // namespace foxgrid::detail
