// Arithmetic that rounds the same way on every target. Included by leaf_kernels.cpp.

namespace hn = hwy::HWY_NAMESPACE;

template <class T>
using Tag = hn::ScalableTag<T>;
template <class T>
using Vec = hn::Vec<Tag<T>>;
template <class T>
constexpr int lanes = static_cast<int>(hn::MaxLanes(Tag<T>()));

// a * b + c with one rounding. Highway's MulAdd rounds twice where the target has no FMA.
template <class T>
HWY_INLINE Vec<T> fused(Vec<T> a, Vec<T> b, Vec<T> c) {
#if HWY_TARGET == HWY_EMU128 || HWY_TARGET == HWY_SCALAR
  const Tag<T> d;
  std::array<T, lanes<T>> as, bs, cs;
  hn::StoreU(a, d, as.data());
  hn::StoreU(b, d, bs.data());
  hn::StoreU(c, d, cs.data());
  for (int i = 0; i < lanes<T>; ++i) cs[i] = std::fma(as[i], bs[i], cs[i]);
  return hn::LoadU(d, cs.data());
#else
  return hn::MulAdd(a, b, c);
#endif
}

// The running sums of some rows of a product. If compensated, `sum` is what rounding each
// product and each addition gives, and `error` gathers what those roundings lost (Ogita, Rump
// and Oishi's Dot2), so the two together have twice the precision.
template <class T, Summation Kind>
struct RowSums {
  Vec<T> sum;
  Vec<T> error;

  HWY_INLINE void clear() { sum = error = hn::Zero(Tag<T>()); }

  HWY_INLINE void add(Vec<T> term) {
    const Vec<T> next = hn::Add(sum, term);
    if constexpr (Kind == Summation::compensated) {
      const Vec<T> taken = hn::Sub(next, sum);
      error = hn::Add(error, hn::Add(hn::Sub(sum, hn::Sub(next, taken)), hn::Sub(term, taken)));
    }
    sum = next;
  }

  HWY_INLINE void add_product(Vec<T> a, Vec<T> x) {
    if constexpr (Kind == Summation::compensated) {
      const Vec<T> product = hn::Mul(a, x);
      error = hn::Add(error, fused<T>(a, x, hn::Neg(product)));
      add(product);
    } else if constexpr (Kind == Summation::magnitudes) {
      sum = fused<T>(hn::Abs(a), hn::Abs(x), sum);
    } else {
      sum = fused<T>(a, x, sum);
    }
  }

  // Adding zero turns -0 into +0. The zeros that pad a layout could do so or not, depending on
  // the layout, and so on the ranks.
  [[nodiscard]] HWY_INLINE Vec<T> result() const { return hn::Add(sum, hn::Zero(Tag<T>())); }
};

// A leaf's dot product, in the order that kernels/base/leaves.hpp lays down.
template <class T>
struct LaneSums {
  static constexpr int parts = sum_lanes / lanes<T>;
  Vec<T> part[parts];

  HWY_INLINE void clear() {
#pragma GCC unroll 8
    for (Vec<T>& p : part) p = hn::Zero(Tag<T>());
  }

  HWY_INLINE void add_product(int index, Vec<T> a, Vec<T> b) {
    part[index] = fused<T>(a, b, part[index]);
  }

  [[nodiscard]] HWY_INLINE double total() const {
    std::array<T, lanes<T>> lane;
    hn::StoreU(folded<1>(0), Tag<T>(), lane.data());
    for (int half = lanes<T> / 2; half > 0; half /= 2) {
      for (int i = 0; i < half; ++i) lane[i] += lane[i + half];
    }
    return lane[0];
  }

  // Part `index`, once they have been halved down to `Left`. A loop would keep them in memory.
  template <int Left>
  [[nodiscard]] HWY_INLINE Vec<T> folded(int index) const {
    if constexpr (Left == parts) {
      return part[index];
    } else {
      return hn::Add(folded<2 * Left>(index), folded<2 * Left>(index + Left));
    }
  }
};
