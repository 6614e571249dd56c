// The vector steps of LeafKernels. Included by leaf_kernels.cpp.

// Some processors' own prefetching falls far short of what memory can give. Each line is asked for
// twice, as a busy core may drop a prefetch.
template <class T>
HWY_INLINE void prefetch_lanes(const T* vector, std::int64_t row, std::int64_t ahead) {
  if (vector == nullptr) return;
  prefetch_lines(vector + row + ahead, sum_lanes * sizeof(T));
  prefetch_lines(vector + row + 2 * ahead, sum_lanes * sizeof(T));
}

template <class T>
LeafSums dot(std::int64_t n, const T* x, const T* y) {
  const Tag<T> d;
  LaneSums<T> xy;
  xy.clear();
  for (std::int64_t row = 0; row < n; row += sum_lanes) {
    for (int part = 0; part < xy.parts; ++part) {
      const std::int64_t i = row + std::int64_t{part} * lanes<T>;
      xy.add_product(part, hn::Load(d, x + i), hn::Load(d, y + i));
    }
  }
  return {xy.total()};
}

// diagonal * v, where a null diagonal is the identity.
template <class T>
HWY_INLINE Vec<T> scaled(const T* diagonal, std::int64_t i, Vec<T> v) {
  return diagonal != nullptr ? hn::Mul(hn::Load(Tag<T>(), diagonal + i), v) : v;
}

template <class T>
LeafSums update_residual(std::int64_t n, const T* from, T alpha, const T* q, T* r, T* z,
                         LeafDiagonals<T> diagonals, std::int64_t ahead) {
  const Tag<T> d;
  const Vec<T> minus_alpha = hn::Set(d, -alpha);
  LaneSums<T> rr;
  LaneSums<T> rz;
  rr.clear();
  rz.clear();
  for (std::int64_t row = 0; row < n; row += sum_lanes) {
    if (ahead != 0) {
      for (const T* vector : {from, q, diagonals.weights, diagonals.preconditioner})
        prefetch_lanes(vector, row, ahead);
    }
#pragma GCC unroll 8
    for (int part = 0; part < rr.parts; ++part) {
      const std::int64_t i = row + std::int64_t{part} * lanes<T>;
      const Vec<T> next = fused<T>(minus_alpha, hn::Load(d, q + i), hn::Load(d, from + i));
      hn::Store(next, d, r + i);
      const Vec<T> weighed = scaled(diagonals.weights, i, next);
      rr.add_product(part, weighed, weighed);
      const Vec<T> zs = scaled(diagonals.preconditioner, i, next);
      if (z != nullptr) hn::Store(zs, d, z + i);
      rz.add_product(part, hn::Abs(next), hn::Abs(zs));
    }
  }
  return {rr.total(), rz.total()};
}

template <class T>
void update_direction(std::int64_t n, T alpha, T beta, const T* z, T* p, T* x) {
  const Tag<T> d;
  const Vec<T> alphas = hn::Set(d, alpha);
  const Vec<T> betas = hn::Set(d, beta);
  for (std::int64_t i = 0; i < n; i += lanes<T>) {
    const Vec<T> direction = hn::Load(d, p + i);
    hn::Store(fused<T>(alphas, direction, hn::Load(d, x + i)), d, x + i);
    hn::Store(fused<T>(betas, direction, hn::Load(d, z + i)), d, p + i);
  }
}

template <class T>
void correct(std::int64_t n, const T* preconditioner, const T* r, T* x) {
  const Tag<T> d;
  for (std::int64_t i = 0; i < n; i += lanes<T>) {
    const Vec<T> z = scaled(preconditioner, i, hn::Load(d, r + i));
    hn::Store(hn::Add(hn::Load(d, x + i), z), d, x + i);
  }
}

template <class T>
void axpy(std::int64_t n, const T* base, T a, const T* x, T* y) {
  const Tag<T> d;
  const Vec<T> as = hn::Set(d, a);
  for (std::int64_t i = 0; i < n; i += lanes<T>) {
    const Vec<T> xs = hn::Load(d, x + i);
    hn::Store(base != nullptr ? fused<T>(as, xs, hn::Load(d, base + i)) : hn::Mul(as, xs), d,
              y + i);
  }
}

template <class T>
void update(std::int64_t n, const T* base, T omega, const T* diagonal, const T* other, const T* ax,
            T* y) {
  const Tag<T> d;
  for (std::int64_t i = 0; i < n; i += lanes<T>) {
    const auto load = [&](const T* from) HWY_ATTR {
      return from != nullptr ? hn::Load(d, from + i) : hn::Zero(d);
    };
    const Vec<T> step = scaled(diagonal, i, hn::Set(d, omega));
    hn::Store(fused<T>(step, hn::Sub(load(other), load(ax)), load(base)), d, y + i);
  }
}

// Each vector's leaf is read in one run, while the next one's is asked for.
template <class T>
void basis_dots(std::int64_t n, const BasisLeaf<T>& basis, const T* x, ExactSum* sums) {
  const Tag<T> d;
  for (std::int64_t k = 0; k < basis.count; ++k) {
    const T* vector = basis.first + k * basis.stride;
    const T* next = k + 1 < basis.count ? vector + basis.stride : basis.first + basis.ahead;
    LaneSums<T> dot;
    dot.clear();
    for (std::int64_t row = 0; row < n; row += sum_lanes) {
      if (basis.ahead != 0) prefetch_lines(next + row, sum_lanes * sizeof(T));
#pragma GCC unroll 8
      for (int part = 0; part < dot.parts; ++part) {
        const std::int64_t i = row + std::int64_t{part} * lanes<T>;
        dot.add_product(part, hn::Load(d, x + i), hn::Load(d, vector + i));
      }
    }
    sums[k].add(dot.total());
  }
}

template <class T>
void add_combination(std::int64_t n, const BasisLeaf<T>& basis, const double* coefficients, T* y) {
  const Tag<T> d;
  for (std::int64_t k = 0; k < basis.count; ++k) {
    const T* vector = basis.first + k * basis.stride;
    const T* next = k + 1 < basis.count ? vector + basis.stride : basis.first + basis.ahead;
    const Vec<T> coefficient = hn::Set(d, static_cast<T>(coefficients[k]));
    for (std::int64_t row = 0; row < n; row += sum_lanes) {
      if (basis.ahead != 0) prefetch_lines(next + row, sum_lanes * sizeof(T));
#pragma GCC unroll 8
      for (std::int64_t i = row; i < row + sum_lanes; i += lanes<T>)
        hn::Store(fused<T>(coefficient, hn::Load(d, vector + i), hn::Load(d, y + i)), d, y + i);
    }
  }
}
