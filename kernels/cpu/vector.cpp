#include <algorithm>
#include <array>
#include <cmath>

#include "kernels/cpu/cpu_kernels.hpp"
#include "kernels/cpu/turn.hpp"

namespace foxgrid::detail::cpu {
namespace {

// Runs a few times in a solve, so it is a plain loop.
template <class T>
LeafSums leaf_true_residual(std::int64_t n, const T* b, const T* q, T* r,
                            LeafDiagonals<T> diagonals) {
  std::array<std::array<double, sum_lanes>, true_residual_sums> lanes{};
  for (std::int64_t i = 0; i < n; ++i) {
    const T plain = b[i] - q[i];
    r[i] = plain - r[i];
    const double weight = diagonals.weights != nullptr ? diagonals.weights[i] : 1;
    const double inverse = diagonals.preconditioner != nullptr ? diagonals.preconditioner[i] : 1;
    const TrueResidualTerms terms = true_residual_terms(r[i], plain, weight, inverse);
    for (int sum = 0; sum < true_residual_sums; ++sum) lanes[sum][i % sum_lanes] += terms.of[sum];
  }
  for (auto& lane : lanes) {
    for (int half = sum_lanes / 2; half > 0; half /= 2) {
      for (int i = 0; i < half; ++i) lane[i] += lane[i + half];
    }
  }
  return {lanes[0][0], lanes[1][0], lanes[2][0], lanes[3][0]};
}

template <class T>
class CpuVectorKernels final : public VectorKernels<T> {
 public:
  CpuVectorKernels(const Team& team, const LeafKernels<T>& leaf) : team_(team), leaf_(leaf) {}

  void cg_restart(const CgView<T>& cg, Stream& on) override {
    on.synchronize();
    const SystemView<T>& s = cg.system;
    each_running(s, {}, [&](Range rows, std::int64_t c) {
      std::fill_n(at(cg.p, rows, c), rows.size(), T{0});
      leaf_.correct(rows.size(), at(s.diagonals.preconditioner, rows), at(s.r, rows, c),
                    at(cg.p, rows, c));
      return LeafSums{};
    });
  }

  void cg_advance(const CgView<T>& cg, Stream& on) override {
    on.synchronize();
    const SystemView<T>& s = cg.system;
    Iteration* its = s.iterations.data();
    for (std::int64_t c = 0; c < s.iterations.size(); ++c) {
      if (its[c].running()) take_step(its[c], cg_step(its[c], cg.pq.data()[c].take()));
    }
    const std::int64_t ahead =
        vector_pass_bytes<T>(s.leaves) > core_cache_bytes ? -s.leaves.length : 0;
    for_each_leaf<T, Sweep::backwards>(
        team_, s.leaves, {s.x.cols(), s.iterations}, s.norms, [&](Range rows, std::int64_t c) {
          T* r = at(s.r, rows, c);
          T* q = at(s.q, rows, c);
          const auto alpha = static_cast<T>(its[c].alpha);
          if (cg.z_is_diagonal)
            return leaf_.update_residual(rows.size(), r, alpha, q, r, q, at(s.diagonals, rows),
                                         ahead);
          return LeafSums{leaf_.update_residual(rows.size(), r, alpha, q, r, nullptr,
                                                {at(s.diagonals.weights, rows), nullptr},
                                                ahead)[0]};
        });
  }

  void cg_add_rz(const CgView<T>& cg, Stream& on) override {
    on.synchronize();
    const SystemView<T>& s = cg.system;
    each_running(s, s.norms, [&](Range rows, std::int64_t c) {
      return LeafSums{0, leaf_.dot(rows.size(), at(s.r, rows, c), at(s.q, rows, c))[0]};
    });
  }

  void cg_direction(const CgView<T>& cg, Stream& on) override {
    on.synchronize();
    const SystemView<T>& s = cg.system;
    for (std::int64_t c = 0; c < s.iterations.size(); ++c) {
      if (!s.iterations.data()[c].running()) continue;
      const Turn<T> turn = Turn<T>::ending(cg, c);
      team_.share(s.leaves.count(), vector_pass_bytes<T>(s.leaves), [&](Range own) {
        if (own.empty()) return;
        turn.apply(leaf_, {s.leaves.rows(own.first).first, s.leaves.rows(own.last - 1).last});
      });
    }
  }

  [[nodiscard]] bool has_stopped(Gate gate) const override {
    return !gate.empty() &&
           std::none_of(gate.data(), gate.data() + gate.size(), std::mem_fn(&Iteration::running));
  }

