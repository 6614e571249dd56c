// The product with a leaf in the sliced layout. Included by leaf_kernels.cpp.

// x[index[0]], x[index[1]], ... from single loads, which beat the gather instructions on AMD
// processors and on Intel's since their microcode was hardened.
template <class D, class Index>
HWY_INLINE hn::Vec<D> gather(D d, const hn::TFromD<D>* x, const Index* index) {
  constexpr int count = static_cast<int>(hn::MaxLanes(D()));
  if constexpr (count == 1) {
    return hn::LoadU(d, x + *index);
  } else {
    const hn::Half<D> half;
    return Combine(d, gather(half, x, index + count / 2), gather(half, x, index));
  }
}

// The entries of x that one vector of blocks multiplies, where the slice's rows share offsets.
template <class T, int Block>
struct SharedColumns {
  const std::int32_t* offsets;

  HWY_INLINE void load(const T* x, int step, int node, Vec<T> (&xs)[Block]) const {
    const T* first = x + offsets[step] + node * Block;
    if constexpr (Block == 1) {
      xs[0] = hn::LoadU(Tag<T>(), first);
    } else {
      hn::LoadInterleaved3(Tag<T>(), first, xs[0], xs[1], xs[2]);
    }
  }
};

// The same, where each block has its own column.
template <class T, int Block, class Index>
struct ListedColumns {
  const Index* columns;

  HWY_INLINE void load(const T* x, int step, int node, Vec<T> (&xs)[Block]) const {
    const Index* index = columns + std::int64_t{step} * slice_height<T> + node;
    for (int j = 0; j < Block; ++j) xs[j] = gather(Tag<T>(), x + j, index);
  }
};

template <class T, int Block>
HWY_INLINE void store_rows(const Vec<T> (&rows)[Block], T* to) {
  if constexpr (Block == 1) {
    hn::Store(rows[0], Tag<T>(), to);
  } else {
    hn::StoreInterleaved3(rows[0], rows[1], rows[2], Tag<T>(), to);
  }
}

template <class T, int Block, bool Compensated, class Columns>
HWY_INLINE void multiply_slice(int width, const Columns& columns, const T* values, const T* x,
                               std::int64_t first_row, T* y, T* error) {
  constexpr int height = slice_height<T>;
  constexpr int parts = height / lanes<T>;
  RowSums<T, Compensated> rows[parts][Block];
  for (auto& part : rows) {
    for (auto& row : part) row.clear();
  }
  for (int step = 0; step < width; ++step, values += Block * Block * height) {
    prefetch_ahead<sizeof(T) * Block * Block * height>(values);
    for (int part = 0; part < parts; ++part) {
      Vec<T> xs[Block];
      columns.load(x, step, part * lanes<T>, xs);
      for (int i = 0; i < Block; ++i) {
        for (int j = 0; j < Block; ++j) {
          const T* entries = values + (i * Block + j) * height + part * lanes<T>;
          rows[part][i].add_product(hn::Load(Tag<T>(), entries), xs[j]);
        }
      }
    }
  }
  for (int part = 0; part < parts; ++part) {
    const std::int64_t row = first_row + std::int64_t{part} * lanes<T> * Block;
    Vec<T> out[Block];
    for (int i = 0; i < Block; ++i) out[i] = rows[part][i].result();
    store_rows<T, Block>(out, y + row);
    if constexpr (Compensated) {
      for (int i = 0; i < Block; ++i) out[i] = rows[part][i].error;
      store_rows<T, Block>(out, error + row);
    }
  }
}

template <class T, int Block, bool Compensated>
HWY_NOINLINE void multiply_slices(const SlicedLeaf& leaf, const T* values, const T* x, T* y,
                                  T* error) {
  constexpr std::int64_t height = slice_height<T>;
  const std::uint16_t* narrow = leaf.narrow.data();
  const std::int32_t* wide = leaf.wide.data();
  std::int64_t row = 0;
  for (const SliceRun run : leaf.runs) {
    const auto multiply = [&](const auto& columns, const T* base) HWY_ATTR {
      multiply_slice<T, Block, Compensated>(run.width, columns, values, base, row, y, error);
      values += run.width * height * Block * Block;
      row += height * Block;
    };
    switch (run.indexing) {
      case Indexing::shared:
        for (int i = 0; i < run.slices; ++i) multiply(SharedColumns<T, Block>{wide}, x + row);
        wide += run.width;
        break;
      case Indexing::narrow:
        multiply(ListedColumns<T, Block, std::uint16_t>{narrow}, x + run.base);
        narrow += run.width * height;
        break;
      case Indexing::wide:
        multiply(ListedColumns<T, Block, std::int32_t>{wide}, x);
        wide += run.width * height;
        break;
    }
  }
}

template <class T>
void sliced_product(const SlicedLeaf& leaf, const T* values, const T* x, T* y, T* error) {
  if (error != nullptr) {
    if (leaf.block == 3) return multiply_slices<T, 3, true>(leaf, values, x, y, error);
    return multiply_slices<T, 1, true>(leaf, values, x, y, error);
  }
  if (leaf.block == 3) return multiply_slices<T, 3, false>(leaf, values, x, y, error);
  multiply_slices<T, 1, false>(leaf, values, x, y, error);
}
