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

// The sums of a slice's rows. Its nodes take `parts` vectors.
template <class T, int Block, bool Compensated>
class SliceSums {
 public:
  static constexpr int height = slice_height<T>;
  static constexpr int parts = height / lanes<T>;
  static constexpr int step_values = Block * Block * height;

  HWY_INLINE SliceSums() {
    for (auto& part : rows_) {
      for (auto& row : part) row.clear();
    }
  }

  // A step where each block has its own column.
  template <class Index>
  HWY_INLINE void add_listed(const T* values, const T* x, const Index* columns) {
    for (int part = 0; part < parts; ++part) {
      Vec<T> xs[Block];
      for (int j = 0; j < Block; ++j) xs[j] = gather(Tag<T>(), x + j, columns + part * lanes<T>);
      add_stored(part, values, xs);
    }
  }

  // A step where the columns are consecutive, from x on.
  HWY_INLINE void add_shared(const T* values, const T* x) {
    for (int part = 0; part < parts; ++part) {
      Vec<T> xs[Block];
      load_run(x, part, xs);
      add_stored(part, values, xs);
    }
  }

  HWY_INLINE void add_mirrored(const SharedStep& step, const T* slice_values, const T* x) {
    const Tag<T> d;
    for (int part = 0; part < parts; ++part) {
      Vec<T> xs[Block];
      load_run(x, part, xs);
      const T* first = slice_values + step.first_place + part * lanes<T>;
      const T* second = slice_values + step.second_place + part * lanes<T>;
      const int split = step.first_nodes - part * lanes<T>;
      if (split <= 0 || split >= lanes<T>) {
        const T* only = split > 0 ? first : second;
        add_blocks(part, xs, [&](int i, int j) HWY_ATTR {
          return hn::LoadU(d, only + (j * Block + i) * height);
        });
      } else {
        const auto from_first = hn::FirstN(d, split);
        add_blocks(part, xs, [&](int i, int j) HWY_ATTR {
          const int place = (j * Block + i) * height;
          return hn::IfThenElse(from_first, hn::LoadU(d, first + place),
                                hn::LoadU(d, second + place));
        });
      }
    }
  }

  HWY_INLINE void store(T* y, T* error, std::int64_t first_row) const {
    for (int part = 0; part < parts; ++part) {
      const std::int64_t row = first_row + std::int64_t{part} * lanes<T> * Block;
      Vec<T> out[Block];
      for (int i = 0; i < Block; ++i) out[i] = rows_[part][i].result();
      store_run(out, y + row);
      if constexpr (Compensated) {
        for (int i = 0; i < Block; ++i) out[i] = rows_[part][i].error;
        store_run(out, error + row);
      }
    }
  }

 private:
  static HWY_INLINE void load_run(const T* x, int part, Vec<T> (&xs)[Block]) {
    if constexpr (Block == 1) {
      xs[0] = hn::LoadU(Tag<T>(), x + part * lanes<T>);
    } else {
      hn::LoadInterleaved3(Tag<T>(), x + part * lanes<T> * Block, xs[0], xs[1], xs[2]);
    }
  }

  static HWY_INLINE void store_run(const Vec<T> (&rows)[Block], T* to) {
    if constexpr (Block == 1) {
      hn::Store(rows[0], Tag<T>(), to);
    } else {
      hn::StoreInterleaved3(rows[0], rows[1], rows[2], Tag<T>(), to);
    }
  }

  template <class Entries>
  HWY_INLINE void add_blocks(int part, const Vec<T> (&xs)[Block], const Entries& entries) {
    for (int i = 0; i < Block; ++i) {
      for (int j = 0; j < Block; ++j) rows_[part][i].add_product(entries(i, j), xs[j]);
    }
  }

  HWY_INLINE void add_stored(int part, const T* values, const Vec<T> (&xs)[Block]) {
    add_blocks(part, xs, [&](int i, int j) HWY_ATTR {
      return hn::Load(Tag<T>(), values + (i * Block + j) * height + part * lanes<T>);
    });
  }

  RowSums<T, Compensated> rows_[parts][Block];
};

// Works through a leaf's runs, and through its values.
template <class T, int Block, bool Compensated>
class LeafProduct {
 public:
  HWY_INLINE LeafProduct(const T* values, const T* x, T* y, T* error)
      : values_(values), x_(x), y_(y), error_(error) {}

  template <class Index>
  HWY_INLINE void listed(SliceRun run, const Index*& columns) {
    Sums sums;
    for (int step = 0; step < run.width; ++step) {
      prefetch<step_bytes>(values_ + ahead);
      sums.add_listed(values_, x_ + run.base, columns);
      values_ += Sums::step_values;
      columns += Sums::height;
    }
    finish_slice(sums);
  }

  // Memory must stay busy during the mirrored steps, so every step asks for an equal share of
  // the next slice. A distant mirror is asked for too: it has left the nearest caches.
  HWY_INLINE void shared(SliceRun run, const SharedStep*& steps) {
    constexpr int half = (step_bytes / 64 + 1) / 2 * 64;
    constexpr int distant = 16384 / sizeof(T);
    const std::int64_t stride = std::int64_t{run.width - run.mirrored} * Sums::step_values;
    const std::int64_t pace = stride / std::max(run.width, 1);
    for (int slice = 0; slice < run.slices; ++slice) {
      Sums sums;
      const T* start = values_;
      const T* wanted = start + stride + ahead;
      for (const SharedStep& step : std::span(steps, run.width)) {
        prefetch<half>(wanted);
        if (pace * sizeof(T) > half) prefetch<step_bytes - half>(wanted + half / sizeof(T));
        wanted += pace;
        if (step.mirrored()) {
          if (step.first_place < -distant) {
            prefetch<step_bytes>(start + step.second_place + stride * (Block == 1 ? 4 : 1));
          }
          sums.add_mirrored(step, start, x_ + row_ + step.offset);
        } else {
          sums.add_shared(values_, x_ + row_ + step.offset);
          values_ += Sums::step_values;
        }
      }
      finish_slice(sums);
    }
    steps += run.width;
  }

 private:
  using Sums = SliceSums<T, Block, Compensated>;
  static constexpr int step_bytes = Sums::step_values * sizeof(T);
  static constexpr int ahead = prefetch_distance / sizeof(T);

  HWY_INLINE void finish_slice(const Sums& sums) {
    sums.store(y_, error_, row_);
    row_ += Sums::height * Block;
  }

  const T* values_;
  const T* x_;
  T* y_;
  T* error_;
  std::int64_t row_ = 0;
};

template <class T, int Block, bool Compensated>
HWY_NOINLINE HWY_FLATTEN void multiply_slices(const SlicedLeaf& leaf, const T* values, const T* x,
                                              T* y, T* error) {
  LeafProduct<T, Block, Compensated> product(values, x, y, error);
  const std::uint16_t* narrow = leaf.narrow.data();
  const std::int32_t* wide = leaf.wide.data();
  const SharedStep* shared = leaf.shared.data();
  for (const SliceRun run : leaf.runs) {
    if (run.indexing == Indexing::narrow) {
      product.listed(run, narrow);
    } else if (run.indexing == Indexing::wide) {
      product.listed(run, wide);
    } else {
      product.shared(run, shared);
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
