// Triangular solves on the device. The rows of one colour are independent, so a solve is a product
// for each colour.
#pragma once

#include <numeric>
#include <vector>

#include "linalg/operator.hpp"
#include "linalg/preconditioner.hpp"
#include "precond/coloured_triangles.hpp"

namespace foxgrid::detail {

// (I + U)^-1 (I + L)^-1 times a diagonal, in the precision U. Its vectors are split as the
// triangles' nodes are, and z may be r.
template <class T, class U>
class ColouredSolves final : public Preconditioner<T> {
  using Triangles = ColouredTriangles<U>;

 public:
  // Collective. `diagonal` is of this rank's rows, or is empty for the identity.
  ColouredSolves(Runtime& runtime, const Triangles& triangles, std::vector<T> diagonal,
                 bool has_upper)
      : runtime_(runtime),
        kernels_(*runtime.device().kernels<U>().sparse),
        leaves_{round_up(std::ssize(triangles.order) * triangles.block, leaf_unit), longest_leaf},
        length_(triangles.length),
        has_upper_(has_upper) {
    for (const auto& colour : triangles.colours)
      stages_.push_back({colour.first_place,
                         {colour.numbering.padded_size(), longest_leaf},
                         {runtime, colour.rows, colour.numbering}});
    agree(runtime.comm(), [&] {
      std::vector<std::int32_t> places(leaves_.padded_rows);
      for (std::int64_t row = 0; row < std::ssize(triangles.order) * triangles.block; ++row)
        places[row] = static_cast<std::int32_t>(triangles.places[row / triangles.block] +
                                                row % triangles.block);
      places_ = uploaded(runtime.device(), places, runtime.compute());
      if (!diagonal.empty()) diagonal.resize(leaves_.padded_rows);
      diagonal_ = uploaded(runtime.device(), diagonal, runtime.compute());
      for (std::size_t c = 0; c < stages_.size(); ++c) {
        stages_[c].lower = build(triangles, Triangles::lower, c);
        if (has_upper) stages_[c].upper = build(triangles, Triangles::upper, c);
      }
    });
  }

  void reserve(std::int64_t columns) override {
    for (Stage& stage : stages_) stage.halo.reserve(columns);
    for (Vector<U>& vector : vectors_) vector = {runtime_, {length_}, columns};
  }

  void apply(MatrixView<const T> r, MatrixView<T> z, ActiveColumns active, Stream& on) override {
    const MatrixView<U> load = vectors_[0].view();
    const MatrixView<U> halfway = vectors_[1].view();
    const MatrixView<U> result = has_upper_ ? load : halfway;
    vector_kernels<T>(runtime_).place(placement(load, active), r, on);
    for (Stage& stage : stages_)
      solve(stage, *stage.lower, load, halfway, &stage != &stages_.back(), active, on);
    for (auto stage = stages_.rbegin(); has_upper_ && stage != stages_.rend(); ++stage)
      solve(*stage, *stage->upper, halfway, result, stage + 1 != stages_.rend(), active, on);
    vector_kernels<T>(runtime_).take_back(placement(result, active), z, on);
  }

 private:
  struct Stage {
    std::int64_t first_place;
    Leaves leaves;
    Halo<U> halo;
    std::unique_ptr<DeviceMatrix> lower = {};
    std::unique_ptr<DeviceMatrix> upper = {};
  };

  std::unique_ptr<DeviceMatrix> build(const Triangles& triangles, typename Triangles::Side side,
                                      std::size_t c) {
    const Range nodes = triangles.colours[c].nodes;
    const std::int64_t block = triangles.block;
    const std::int64_t first = triangles.starts[side][nodes.first];
    const std::int64_t count = (triangles.starts[side][nodes.last] - first) * block * block;
    const auto own = static_cast<std::int32_t>(stages_[c].first_place);
    std::vector<std::int64_t> starts{0};
    std::vector<std::int32_t> columns(count);
    std::vector<U> by_rows(block > 1 ? count : 0);
    for (std::int64_t position = nodes.first; position < nodes.last; ++position) {
      const Range entries = triangles.entries(side, position);
      for (std::int64_t i = 0, next = starts.back(); i < block; ++i, starts.push_back(next)) {
        for (std::int64_t e = entries.first; e < entries.last; ++e) {
          if (block > 1)
            std::copy_n(&triangles.values[(e * block + i) * block], block, &by_rows[next]);
          for (int j = 0; j < block; ++j) columns[next++] = triangles.columns[e] - own + j;
        }
      }
    }
    std::vector<std::int32_t> order(stages_[c].leaves.count());
    std::iota(order.begin(), order.end(), 0);
    const std::span<const U> values =
        block > 1 ? std::span<const U>(by_rows) : std::span(triangles.values).subspan(first, count);
    // Those of the other colours, and of the system's own matrix.
    const std::int64_t all_bytes =
        std::ssize(triangles.values) * std::int64_t{sizeof(U) + sizeof(T) + 4};
    return kernels_.build(
        {.starts = starts, .columns = columns, .values = values, .bytes_between = all_bytes}, 1,
        stages_[c].leaves, order);
  }

  [[nodiscard]] Placement<T> placement(MatrixView<U> placed, ActiveColumns active) const {
    Placement<T> rows{leaves_, places_.span(), diagonal_.span(), active};
    if constexpr (std::is_same_v<T, U>) {
      rows.placed = placed;
    } else {
      rows.placed_floats = placed;
    }
    return rows;
  }

  // x = b - triangle x, in one colour's rows.
  void solve(Stage& stage, const DeviceMatrix& triangle, MatrixView<U> b, MatrixView<U> x,
             bool is_needed_later, ActiveColumns active, Stream& on) {
    const MatrixView<U> own = x.row_range(stage.first_place, stage.leaves.padded_rows);
    kernels_.multiply(triangle, {0, stage.leaves.count()}, own,
                      {.fusion = Fusion::update,
                       .leaves = stage.leaves,
                       .y = own,
                       .other = b.row_range(stage.first_place, own.rows()),
                       .active = active},
                      on);
    if (!is_needed_later) return;
    stage.halo.start(own, on);
    stage.halo.finish(on);
  }

  Runtime& runtime_;
  SparseKernels<U>& kernels_;
  Leaves leaves_;
  std::int64_t length_;
  bool has_upper_;
  std::vector<Stage> stages_;
  Buffer<std::int32_t> places_;
  Buffer<T> diagonal_;
  std::array<Vector<U>, 2> vectors_;
};

}  // namespace foxgrid::detail
