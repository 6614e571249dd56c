// The fused vector steps. No kernel is spent on scalars: every block works out those that it
// needs, while its first loads are in flight, and the last block to have done so records them.
#include "kernels/cuda/solver/product.cuh"
#include "kernels/cuda/solver/solver_kernels.hpp"
#include "kernels/vector_kernels.hpp"

namespace foxgrid::detail::cuda {
namespace {

// One thread of each block calls this, after a barrier that follows the block's last look at the
// column's scalars and sums. The one that gets true may change them.
__device__ __forceinline__ bool is_last_reader(Iteration& it, const LeafGrid& grid) {
  __threadfence();
  if (atomicAdd(&it.readers, 1U) + 1 < static_cast<unsigned>(grid.blocks)) return false;
  __threadfence();
  it.readers = 0;
  return true;
}

template <class T>
__global__ void __launch_bounds__(most_leaf_threads<T>)
    add_correction(LeafGrid grid, SystemView<T> s, MatrixView<T> to, bool from_zero) {
  const Place<T> at(grid);
  if (!s.iterations.data()[at.column].running()) return;
  const Pack<T> r = at.load(s.r);
  const Pack<T> preconditioner = at.load(s.diagonals.preconditioner);
  Pack<T> x = from_zero ? Pack<T>{} : at.load(to);
  FOXGRID_UNROLL
  for (int i = 0; i < per_word<T>; ++i) x.at[i] += preconditioner.at[i] * r.at[i];
  at.store(to, x);
}

template <class T>
__global__ void __launch_bounds__(most_leaf_threads<T>, leaf_blocks)
    advance_cg(LeafGrid grid, CgView<T> cg) {
  using Norms = LeafDots<T, 2>;
  FOXGRID_SHARED(Norms, norms);
  FOXGRID_SHARED(CgStep, step);
  const SystemView<T>& s = cg.system;
  Iteration& it = s.iterations.data()[grid.column()];
  if (!it.running()) return;
  ExactSum& pq = cg.pq.data()[grid.column()];
  norms.clear();
  each_leaf<T>(grid, [&](const Place<T>& at, bool is_first) {
    Pack<T> r = at.load(s.r);
    const Pack<T> q = at.load(s.q);
    const ResidualScales<T> scales(at, s.diagonals);
    if (is_first) {
      if (threadIdx.x == 0) step = cg_step(it, pq.value());
      __syncthreads();
    }
    if (step.phase != Phase::running) return;
    const auto alpha = static_cast<T>(step.alpha);
    FOXGRID_UNROLL
    for (int i = 0; i < per_word<T>; ++i) r.at[i] = std::fma(-alpha, q.at[i], r.at[i]);
    at.store(s.r, r);
    if (cg.z_is_diagonal) at.store(s.q, scales.precondition(r));
    scales.add_norms(norms, at, r);
  });
  norms.add_to(s.norms.data() + std::int64_t{2} * grid.column(), cg.z_is_diagonal ? 2 : 1);
  if (threadIdx.x == 0 && is_last_reader(it, grid)) {
    take_step(it, step);
    pq.clear();
  }
}

template <class T>
__global__ void __launch_bounds__(most_leaf_threads<T>) add_rz(LeafGrid grid, SystemView<T> s) {
  using Dot = LeafDots<T, 1>;
  FOXGRID_SHARED(Dot, dot);
  if (!s.iterations.data()[grid.column()].running()) return;
  dot.clear();
  each_leaf<T>(grid, [&](const Place<T>& at, bool /*is_first*/) {
    dot.add_leaf(at, {{at.load(s.r), at.load(s.q)}});
  });
  dot.add_to(s.norms.data() + std::int64_t{2} * grid.column() + 1);
}

struct DirectionScalars {
  double norms[2];
  double alpha;
  double beta;
};

template <class T>
__global__ void __launch_bounds__(most_leaf_threads<T>, leaf_blocks)
    turn_direction(LeafGrid grid, CgView<T> cg) {
  FOXGRID_SHARED(DirectionScalars, scalars);
  const SystemView<T>& s = cg.system;
  Iteration& it = s.iterations.data()[grid.column()];
  if (!it.running()) return;
  ExactSum* norms = s.norms.data() + std::int64_t{2} * grid.column();
  each_leaf<T>(grid, [&](const Place<T>& at, bool is_first) {
    const Pack<T> z = at.load(s.q);
    Pack<T> p = at.load(cg.p);
    Pack<T> x = at.load(s.x);
    if (is_first) {
      if (threadIdx.x < 2) scalars.norms[threadIdx.x] = norms[threadIdx.x].value();
      if (threadIdx.x == 1) {
        scalars.alpha = it.alpha;
        scalars.beta = cg_beta(it, scalars.norms[1]);
      }
      __syncthreads();
    }
    FOXGRID_UNROLL
    for (int i = 0; i < per_word<T>; ++i) {
      x.at[i] = std::fma(static_cast<T>(scalars.alpha), p.at[i], x.at[i]);
      p.at[i] = std::fma(static_cast<T>(scalars.beta), p.at[i], z.at[i]);
    }
    at.store(s.x, x);
    at.store(cg.p, p);
  });
  if (threadIdx.x == 0 && is_last_reader(it, grid)) {
    finish_iteration(it, scalars.norms[0], scalars.norms[1]);
    norms[0].clear();
    norms[1].clear();
  }
}

template <class T>
__global__ void __launch_bounds__(most_leaf_threads<T>, 2)
    step_pipelined(LeafGrid grid, PipelinedView<T> v, bool starting) {
  using Dots = LeafDots<T, pipelined_sums>;
  FOXGRID_SHARED(Dots, dots);
  const Iteration& it = v.system.iterations.data()[grid.column()];
  if (!it.running()) return;
  const auto alpha = static_cast<T>(starting ? 0 : it.alpha);
  const auto beta = static_cast<T>(starting ? 0 : it.beta);
  dots.clear();
  each_leaf<T>(grid, [&](const Place<T>& at, bool /*is_first*/) {
    // direction = source + beta direction; returns and stores target + step direction.
    const auto recur = [&](MatrixView<T> direction, const Pack<T>& source, MatrixView<T> target,
                           T step) {
      Pack<T> turned = at.load(direction);
      Pack<T> moved = at.load(target);
      FOXGRID_UNROLL
      for (int i = 0; i < per_word<T>; ++i) {
        turned.at[i] = std::fma(beta, turned.at[i], source.at[i]);
        moved.at[i] = std::fma(step, turned.at[i], moved.at[i]);
      }
      at.store(direction, turned);
      at.store(target, moved);
      return moved;
    };
    Pack<T> weighed = at.load(v.system.diagonals.weights);
    recur(v.p, at.load(v.u), v.system.x, alpha);
    const Pack<T> u = recur(v.q, at.load(v.m), v.u, -alpha);
    const Pack<T> r = recur(v.s, at.load(v.w), v.system.r, -alpha);
    const Pack<T> w = recur(v.z, at.load(v.system.q), v.w, -alpha);
    FOXGRID_UNROLL
    for (int i = 0; i < per_word<T>; ++i) weighed.at[i] *= r.at[i];
    dots.add_leaf(at, {{weighed, weighed}, {r, u}, {w, u}});
  });
  dots.add_to(v.sums.data() + std::int64_t{pipelined_sums} * grid.column());
}

// A thread for each column, as in the next.
__global__ void judge_pipelined(DeviceSpan<Iteration> iterations, ExactSum* sums, bool starting) {
  const std::int64_t column = std::int64_t{blockIdx.x} * blockDim.x + threadIdx.x;
  if (column >= iterations.size() || !iterations.data()[column].running()) return;
  sums += pipelined_sums * column;
  finish_pipelined(iterations.data()[column], sums[0].take(), sums[1].take(), sums[2].take(),
                   starting);
}

__global__ void judge_sweeps(DeviceSpan<Iteration> iterations, ExactSum* norms) {
  const std::int64_t column = std::int64_t{blockIdx.x} * blockDim.x + threadIdx.x;
  if (column >= iterations.size() || !iterations.data()[column].running()) return;
  finish_sweep(iterations.data()[column], norms[2 * column].take(), norms[2 * column + 1].take());
}

template <class T>
__global__ void __launch_bounds__(most_leaf_threads<T>)
    subtract_product(LeafGrid grid, SystemView<T> s, ExactSum* sums) {
  using Dots = LeafDots<double, true_residual_sums, 1>;
  FOXGRID_SHARED(Dots, dots);
  dots.clear();
  each_leaf<T>(grid, [&](const Place<T>& at, bool /*is_first*/) {
    const Pack<T> b = at.load(s.b);
    const Pack<T> q = at.load(s.q);
    Pack<T> r = at.load(s.r);
    const ResidualScales<T> scales(at, s.diagonals);
    TrueResidualTerms terms[per_word<T>];
    FOXGRID_UNROLL
    for (int i = 0; i < per_word<T>; ++i) {
      const T plain = b.at[i] - q.at[i];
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
  if (grid.runs(step.gate)) store_update(step, at, {});
}

template <class T>
__global__ void __launch_bounds__(most_leaf_threads<T>)
    subtract_listed(LeafGrid grid, DeviceSpan<const std::int32_t> rows, MatrixView<const T> from,
                    MatrixView<T> to, Gate gate) {
  const Place<T> at(grid);
  if (!grid.runs(gate) || !at.has_rows()) return;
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
    convert_rows(LeafGrid grid, MatrixView<const From> from, MatrixView<To> to, Gate gate) {
  const Place<T> at(grid);
  if (!grid.runs(gate) || !at.has_rows()) return;
  const auto values =
      load_aligned<Items<From, per_word<T>>>(from.data() + at.column * from.stride() + at.row);
  Items<To, per_word<T>> rounded;
  FOXGRID_UNROLL
  for (int i = 0; i < per_word<T>; ++i) rounded.at[i] = static_cast<To>(values.at[i]);
  store_aligned(to.data() + at.column * to.stride() + at.row, rounded);
}

template <class T>
class CudaVectorKernels final : public VectorKernels<T> {
 public:
  void cg_restart(const CgView<T>& cg, Stream& on) override {
    grid(cg.system).template run<T>(add_correction<T>, on, cg.system, cg.p, true);
  }
  void cg_advance(const CgView<T>& cg, Stream& on) override {
    grid(cg.system).template run_resident<T>(advance_cg<T>, on, cg);
  }
  void cg_direction(const CgView<T>& cg, Stream& on) override {
    grid(cg.system).template run_resident<T>(turn_direction<T>, on, cg);
  }
  void cg_add_rz(const CgView<T>& cg, Stream& on) override {
    grid(cg.system).template run_resident<T>(add_rz<T>, on, cg.system);
  }
  void pipelined_step(const PipelinedView<T>& cg, bool starting, Stream& on) override {
    grid(cg.system).template run_resident<T>(step_pipelined<T>, on, cg, starting);
  }
  void pipelined_judge(const PipelinedView<T>& cg, bool starting, Stream& on) override {
    launch(judge_pipelined, block_count(ceil_div(cg.system.iterations.size(), warp_lanes)),
           warp_lanes, on, cg.system.iterations, cg.sums.data(), starting);
  }
  void update(const Product<T>& step, Stream& on) override {
    LeafGrid::own(step.leaves, step.y.cols()).template run<T>(update_rows<T>, on, step);
  }
  void subtract_at(DeviceSpan<const std::int32_t> rows, MatrixView<const T> from, MatrixView<T> to,
                   Gate gate, Stream& on) override {
    LeafGrid::own({round_up(rows.size(), leaf_unit), std::int64_t{2} * leaf_unit}, to.cols())
        .template run<T>(subtract_listed<T>, on, rows, from, to, gate);
  }
  void to_float(Leaves leaves, MatrixView<const T> from, MatrixView<float> to, Gate gate,
                Stream& on) override {
    LeafGrid::own(leaves, to.cols()).template run<T>(convert_rows<T, T, float>, on, from, to, gate);
  }
  void from_float(Leaves leaves, MatrixView<const float> from, MatrixView<T> to, Gate gate,
                  Stream& on) override {
    LeafGrid::own(leaves, to.cols()).template run<T>(convert_rows<T, float, T>, on, from, to, gate);
  }
  void jacobi_correct(const SystemView<T>& s, Stream& on) override {
    grid(s).template run<T>(add_correction<T>, on, s, s.x, false);
  }
  void judge_sweep(const SystemView<T>& s, Stream& on) override {
    launch(judge_sweeps, block_count(ceil_div(s.iterations.size(), warp_lanes)), warp_lanes, on,
           s.iterations, s.norms.data());
  }
  void true_residual(const SystemView<T>& s, DeviceSpan<ExactSum> sums, Stream& on) override {
    grid(s).template run_resident<T>(subtract_product<T>, on, s, sums.data());
  }

 private:
  static LeafGrid grid(const SystemView<T>& s) { return LeafGrid::all(s.leaves, s.x.cols()); }
};

}  // namespace

template <class T>
std::unique_ptr<VectorKernels<T>> make_vector_kernels() {
  return std::make_unique<CudaVectorKernels<T>>();
}

template std::unique_ptr<VectorKernels<float>> make_vector_kernels();
template std::unique_ptr<VectorKernels<double>> make_vector_kernels();

}  // namespace foxgrid::detail::cuda
