// The fused vector steps. No kernel is spent on scalars: every block works out those that it
// needs, while its loads are in flight, and the last block to have done so records them.
#include "kernels/cuda/solver/leaf_block.cuh"
#include "kernels/cuda/solver/solver_kernels.hpp"
#include "kernels/vector_kernels.hpp"

namespace foxgrid::detail::cuda {
namespace {

// One thread of each block calls this, after a barrier that follows the block's last look at the
// column's scalars and sums. The one that gets true may change them.
__device__ __forceinline__ bool is_last_reader(Iteration& it, const LeafGrid& grid) {
  __threadfence();
  if (atomicAdd(&it.readers, 1U) + 1 < static_cast<unsigned>(grid.leaves)) return false;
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
__global__ void __launch_bounds__(most_leaf_threads<T>, 3) advance_cg(LeafGrid grid, CgView<T> cg) {
  using Norms = LeafDots<T, 2>;
  FOXGRID_SHARED(Norms, norms);
  FOXGRID_SHARED(CgStep, step);
  const SystemView<T>& s = cg.system;
  const Place<T> at(grid);
  Iteration& it = s.iterations.data()[at.column];
  if (!it.running()) return;
  Pack<T> r = at.load(s.r);
  const Pack<T> q = at.load(s.q);
  const ResidualScales<T> scales(at, s.diagonals);
  ExactSum& pq = cg.pq.data()[at.column];
  if (threadIdx.x == 0) step = cg_step(it, pq.value());
  __syncthreads();

  if (step.phase == Phase::running) {
    const auto alpha = static_cast<T>(step.alpha);
    FOXGRID_UNROLL
    for (int i = 0; i < per_word<T>; ++i) r.at[i] = std::fma(-alpha, q.at[i], r.at[i]);
    at.store(s.r, r);
    at.store(s.q, scales.put_norms(norms, at, r));
    norms.add_to(s.norms.data() + std::int64_t{2} * at.column, at.leaf_rows);
  }
  if (threadIdx.x == 0 && is_last_reader(it, grid)) {
    take_step(it, step);
    pq.clear();
  }
}

struct DirectionScalars {
  double norms[2];
  double alpha;
  double beta;
};

template <class T>
__global__ void __launch_bounds__(most_leaf_threads<T>, 3)
    turn_direction(LeafGrid grid, CgView<T> cg) {
  FOXGRID_SHARED(DirectionScalars, scalars);
  const SystemView<T>& s = cg.system;
  const Place<T> at(grid);
  Iteration& it = s.iterations.data()[at.column];
  if (!it.running()) return;
  const Pack<T> z = at.load(s.q);
  Pack<T> p = at.load(cg.p);
  Pack<T> x = at.load(s.x);
  ExactSum* norms = s.norms.data() + std::int64_t{2} * at.column;
  if (threadIdx.x < 2) scalars.norms[threadIdx.x] = norms[threadIdx.x].value();
  if (threadIdx.x == 1) {
    scalars.alpha = it.alpha;
    scalars.beta = cg_beta(it, scalars.norms[1]);
  }
  __syncthreads();

  FOXGRID_UNROLL
  for (int i = 0; i < per_word<T>; ++i) {
    x.at[i] = std::fma(static_cast<T>(scalars.alpha), p.at[i], x.at[i]);
    p.at[i] = std::fma(static_cast<T>(scalars.beta), p.at[i], z.at[i]);
  }
  at.store(s.x, x);
  at.store(cg.p, p);
  if (threadIdx.x == 0 && is_last_reader(it, grid)) {
    finish_iteration(it, scalars.norms[0], scalars.norms[1]);
    norms[0].clear();
    norms[1].clear();
  }
}

// A thread for each column.
__global__ void judge_sweeps(DeviceSpan<Iteration> iterations, ExactSum* norms) {
  const std::int64_t column = std::int64_t{blockIdx.x} * blockDim.x + threadIdx.x;
  if (column >= iterations.size() || !iterations.data()[column].running()) return;
  finish_sweep(iterations.data()[column], norms[2 * column].take(), norms[2 * column + 1].take());
}

template <class T>
__global__ void __launch_bounds__(most_leaf_threads<T>)
    subtract_product(LeafGrid grid, SystemView<T> s, ExactSum* sums) {
  using Dot = LeafDots<double, 1>;
  FOXGRID_SHARED(Dot, dot);
  const Place<T> at(grid);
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
    if (sum > 0) __syncthreads();
    FOXGRID_UNROLL
    for (int i = 0; i < per_word<T>; ++i) dot.put(0, at, i, terms[i].of[sum], 1);
    dot.add_to(sums + std::int64_t{true_residual_sums} * at.column + sum, at.leaf_rows);
  }
}

template <class T>
class CudaVectorKernels final : public VectorKernels<T> {
 public:
  void cg_restart(const CgView<T>& cg, Stream& on) override {
    grid(cg.system).template run<T>(add_correction<T>, on, cg.system, cg.p, true);
  }
  void cg_advance(const CgView<T>& cg, Stream& on) override {
    grid(cg.system).template run<T>(advance_cg<T>, on, cg);
  }
  void cg_direction(const CgView<T>& cg, Stream& on) override {
    grid(cg.system).template run<T>(turn_direction<T>, on, cg);
  }
  void jacobi_correct(const SystemView<T>& s, Stream& on) override {
    grid(s).template run<T>(add_correction<T>, on, s, s.x, false);
  }
  void judge_sweep(const SystemView<T>& s, Stream& on) override {
    launch(judge_sweeps, block_count(ceil_div(s.iterations.size(), warp_lanes)), warp_lanes, on,
           s.iterations, s.norms.data());
  }
  void true_residual(const SystemView<T>& s, DeviceSpan<ExactSum> sums, Stream& on) override {
    grid(s).template run<T>(subtract_product<T>, on, s, sums.data());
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
