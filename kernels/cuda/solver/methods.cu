// The methods' fused steps. CG spends no kernel on scalars: every block works out those that it
// needs, while its first loads are in flight, and the last block to have done so records them.
#include "kernels/cuda/solver/product.cuh"
#include "kernels/cuda/solver/solver_kernels.hpp"
#include "kernels/cuda/solver/steps.cuh"
#include "kernels/vector/method_kernels.hpp"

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
    add_correction(LeafGrid grid, SystemView<T> s) {
  const Place<T> at(grid);
  if (!s.iterations.data()[at.column].running()) return;
  const Pack<T> r = at.load(s.r);
  const Pack<T> preconditioner = at.load(s.diagonals.preconditioner);
  Pack<T> x = at.load(s.x);
  if (s.iterations.data()[at.column].is_best()) at.store(s.best, x);
  FOXGRID_UNROLL
  for (int i = 0; i < per_word<T>; ++i) x.at[i] += preconditioner.at[i] * r.at[i];
  at.store(s.x, x);
}

template <class T>
__global__ void __launch_bounds__(most_leaf_threads<T>, leaf_blocks)
    update_residual(LeafGrid grid, CgView<T> cg) {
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
    if (cg.z_is_diagonal) at.store(cg.z, scales.precondition(r));
    scales.add_norms(norms, at, r);
  });
  norms.add_to(s.norms.data() + std::int64_t{2} * grid.column(), cg.z_is_diagonal ? 2 : 1);
  if (threadIdx.x == 0 && is_last_reader(it, grid)) {
    take_step(it, step);
    pq.clear();
  }
}

struct DirectionScalars {
  double norms[2];
  double alpha;
  double beta;
  bool is_best;
};

template <class T>
__global__ void __launch_bounds__(most_leaf_threads<T>, leaf_blocks)
    update_direction(LeafGrid grid, CgView<T> cg) {
  FOXGRID_SHARED(DirectionScalars, scalars);
  const SystemView<T>& s = cg.system;
  Iteration& it = s.iterations.data()[grid.column()];
  if (!it.running()) return;
  ExactSum* norms = s.norms.data() + std::int64_t{2} * grid.column();
  each_leaf<T>(grid, [&](const Place<T>& at, bool is_first) {
    const Pack<T> z = at.load(cg.z);
    Pack<T> p = at.load(cg.p);
    Pack<T> x = at.load(s.x);
    if (is_first) {
      if (threadIdx.x < 2) scalars.norms[threadIdx.x] = norms[threadIdx.x].value();
      if (threadIdx.x == 0) scalars.is_best = is_new_best(it, scalars.norms[0]);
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
    if (scalars.is_best) at.store(s.best, x);
  });
  if (threadIdx.x == 0 && is_last_reader(it, grid)) {
    finish_cg(it, scalars.norms[0], scalars.norms[1]);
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
      Pack<T> updated = at.load(direction);
      Pack<T> moved = at.load(target);
      FOXGRID_UNROLL
      for (int i = 0; i < per_word<T>; ++i) {
        updated.at[i] = std::fma(beta, updated.at[i], source.at[i]);
        moved.at[i] = std::fma(step, updated.at[i], moved.at[i]);
      }
      at.store(direction, updated);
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
__global__ void finish_pipelined_columns(DeviceSpan<Iteration> iterations, ExactSum* sums,
                                         bool starting) {
  const std::int64_t column = std::int64_t{blockIdx.x} * blockDim.x + threadIdx.x;
  if (column >= iterations.size() || !iterations.data()[column].running()) return;
  sums += pipelined_sums * column;
  finish_pipelined(iterations.data()[column], sums[0].take(), sums[1].take(), sums[2].take(),
                   starting);
}

__global__ void finish_sweeps(DeviceSpan<Iteration> iterations, ExactSum* norms) {
  const std::int64_t column = std::int64_t{blockIdx.x} * blockDim.x + threadIdx.x;
  if (column >= iterations.size() || !iterations.data()[column].running()) return;
  finish_sweep(iterations.data()[column], norms[2 * column].take(), norms[2 * column + 1].take());
}

template <class T>
LeafGrid grid_of(const SystemView<T>& s) {
  return LeafGrid::all(s.leaves, s.x.cols());
}

template <class T>
LeafGrid grid_of(const StepView<T>& view) {
  return LeafGrid::own(view.leaves, view.recurrence.iterations.size());
}

template <class T>
class CgDirectionUpdate final : public DeferredStep {
 public:
  explicit CgDirectionUpdate(const CgView<T>& cg) : cg_(cg) {}
  void run(Stream& on) override {
    grid_of(cg_.system).template run_resident<T>(update_direction<T>, on, cg_);
  }

 private:
  CgView<T> cg_;
};

template <class T>
class CudaMethodKernels final : public MethodKernels<T> {
 public:
  void run(const RowStep& step, const StepView<T>& view, Stream& on) override {
    std::visit(
        [&]<class Kind>(Kind) {
          grid_of(view).template run_resident<T>(run_row_step<T, Kind>, on, view);
        },
        step);
  }
  void run(const ScalarStep& step, const Recurrence& recurrence, Stream& on) override {
    std::visit(
        [&]<class Kind>(Kind) {
          launch(run_on_scalars<Kind>, block_count(recurrence.iterations.size()), warp_lanes, on,
                 recurrence);
        },
        step);
  }
  void extend_and_project(const gmres::Basis<T>& basis, Stream& on) override {
    grid_of(basis.step).template run_resident<T>(project_on_basis<T>, on, basis);
  }
  void orthogonalize(const gmres::Basis<T>& basis, Stream& on) override {
    grid_of(basis.step)
        .template run_resident<T>(add_combination<T>, on, basis, WhichColumns::running);
  }
  void combine(const gmres::Basis<T>& basis, Stream& on) override {
    grid_of(basis.step)
        .template run_resident<T>(add_combination<T>, on, basis, WhichColumns::closing);
  }
  void cg_update_residual(const CgView<T>& cg, Stream& on) override {
    grid_of(cg.system).template run_resident<T>(update_residual<T>, on, cg);
  }
  std::unique_ptr<DeferredStep> cg_update_direction(const CgView<T>& cg) override {
    return std::make_unique<CgDirectionUpdate<T>>(cg);
  }
  void pipelined_step(const PipelinedView<T>& cg, bool starting, Stream& on) override {
    grid_of(cg.system).template run_resident<T>(step_pipelined<T>, on, cg, starting);
  }
  void pipelined_finish(const PipelinedView<T>& cg, bool starting, Stream& on) override {
    launch(finish_pipelined_columns, block_count(ceil_div(cg.system.iterations.size(), warp_lanes)),
           warp_lanes, on, cg.system.iterations, cg.sums.data(), starting);
  }
  void jacobi_correct(const SystemView<T>& s, Stream& on) override {
    grid_of(s).template run<T>(add_correction<T>, on, s);
  }
  void stationary_finish(const SystemView<T>& s, Stream& on) override {
    launch(finish_sweeps, block_count(ceil_div(s.iterations.size(), warp_lanes)), warp_lanes, on,
           s.iterations, s.norms.data());
  }
};

}  // namespace

template <class T>
std::unique_ptr<MethodKernels<T>> make_method_kernels() {
  return std::make_unique<CudaMethodKernels<T>>();
}

template std::unique_ptr<MethodKernels<float>> make_method_kernels();
template std::unique_ptr<MethodKernels<double>> make_method_kernels();

}  // namespace foxgrid::detail::cuda
