#include "precond/sweeps.hpp"

#include <algorithm>

#include "graph/colouring.hpp"
#include "precond/coloured_solves.hpp"
#include "sparse/sparse_operator.hpp"

namespace foxgrid::detail {
namespace {

// A triangular solve in the natural order is a list of stages on one vector v, which starts as
// w D^-1 r. Each subtracts from some rows their product with a sparse matrix.
template <class T>
class NaturalSweep final : public Preconditioner<T> {
 public:
  // `scales` is w / D, and `first_step` is the same for the scaled matrix.
  NaturalSweep(Runtime& runtime, const RowMatrix<T>& a, const std::vector<double>& scales,
               const std::vector<T>& first_step, bool and_back)
      : runtime_(runtime), leaves_(leaves_of(a.partition, runtime.comm().rank())) {
    agree(runtime.comm(),
          [&] { first_step_ = uploaded(runtime.device(), first_step, runtime.compute()); });
    add_blocks(a, scales, 1);
    if (and_back) add_blocks(a, scales, -1);
  }

  void reserve(std::int64_t columns) override {
    Margins margins;
    for (Stage& stage : stages_) {
      stage.matrix->reserve(columns);
      margins = wider(margins, stage.matrix->margins());
    }
    v_ = {runtime_, leaves_, columns, margins};
    products_ = {runtime_, leaves_, columns};
  }

  void apply(MatrixView<const T> r, MatrixView<T> z, ActiveColumns active, Stream& on) override {
    VectorKernels<T>& kernels = vector_kernels<T>(runtime_);
    kernels.update({.leaves = leaves_,
                    .y = v_.view(),
                    .other = r,
                    .diagonals = {{}, first_step_.span()},
                    .active = active},
                   on);
    for (Stage& stage : stages_) {
      stage.matrix->multiply(v_.view(), products_.view(), active, on);
      kernels.subtract_at(stage.rows.span(), products_.view(), v_.view(), active, on);
    }
    kernels.axpy({.leaves = leaves_, .y = z, .x = v_.view(), .active = active}, on);
  }

 private:
  struct Stage {
    std::unique_ptr<Operator<T>> matrix;
    Buffer<std::int32_t> rows = {};
  };

  // Collective. `fill` gives this rank's rows of the stage, and their entries.
  template <class Fill>
  void add_stage(const RowMatrix<T>& a, const Fill& fill) {
    const Communicator& comm = runtime_.comm();
    std::vector<std::int32_t> rows;
    Csr<T> entries;
    agree(comm, [&] { fill(rows, entries); });
    if (!comm.any(!entries.columns.empty())) return;
    const RowPartition partition = RowPartition::gather(comm, entries.rows());
    Stage stage{make_sparse_operator<T>(
        runtime_, number_columns(runtime_, std::move(entries), partition, a.partition))};
    agree(comm, [&] {
      stage.rows = uploaded(runtime_.device(), rows, runtime_.compute());
      stages_.push_back(std::move(stage));
    });
  }

