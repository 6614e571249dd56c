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