  void pipelined_step(const PipelinedView<T>& v, bool starting, Stream& on) override {
    on.synchronize();
    const SystemView<T>& s = v.system;
    each_running(s, v.sums, [&](Range rows, std::int64_t c) {
      const Iteration& it = s.iterations.data()[c];
      const auto alpha = static_cast<T>(starting ? 0 : it.alpha);
      const auto beta = static_cast<T>(starting ? 0 : it.beta);
      const auto own = [&](MatrixView<T> vectors) { return at(vectors, rows, c); };
      const auto set = [&](MatrixView<T> y, MatrixView<T> base, T factor, MatrixView<T> other) {
        leaf_.update(rows.size(), own(base), factor, nullptr, own(other), nullptr, own(y));
      };
      set(v.p, v.u, beta, v.p);
      set(s.x, s.x, alpha, v.p);
      set(v.q, v.m, beta, v.q);
      set(v.u, v.u, -alpha, v.q);
      set(v.s, v.w, beta, v.s);
      const LeafSums rr =
          leaf_.update_residual(rows.size(), own(s.r), alpha, own(v.s), own(s.r), nullptr,
                                {at(s.diagonals.weights, rows), nullptr}, 0);
      set(v.z, s.q, beta, v.z);
      set(v.w, v.w, -alpha, v.z);
      return LeafSums{rr[0], leaf_.dot(rows.size(), own(s.r), own(v.u))[0],
                      leaf_.dot(rows.size(), own(v.w), own(v.u))[0]};
    });
  }

  void pipelined_judge(const PipelinedView<T>& v, bool starting, Stream& on) override {
    on.synchronize();
    for (std::int64_t c = 0; c < v.system.iterations.size(); ++c) {
      Iteration& it = v.system.iterations.data()[c];
      ExactSum* sums = v.sums.data() + pipelined_sums * c;
      if (it.running())
        finish_pipelined(it, sums[0].take(), sums[1].take(), sums[2].take(), starting);
    }
  }

  void update(const Product<T>& step, Stream& on) override {
    on.synchronize();
    for_each_leaf<T>(team_, step.leaves, {step.y.cols(), step.gate}, {},
                     [&](Range rows, std::int64_t c) {
                       leaf_.update(rows.size(), at(step.base, rows, c), step.omega,
                                    at(step.diagonals.preconditioner, rows),
                                    at(step.other, rows, c), nullptr, at(step.y, rows, c));
                       return LeafSums{};
                     });
  }

  void subtract_at(DeviceSpan<const std::int32_t> rows, MatrixView<const T> from, MatrixView<T> to,
                   Gate gate, Stream& on) override {
    on.synchronize();
    for_each_leaf<T>(team_, {rows.size(), longest_leaf}, {to.cols(), gate}, {},
                     [&](Range part, std::int64_t c) {
                       for (auto i = part.first; i < part.last; ++i)
                         to.column(c).data()[rows.data()[i]] -= from.column(c).data()[i];
                       return LeafSums{};
                     });
  }

  void to_float(Leaves leaves, MatrixView<const T> from, MatrixView<float> to, Gate gate,
                Stream& on) override {
    convert(leaves, from, to, gate, on);
  }
  void from_float(Leaves leaves, MatrixView<const float> from, MatrixView<T> to, Gate gate,
                  Stream& on) override {
    convert(leaves, from, to, gate, on);
  }

  void jacobi_correct(const SystemView<T>& s, Stream& on) override {
    on.synchronize();
    each_running(s, {}, [&](Range rows, std::int64_t c) {
      leaf_.correct(rows.size(), at(s.diagonals.preconditioner, rows), at(s.r, rows, c),
                    at(s.x, rows, c));
      return LeafSums{};
    });
  }

  void judge_sweep(const SystemView<T>& s, Stream& on) override {
    on.synchronize();
    for (std::int64_t c = 0; c < s.iterations.size(); ++c) {
      Iteration& it = s.iterations.data()[c];
      ExactSum* norms = s.norms.data() + 2 * c;
      if (it.running()) finish_sweep(it, norms[0].take(), norms[1].take());
    }
  }

  void true_residual(const SystemView<T>& s, DeviceSpan<ExactSum> sums, Stream& on) override {
    on.synchronize();
    for_each_leaf<T>(team_, s.leaves, {s.x.cols()}, sums, [&](Range rows, std::int64_t c) {
      return leaf_true_residual(rows.size(), at(s.b, rows, c), at(s.q, rows, c), at(s.r, rows, c),
                                at(s.diagonals, rows));
    });
  }

 private:
  template <class From, class To>
  void convert(Leaves leaves, MatrixView<const From> from, MatrixView<To> to, Gate gate,
               Stream& on) {
    on.synchronize();
    for_each_leaf<T>(team_, leaves, {to.cols(), gate}, {}, [&](Range rows, std::int64_t c) {
      std::copy_n(at(from, rows, c), rows.size(), at(to, rows, c));
      return LeafSums{};
    });
  }
  template <class Body>
  void each_running(const SystemView<T>& s, DeviceSpan<ExactSum> sums, const Body& body) {
    for_each_leaf<T>(team_, s.leaves, {s.x.cols(), s.iterations}, sums, body);
  }

  const Team& team_;
  const LeafKernels<T>& leaf_;
};

}  // namespace

template <class T>
std::unique_ptr<VectorKernels<T>> make_vector_kernels(const Team& team,
                                                      const LeafKernels<T>& leaf) {
  return std::make_unique<CpuVectorKernels<T>>(team, leaf);
}

template std::unique_ptr<VectorKernels<float>> make_vector_kernels(const Team&,
                                                                   const LeafKernels<float>&);
template std::unique_ptr<VectorKernels<double>> make_vector_kernels(const Team&,
                                                                    const LeafKernels<double>&);

}  // namespace foxgrid::detail::cpu
