// The dense products of LeafKernels. Included by leaf_kernels.cpp.

template <class T, Summation Kind>
HWY_INLINE void multiply_panel(std::int64_t cols, const T* panel, const T* x, T* y, T* error) {
  const Tag<T> d;
  constexpr int parts = panel_height / lanes<T>;
  RowSums<T, Kind> rows[parts];
  for (auto& part : rows) part.clear();
  for (std::int64_t col = 0; col < cols; ++col, panel += panel_height) {
    prefetch_lines(panel + prefetch_distance / sizeof(T), panel_height * sizeof(T));
    const Vec<T> xs = hn::Set(d, x[col]);
    for (int part = 0; part < parts; ++part) {
      rows[part].add_product(hn::Load(d, panel + part * lanes<T>), xs);
    }
  }
  for (int part = 0; part < parts; ++part) {
    hn::Store(rows[part].result(), d, y + part * lanes<T>);
    if constexpr (Kind == Summation::compensated)
      hn::Store(rows[part].error, d, error + part * lanes<T>);
  }
}

template <class T>
void panel_product(Summation kind, std::int64_t cols, const T* panel, const T* x, T* y, T* error) {
  if (kind == Summation::plain)
    return multiply_panel<T, Summation::plain>(cols, panel, x, y, error);
  if (kind == Summation::magnitudes)
    return multiply_panel<T, Summation::magnitudes>(cols, panel, x, y, error);
  multiply_panel<T, Summation::compensated>(cols, panel, x, y, error);
}

template <class T>
void add_partials(std::int64_t n, std::int64_t count, std::int64_t stride, const T* partials,
                  const T* errors, T* y, T* error) {
  const Tag<T> d;
  for (std::int64_t i = 0; i < n; i += lanes<T>) {
    RowSums<T, Summation::compensated> rows;
    rows.clear();
    for (std::int64_t k = i; k < count * stride; k += stride) {
      rows.add(hn::Load(d, partials + k));
      if (error != nullptr) rows.error = hn::Add(rows.error, hn::Load(d, errors + k));
    }
    hn::Store(rows.result(), d, y + i);
    if (error != nullptr) hn::Store(rows.error, d, error + i);
  }
}
