// The vector operations that any method or preconditioner may use.
#include "kernels/cuda/solver/product.cuh"
#include "kernels/cuda/solver/solver_kernels.hpp"
#include "kernels/vector/vector_kernels.hpp"

namespace foxgrid::detail::cuda {
namespace {

template <class T>
__global__ void __launch_bounds__(most_leaf_threads<T>)
    sum_dots(LeafGrid grid, Dots<T> wanted, int count) {
  using Sums = LeafDots<T, most_dots, 1>;
  FOXGRID_SHARED(Sums, sums);
  if (!grid.runs(wanted.active)) return;
  sums.clear();
  each_leaf<T>(grid, [&](const Place<T>& at, bool /*is_first*/) {
    FOXGRID_UNROLL
    for (int i = 0; i < most_dots; ++i) {
      const DotPair<T>& pair = wanted.pairs[i];
      if (pair.x.cols() > 0) sums.add_leaf(at, {{at.load(pair.x), at.load(pair.y)}}, i);
    }
  });
  sums.add_to(wanted.sums.data() + std::int64_t{count} * grid.column(), count);
}

template <class T>
__global__ void __launch_bounds__(most_leaf_threads<T>) add_multiple(LeafGrid grid, Axpy<T> step) {
  const Place<T> at(grid);
  if (!grid.runs(step.active)) return;
  const T a = step.a.empty() ? T{1} : step.a.data()[at.column];
  const Pack<T> base = at.load(step.base);
  Pack<T> y = at.load(step.x);
  FOXGRID_UNROLL
  for (int i = 0; i < per_word<T>; ++i)
    y.at[i] = step.base.cols() > 0 ? std::fma(a, y.at[i], base.at[i]) : a * y.at[i];
  at.store(step.y, y);
}

template <class T>
__global__ void __launch_bounds__(most_leaf_threads<T>)
    find_largest(LeafGrid grid, MatrixView<const T> x, DeviceSpan<const T> weights,
                 std::uint64_t* largest) {
  unsigned long long most = 0;
  const auto keep = [&](unsigned long long bits) { most = bits > most ? bits : most; };
  each_leaf<T>(grid, [&](const Place<T>& at, bool /*is_first*/) {
    const Pack<T> values = at.load(x);
    const Pack<T> factors = at.load(weights);
    FOXGRID_UNROLL
    for (int i = 0; i < per_word<T>; ++i) keep(magnitude_bits(values.at[i], factors.at[i]));
  });
  for (int flip = warp_lanes / 2; flip > 0; flip /= 2) keep(__shfl_xor_sync(all_lanes, most, flip));
  if (lane() == 0) atomicMax(reinterpret_cast<unsigned long long*>(largest + grid.column()), most);
}

template <class T>
__global__ void __launch_bounds__(most_leaf_threads<T>)
    set_listed(LeafGrid grid, RowValues given, bool adds, MatrixView<T> to) {
  const Place<T> at(grid);
  for (int i = at.row; at.has_rows() && i < at.row + per_word<T> && i < given.rows.size(); ++i) {
    T& target = to.data()[at.column * to.stride() + given.rows.data()[i]];
    const double value = given.values.empty() ? 0 : given.values.data()[i];
    target = static_cast<T>(adds ? target + value : value);
  }
}

template <class T>
__global__ void __launch_bounds__(most_leaf_threads<T>)
    subtract_product(LeafGrid grid, TrueResidual<T> s, ExactSum* sums) {
  using Dots = LeafDots<double, true_residual_sums, 1>;
  FOXGRID_SHARED(Dots, dots);
  dots.clear();
  each_leaf<T>(grid, [&](const Place<T>& at, bool /*is_first*/) {
    const Pack<T> b = at.load(s.b);
    const Pack<T> ax = at.load(s.ax);
    Pack<T> r = at.load(s.r);
    const ResidualScales<T> scales(at, s.diagonals);
    TrueResidualTerms terms[per_word<T>];
    FOXGRID_UNROLL
    for (int i = 0; i < per_word<T>; ++i) {
      const T plain = b.at[i] - ax.at[i];
      r.at[i] = plain - r.at[i];
      terms[i] =
          true_residual_terms(r.at[i], plain, scales.weights.at[i], scales.preconditioner.at[i]);
    }
    at.store(s.r, r);
    FOXGRID_UNROLL
    for (int sum = 0; sum < true_residual_sums; ++sum) {
      DotFactors<double, per_word<T>> factors;
      FOXGRID_UNROLL
      for (int i = 0; i < per_word<T>; ++i) {
        factors.left.at[i] = terms[i].of[sum];
        factors.right.at[i] = 1;
      }
      dots.add_leaf(at, {factors}, sum);
    }
  });
  dots.add_to(sums + std::int64_t{true_residual_sums} * grid.column());
}

template <class T>
__global__ void __launch_bounds__(most_leaf_threads<T>)
    update_rows(LeafGrid grid, Product<T> step) {
  const Place<T> at(grid);
  if (grid.runs(step.active)) store_update(step, at, {});
}

template <class T>
__global__ void __launch_bounds__(most_leaf_threads<T>)
    subtract_listed(LeafGrid grid, DeviceSpan<const std::int32_t> rows, MatrixView<const T> from,
                    MatrixView<T> to, ActiveColumns active) {
  const Place<T> at(grid);
  if (!grid.runs(active) || !at.has_rows()) return;
  const Pack<T> values = at.load(from);
  FOXGRID_UNROLL
  for (int i = 0; i < per_word<T>; ++i) {
    if (at.row + i < rows.size())
      to.data()[at.column * to.stride() + rows.data()[at.row + i]] -= values.at[i];
  }
}

// T is the wider of the two.
template <class T, class From, class To>
__global__ void __launch_bounds__(most_leaf_threads<T>)
    convert_rows(LeafGrid grid, MatrixView<const From> from, MatrixView<To> to,
                 ActiveColumns active) {
  const Place<T> at(grid);
  if (!grid.runs(active) || !at.has_rows()) return;
  const auto values =
      load_aligned<Items<From, per_word<T>>>(from.data() + at.column * from.stride() + at.row);
  Items<To, per_word<T>> rounded;
  FOXGRID_UNROLL
  for (int i = 0; i < per_word<T>; ++i) rounded.at[i] = static_cast<To>(values.at[i]);
  store_aligned(to.data() + at.column * to.stride() + at.row, rounded);
}

template <class T, class U>
__global__ void __launch_bounds__(most_leaf_threads<T>)
    place_rows(LeafGrid grid, Placement<T> to, MatrixView<const T> x, MatrixView<U> placed) {
  const Place<T> at(grid);
  if (!grid.runs(to.active) || !at.has_rows()) return;
  const Pack<T> values = at.load(x);
  const Pack<T> diagonal = at.load(to.diagonal);
  FOXGRID_UNROLL
  for (int i = 0; i < per_word<T>; ++i)
    placed.data()[at.column * placed.stride() + to.places.data()[at.row + i]] =
        static_cast<U>(diagonal.at[i] * values.at[i]);
}

template <class T, class U>
__global__ void __launch_bounds__(most_leaf_threads<T>)
    take_rows_back(LeafGrid grid, Placement<T> from, MatrixView<U> placed, MatrixView<T> x) {
  const Place<T> at(grid);
  if (!grid.runs(from.active) || !at.has_rows()) return;
  Pack<T> values;
  FOXGRID_UNROLL
  for (int i = 0; i < per_word<T>; ++i)
    values.at[i] = placed.data()[at.column * placed.stride() + from.places.data()[at.row + i]];
  at.store(x, values);
}

// A thread for a few items of a list.
LeafGrid list_grid(std::int64_t items, std::int64_t columns) {
  return LeafGrid::own({round_up(items, leaf_unit), std::int64_t{2} * leaf_unit}, columns);
}

template <class T>
class CudaVectorKernels final : public VectorKernels<T> {
 public:
  void add_dots(const Dots<T>& dots, Stream& on) override {
    LeafGrid::own(dots.leaves, dots.columns)
        .template run_resident<T>(sum_dots<T>, on, dots,
                                  static_cast<int>(dots.sums.size() / dots.columns));
  }
  void axpy(const Axpy<T>& step, Stream& on) override {
    LeafGrid::own(step.leaves, step.y.cols()).template run<T>(add_multiple<T>, on, step);
  }
  void update(const Product<T>& step, Stream& on) override {
    LeafGrid::own(step.leaves, step.y.cols()).template run<T>(update_rows<T>, on, step);
  }
  void raise_to_largest(Leaves leaves, MatrixView<const T> x, DeviceSpan<const T> weights,
                        DeviceSpan<std::uint64_t> largest, Stream& on) override {
    LeafGrid::own(leaves, x.cols())
        .template run_resident<T>(find_largest<T>, on, x, weights, largest.data());
  }
  void true_residual(const TrueResidual<T>& residual, DeviceSpan<ExactSum> sums,
                     Stream& on) override {
    LeafGrid::own(residual.leaves, residual.r.cols())
        .template run_resident<T>(subtract_product<T>, on, residual, sums.data());
  }
  void subtract_at(DeviceSpan<const std::int32_t> rows, MatrixView<const T> from, MatrixView<T> to,
                   ActiveColumns active, Stream& on) override {
    list_grid(rows.size(), to.cols())
        .template run<T>(subtract_listed<T>, on, rows, from, to, active);
  }
  void set_rows(const RowValues& given, bool adds, MatrixView<T> to, Stream& on) override {
    list_grid(given.rows.size(), to.cols()).template run<T>(set_listed<T>, on, given, adds, to);
  }
  void place(const Placement<T>& to, MatrixView<const T> x, Stream& on) override {
    to.visit_placed([&]<class U>(MatrixView<U> placed) {
      LeafGrid::own(to.leaves, x.cols()).template run<T>(place_rows<T, U>, on, to, x, placed);
    });
  }
  void take_back(const Placement<T>& from, MatrixView<T> x, Stream& on) override {
    from.visit_placed([&]<class U>(MatrixView<U> placed) {
      LeafGrid::own(from.leaves, x.cols())
          .template run<T>(take_rows_back<T, U>, on, from, placed, x);
    });
  }
  void to_float(Leaves leaves, MatrixView<const T> from, MatrixView<float> to, ActiveColumns active,
                Stream& on) override {
    LeafGrid::own(leaves, to.cols())
        .template run<T>(convert_rows<T, T, float>, on, from, to, active);
  }
  void from_float(Leaves leaves, MatrixView<const float> from, MatrixView<T> to,
                  ActiveColumns active, Stream& on) override {
    LeafGrid::own(leaves, to.cols())
        .template run<T>(convert_rows<T, float, T>, on, from, to, active);
  }
};

}  // namespace

template <class T>
std::unique_ptr<VectorKernels<T>> make_vector_kernels() {
  return std::make_unique<CudaVectorKernels<T>>();
}

template std::unique_ptr<VectorKernels<float>> make_vector_kernels();
template std::unique_ptr<VectorKernels<double>> make_vector_kernels();

}  // namespace foxgrid::detail::cuda