  // A leaf at a time, forwards (1) or backwards (-1). Its owner solves the leaf's own triangle by a
  // product with the inverse, and then all ranks take the leaf out of their later rows.
  void add_blocks(const RowMatrix<T>& a, const std::vector<double>& scales, int direction) {
    const Range own = a.partition.of(runtime_.comm().rank());
    const Leaves all{a.partition.total(), leaves_.length};
    for (std::int64_t step = 0; step < all.count(); ++step) {
      const Range block = all.rows(direction > 0 ? step : all.count() - 1 - step);
      const auto each_entry_in_block = [&](std::int64_t row, const auto& body) {
        const auto last = a.columns.begin() + a.starts[row - own.first + 1];
        auto col = std::partition_point(
            a.columns.begin() + a.starts[row - own.first], last,
            [&](std::int32_t c) { return a.numbering.global(c) < block.first; });
        for (; col != last && a.numbering.global(*col) < block.last; ++col) {
          body(a.numbering.global(*col),
               scales[row - own.first] * a.values[col - a.columns.begin()]);
        }
      };
      add_stage(a, [&](std::vector<std::int32_t>& rows, Csr<T>& entries) {
        if (!own.contains(block.first)) return;
        const std::int64_t n = block.size();
        std::vector<double> rest(n * n);  // I - (I + w D^-1 L)^-1
        for (std::int64_t turn = 0; turn < n; ++turn) {
          const std::int64_t i = direction > 0 ? turn : n - 1 - turn;
          each_entry_in_block(block.first + i, [&](std::int64_t col, double value) {
            const std::int64_t k = col - block.first;
            if ((i - k) * direction <= 0) return;
            rest[i * n + k] += value;
            for (std::int64_t j = direction > 0 ? 0 : k; j < (direction > 0 ? k : n); ++j)
              rest[i * n + j] -= value * rest[k * n + j];
          });
          rows.push_back(static_cast<std::int32_t>(block.first + i - own.first));
          for (std::int64_t j = 0; j < n; ++j) {
            if (rest[i * n + j] != 0) entries.add(block.first + j, static_cast<T>(rest[i * n + j]));
          }
          entries.end_row();
        }
      });
      add_stage(a, [&](std::vector<std::int32_t>& rows, Csr<T>& entries) {
        const Range later = overlap(
            own, direction > 0 ? Range{block.last, all.padded_rows} : Range{0, block.first});
        for (std::int64_t row = later.first; row < later.last; ++row) {
          rows.push_back(static_cast<std::int32_t>(row - own.first));
          each_entry_in_block(row, [&](std::int64_t col, double value) {
            entries.add(col, static_cast<T>(value));
          });
          entries.end_row();
        }
      });
    }
  }

  Runtime& runtime_;
  Leaves leaves_;
  Buffer<T> first_step_;
  std::vector<Stage> stages_;
  Vector<T> v_;
  Vector<T> products_;
};

template <class T>
class Sweeps final : public DelegatingPreconditioner<T> {
 public:
  explicit Sweeps(const SweepOptions& options) : options_(options) {}

  void setup(const ScaledMatrix<T>& a) override {
    Runtime& runtime = a.runtime();
    const RowMatrix<T>& rows = a.entries.sparse_rows();
    std::vector<double> scales;
    std::vector<T> first_step;
    agree(runtime.comm(), [&] {
      first_step.resize(a.inverse_diagonal.size());
      for (std::int32_t row = 0; row < rows.local_rows(); ++row) {
        scales.push_back(options_.omega / rows.diagonal(row));
        first_step[row] = static_cast<T>(scales.back() / a.factor);
      }
    });
    if (options_.natural_order) {
      this->delegate_to(
          std::make_unique<NaturalSweep<T>>(runtime, rows, scales, first_step, options_.and_back));
      return;
    }
    BlockMatrix scaled = to_blocks(runtime, rows, 1, 1);
    for (std::int32_t row = 0; row < scaled.local_rows(); ++row) {
      for (std::int64_t e = scaled.starts[row]; e < scaled.starts[row + 1]; ++e)
        scaled.values[e] *= scales[row];
    }
    const HaloPlan halo(runtime, scaled.cols, scaled.numbering);
    const ColouredTriangles<T> triangles(runtime, scaled, halo,
                                         colour_nodes(runtime, scaled, halo));
    this->delegate_to(std::make_unique<ColouredSolves<T, T>>(
        runtime, triangles, std::move(first_step), options_.and_back));
  }
  [[nodiscard]] PreconditionerTraits traits() const override {
    return {.iterations_per_launch = 4};
  }

 private:
  SweepOptions options_;
};

}  // namespace

template <class T>
std::unique_ptr<MatrixPreconditioner<T>> make_sweeps(const SweepOptions& options) {
  return std::make_unique<Sweeps<T>>(options);
}

template std::unique_ptr<MatrixPreconditioner<float>> make_sweeps(const SweepOptions&);
template std::unique_ptr<MatrixPreconditioner<double>> make_sweeps(const SweepOptions&);

}  // namespace foxgrid::detail
