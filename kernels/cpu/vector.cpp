#include <algorithm>
#include <array>
#include <cmath>

#include "kernels/cpu/cpu_kernels.hpp"
#include "kernels/cpu/leaf_loop.hpp"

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
std::uint64_t largest_of(std::int64_t n, const T* x, const T* weights) {
  std::uint64_t most = 0;
  if (weights == nullptr) {
    for (std::int64_t i = 0; i < n; ++i) most = std::max(most, magnitude_bits(x[i], T{1}));
  } else {
    for (std::int64_t i = 0; i < n; ++i) most = std::max(most, magnitude_bits(x[i], weights[i]));
  }
  return most;
}

template <class T>
class CpuVectorKernels final : public VectorKernels<T> {
 public:
  CpuVectorKernels(const Team& team, const LeafKernels<T>& leaf) : team_(team), leaf_(leaf) {}

  void add_dots(const Dots<T>& dots, Stream& on) override {
    on.synchronize();
    for_each_leaf<T>(team_, dots.leaves, {dots.columns, dots.active}, dots.sums,
                     [&](Range rows, std::int64_t c) {
                       LeafSums sums{};
                       for (int i = 0; i < most_dots; ++i) {
                         const auto& [x, y] = dots.pairs[i];
                         if (x.cols() > 0)
                           sums[i] = leaf_.dot(rows.size(), at(x, rows, c), at(y, rows, c))[0];
                       }
                       return sums;
                     });
  }

  void axpy(const Axpy<T>& step, Stream& on) override {
    on.synchronize();
    for_each_leaf<T>(
        team_, step.leaves, {step.y.cols(), step.active}, {}, [&](Range rows, std::int64_t c) {
          leaf_.axpy(rows.size(), at(step.base, rows, c), step.a.empty() ? T{1} : step.a.data()[c],
                     at(step.x, rows, c), at(step.y, rows, c));
          return LeafSums{};
        });
  }

  void update(const Product<T>& step, Stream& on) override {
    on.synchronize();
    for_each_leaf<T>(team_, step.leaves, {step.y.cols(), step.active}, {},
                     [&](Range rows, std::int64_t c) {
                       leaf_.update(rows.size(), at(step.base, rows, c), step.omega,
                                    at(step.diagonals.preconditioner, rows),
                                    at(step.other, rows, c), nullptr, at(step.y, rows, c));
                       return LeafSums{};
                     });
  }

  void raise_to_largest(Leaves leaves, MatrixView<const T> x, DeviceSpan<const T> weights,
                        DeviceSpan<std::uint64_t> largest, Stream& on) override {
    on.synchronize();
    team_.share(leaves.padded_rows, vector_pass_bytes<T>(leaves), [&](Range rows) {
      for (std::int64_t c = 0; c < x.cols(); ++c) {
        const std::uint64_t most = largest_of(rows.size(), at(x, rows, c), at(weights, rows));
#pragma omp critical(foxgrid_largest)
        largest.data()[c] = std::max(largest.data()[c], most);
      }
    });
  }

  void true_residual(const TrueResidual<T>& s, DeviceSpan<ExactSum> sums, Stream& on) override {
    on.synchronize();
    for_each_leaf<T>(team_, s.leaves, {s.r.cols()}, sums, [&](Range rows, std::int64_t c) {
      return leaf_true_residual(rows.size(), at(s.b, rows, c), at(s.ax, rows, c), at(s.r, rows, c),
                                at(s.diagonals, rows));
    });
  }

  void subtract_at(DeviceSpan<const std::int32_t> rows, MatrixView<const T> from, MatrixView<T> to,
                   ActiveColumns active, Stream& on) override {
    on.synchronize();
    for_each_leaf<T>(team_, {rows.size(), longest_leaf}, {to.cols(), active}, {},
                     [&](Range part, std::int64_t c) {
                       for (auto i = part.first; i < part.last; ++i)
                         to.column(c).data()[rows.data()[i]] -= from.column(c).data()[i];
                       return LeafSums{};
                     });
  }

  void set_rows(const RowValues& given, bool adds, MatrixView<T> to, Stream& on) override {
    on.synchronize();
    for (std::int64_t c = 0; c < to.cols(); ++c) {
      for (std::int64_t i = 0; i < given.rows.size(); ++i) {
        T& target = to.column(c).data()[given.rows.data()[i]];
        const double value = given.values.empty() ? 0 : given.values.data()[i];
        target = static_cast<T>(adds ? target + value : value);
      }
    }
  }

  void to_float(Leaves leaves, MatrixView<const T> from, MatrixView<float> to, ActiveColumns active,
                Stream& on) override {
    convert(leaves, from, to, active, on);
  }
  void from_float(Leaves leaves, MatrixView<const float> from, MatrixView<T> to,
                  ActiveColumns active, Stream& on) override {
    convert(leaves, from, to, active, on);
  }

  void place(const Placement<T>& to, MatrixView<const T> x, Stream& on) override {
    each_placed(to, on,
                [&]<class U>(Range rows, std::int64_t c, const std::int32_t* places, U* placed) {
                  const T* from = at(x, rows, c);
                  const T* diagonal = at(to.diagonal, rows);
                  for (std::int64_t i = 0; i < rows.size(); ++i)
                    placed[places[i]] =
                        static_cast<U>(diagonal != nullptr ? diagonal[i] * from[i] : from[i]);
                });
  }
  void take_back(const Placement<T>& from, MatrixView<T> x, Stream& on) override {
    each_placed(from, on,
                [&](Range rows, std::int64_t c, const std::int32_t* places, const auto* placed) {
                  T* to = at(x, rows, c);
                  for (std::int64_t i = 0; i < rows.size(); ++i) to[i] = placed[places[i]];
                });
  }

  [[nodiscard]] bool has_stopped(ActiveColumns active) const override {
    return !active.empty() && std::none_of(active.data(), active.data() + active.size(),
                                           std::mem_fn(&Iteration::running));
  }

 private:
  template <class Body>
  void each_placed(const Placement<T>& placement, Stream& on, const Body& body) {
    on.synchronize();
    placement.visit_placed([&](auto placed) {
      for_each_leaf<T>(team_, placement.leaves, {placed.cols(), placement.active}, {},
                       [&](Range rows, std::int64_t c) {
                         body(rows, c, at(placement.places, rows), placed.column(c).data());
                         return LeafSums{};
                       });
    });
  }

  template <class From, class To>
  void convert(Leaves leaves, MatrixView<const From> from, MatrixView<To> to, ActiveColumns active,
               Stream& on) {
    on.synchronize();
    for_each_leaf<T>(team_, leaves, {to.cols(), active}, {}, [&](Range rows, std::int64_t c) {
      std::copy_n(at(from, rows, c), rows.size(), at(to, rows, c));
      return LeafSums{};
    });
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
