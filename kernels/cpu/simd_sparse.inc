// The product with a leaf in the sliced layout. Included by leaf_kernels.cpp.

// `Run` values from each of x[index[0]], x[index[1]], ... by single loads, which beat the gather
// instructions on AMD processors and on Intel's since their microcode was hardened.
template <int Run = 1, class D, class Index>
HWY_INLINE hn::Vec<D> gather(D d, const hn::TFromD<D>* x, const Index* index) {
  constexpr int count = static_cast<int>(hn::MaxLanes(D()));
  if constexpr (count == Run) {
    return hn::LoadU(d, x + *index);
  } else if constexpr (count == 2 * Run && sizeof(Index) == 2 &&
                       std::endian::native == std::endian::little) {
    // The number of loads limits the speed, so one fetches two indices.
    std::uint32_t both = 0;
    std::memcpy(&both, index, sizeof both);
    const hn::Half<D> half;
    return Combine(d, hn::LoadU(half, x + (both >> 16U)), hn::LoadU(half, x + (both & 0xffffU)));
  } else {
    const hn::Half<D> half;
    return Combine(d, gather<Run>(half, x, index + count / 2 / Run), gather<Run>(half, x, index));
  }
}

// xs[j] is x[index[0] + j], x[index[1] + j], ... A block's three are loaded as one, with a fourth.
template <class T, int Block, class Index>
HWY_INLINE void gather_nodes(const T* x, const Index* index, Vec<T> (&xs)[Block]) {
  const Tag<T> d;
  if constexpr (Block == 3 && lanes<T> >= 4) {
    Vec<T> even[2];
    Vec<T> odd[2];
    for (int half = 0; half < 2; ++half) {
      const Vec<T> low = gather<4>(d, x, index + half * lanes<T> / 2);
      const Vec<T> high = gather<4>(d, x, index + half * lanes<T> / 2 + lanes<T> / 4);
      even[half] = ConcatEven(d, high, low);
      odd[half] = ConcatOdd(d, high, low);
    }
    xs[0] = ConcatEven(d, even[1], even[0]);
    xs[1] = ConcatEven(d, odd[1], odd[0]);
    xs[2] = ConcatOdd(d, even[1], even[0]);
  } else {
    for (int j = 0; j < Block; ++j) xs[j] = gather(d, x + j, index);
  }
}

#if HWY_TARGET == HWY_AVX3
// Lane l is lane index[l] of `low` and `high` side by side. Highway 1.0 has no such operation.
HWY_INLINE Vec<double> pick(Vec<double> low, Vec<double> high, Vec<std::int64_t> index) {
  return {_mm512_permutex2var_pd(low.raw, index.raw, high.raw)};
}
HWY_INLINE Vec<float> pick(Vec<float> low, Vec<float> high, Vec<std::int32_t> index) {
  return {_mm512_permutex2var_ps(low.raw, index.raw, high.raw)};
}

HWY_INLINE Vec<double> gather_in_window(const double* x, const std::uint8_t* places) {
  const Tag<double> d;
  const __m128i bytes = _mm_loadl_epi64(reinterpret_cast<const __m128i*>(places));
  return pick(hn::LoadU(d, x), hn::LoadU(d, x + 8), {_mm512_maskz_cvtepu8_epi64(0xff, bytes)});
}
HWY_INLINE Vec<float> gather_in_window(const float* x, const std::uint8_t* places) {
  const Tag<float> d;
  const __m128i bytes = _mm_loadu_si128(reinterpret_cast<const __m128i*>(places));
  return pick(hn::LoadU(d, x), hn::LoadU(d, x + 16), {_mm512_maskz_cvtepu8_epi32(0xffff, bytes)});
}

// Lanes below `split` from `first` and the others from `second`, by loads of whole cache lines.
template <class T>
HWY_INLINE Vec<T> spliced(const T* first, const T* second, int split) {
  using Index = hwy::MakeSigned<T>;
  const Vec<Index> index =
      hn::Add(hn::Iota(Tag<Index>(), 0), hn::Set(Tag<Index>(), lanes<T> - split));
  return pick(hn::Load(Tag<T>(), first + split - lanes<T>), hn::Load(Tag<T>(), second + split),
              index);
}
#else
template <class T>
HWY_INLINE Vec<T> gather_in_window(const T* x, const std::uint8_t* places) {
  return gather(Tag<T>(), x, places);
}

template <class T>
HWY_INLINE Vec<T> spliced(const T* first, const T* second, int split) {
  const Tag<T> d;
  return hn::IfThenElse(hn::FirstN(d, split), hn::LoadU(d, first), hn::LoadU(d, second));
}
#endif

// The sums of a slice's rows. Its nodes take `parts` vectors.
template <class T, int Block, Summation Kind>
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
      gather_nodes(x, columns + part * lanes<T>, xs);
      add_stored(part, values, xs);
    }
  }

  HWY_INLINE void add_windowed(const T* values, const T* x, const std::uint8_t* places) {
    for (int part = 0; part < parts; ++part) {
      const Vec<T> xs[1]{gather_in_window(x, places + part * lanes<T>)};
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
        add_blocks(part, xs, [&](int i, int j) HWY_ATTR {
          const int place = (j * Block + i) * height;
          return spliced(first + place, second + place, split);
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
      if constexpr (Kind == Summation::compensated) {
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

  RowSums<T, Kind> rows_[parts][Block];
};

// Works through a leaf's runs, and through its values.
template <class T, int Block, Summation Kind, bool Prefetches>
class LeafProduct {
 public:
  HWY_INLINE LeafProduct(const T* values, const T* x, T* y, T* error,
                         const PrefetchTargets<T>& prefetched)
      : values_(values), x_(x), y_(y), error_(error), upcoming_(prefetched) {}

  HWY_INLINE void windowed(SliceRun run, const std::int32_t*& windows,
                           const std::uint8_t*& places) {
    Sums sums;
    prefetch(windows + list_prefetch_distance / 16, 64);
    prefetch(places + list_prefetch_distance, run.width * Sums::height);
    for (int step = 0; step < run.width; ++step) {
      prefetch(values_ + ahead, step_bytes);
      sums.add_windowed(values_, x_ + *windows++, places);
      values_ += Sums::step_values;
      places += Sums::height;
    }
    finish_slice(sums);
  }

  template <class Index>
  HWY_INLINE void listed(SliceRun run, const Index*& columns) {
    Sums sums;
    for (int step = 0; step < run.width; ++step) {
      prefetch(values_ + ahead, step_bytes);
      prefetch(columns + list_prefetch_distance / sizeof(Index), 1);
      sums.add_listed(values_, x_ + run.base, columns);
      values_ += Sums::step_values;
      columns += Sums::height;
    }
    finish_slice(sums);
  }

  // All lanes hold the same sum.
  HWY_INLINE void serial(SliceRun run, const std::int32_t*& list) {
    const Tag<T> d;
    const std::int32_t* const lengths = list;
    const T* value = values_;
    list += Sums::height;
    for (int row = 0; row < Sums::height; ++row) {
      RowSums<T, Kind> sum;
      sum.clear();
      for (const std::int32_t* const last = list + lengths[row]; list < last; ++list)
        sum.add_product(hn::Set(d, *value++), hn::Set(d, x_[*list]));
      y_[row_ + row] = hn::GetLane(sum.result());
      if constexpr (Kind == Summation::compensated) error_[row_ + row] = hn::GetLane(sum.error);
    }
    values_ += std::int64_t{run.width} * Sums::height;
    row_ += Sums::height;
  }

  // Slices of single rows go several at a time, which share the work of reading a step, and whose
  // sums do not wait for each other.
  HWY_INLINE void shared(SliceRun run, const SharedStep*& steps) {
    constexpr int together = Block == 1 && Kind == Summation::plain ? 4 / Sums::parts : 1;
    int left = run.slices;
    if constexpr (together > 1) {
      for (; left >= together; left -= together) shared_slices<together>(run, steps);
    }
    for (; left > 0; --left) shared_slices<1>(run, steps);
    steps += run.width;
  }

 private:
  using Sums = SliceSums<T, Block, Kind>;
  static constexpr int step_bytes = Sums::step_values * sizeof(T);
  static constexpr int ahead = prefetch_distance / sizeof(T);
  static constexpr std::int64_t far_back = core_cache_bytes / 2 / sizeof(T);

  static HWY_INLINE void prefetch(const void* memory, int bytes) {
    if constexpr (Prefetches) prefetch_lines(memory, bytes);
  }

  // Memory must stay busy during the mirrored steps, so every step asks for a share of the values
  // ahead. One miss holds up the slice, and a busy core may drop a prefetch, so each line is asked
  // for again at half the distance. What may have left the cache is asked for too: the two ends and
  // the middle of x, and the far mirrors of blocks.
  template <int Count>
  HWY_INLINE void shared_slices(SliceRun run, const SharedStep* steps) {
    constexpr int half = (Count * step_bytes / 64 + 1) / 2 * 64;
    constexpr std::int64_t rows = std::int64_t{Sums::height} * Block;
    const std::int64_t stride = std::int64_t{run.width - run.mirrored} * Sums::step_values;
    if (run.width > 0) {
      for (const std::int32_t offset : {steps[0].offset, 0, steps[run.width - 1].offset})
        prefetch(x_ + row_ + offset + ahead, Count * 64 * Block);
    }
    Sums sums[Count];
    const T* start = values_;
    const T* wanted = start + ahead;
    const auto ask_for = [&](int bytes) HWY_ATTR {
      prefetch(wanted, bytes);
      wanted += bytes / sizeof(T);
    };
    for (const SharedStep& step : std::span(steps, run.width)) {
      ask_for(half);
      if (run.mirrored == 0) ask_for(Count * step_bytes - half);
      const T* x = x_ + row_ + step.offset;
      if (step.mirrored()) {
        if (Block > 1 && step.second_place < -far_back)
          prefetch(start + step.second_place + step.first_nodes + 2 * stride, step_bytes);
        for (int s = 0; s < Count; ++s)
          sums[s].add_mirrored(step, start + s * stride, x + s * rows);
      } else {
        prefetch(start + Count * (values_ - start) + ahead / 2, Count * step_bytes);
        for (int s = 0; s < Count; ++s) sums[s].add_shared(values_ + s * stride, x + s * rows);
        values_ += Sums::step_values;
      }
    }
    values_ = start + Count * stride;
    while (wanted < values_ + ahead) ask_for(64);
    for (int s = 0; s < Count; ++s) finish_slice(sums[s]);
  }

  HWY_INLINE void finish_slice(const Sums& sums) {
    sums.store(y_, error_, row_);
    if (Prefetches && upcoming_[0] != nullptr) {
      prefetch(y_ + row_ + ahead, 64 * Block);
      for (const T* vector : upcoming_) prefetch(vector + row_, 64 * Block);
    }
    row_ += Sums::height * Block;
  }

  const T* values_;
  const T* x_;
  T* y_;
  T* error_;
  const PrefetchTargets<T>& upcoming_;
  std::int64_t row_ = 0;
};

template <class T, int Block, Summation Kind, bool Prefetches>
HWY_NOINLINE HWY_FLATTEN void multiply_slices(const SlicedLeaf& leaf, const T* values, const T* x,
                                              T* y, T* error,
                                              const PrefetchTargets<T>& prefetched) {
  LeafProduct<T, Block, Kind, Prefetches> product(values, x, y, error, prefetched);
  const std::uint8_t* in_window = leaf.in_window.data();
  const std::uint16_t* narrow = leaf.narrow.data();
  const std::int32_t* wide = leaf.wide.data();
  const SharedStep* shared = leaf.shared.data();
  for (const SliceRun run : leaf.runs) {
    if (run.indexing == Indexing::narrow) {
      product.listed(run, narrow);
    } else if (run.indexing == Indexing::wide) {
      product.listed(run, wide);
    } else if (run.indexing == Indexing::shared) {
      product.shared(run, shared);
    } else if constexpr (Block == 1) {
      if (run.indexing == Indexing::serial) {
        product.serial(run, wide);
      } else {
        product.windowed(run, wide, in_window);
      }
    }
  }
}

template <class T>
void unsort(const SlicedLeaf& leaf, const T* sorted, T* to) {
  const std::span<const std::uint16_t> places = leaf.sorted_place;
  for (std::size_t row = 0; row < places.size(); row += lanes<T>)
    hn::Store(gather(Tag<T>(), sorted, &places[row]), Tag<T>(), to + row);
}

template <class T, Summation Kind, bool Prefetches>
void multiply_leaf(const SlicedLeaf& leaf, const T* values, const T* x, T* y, T* error,
                   const PrefetchTargets<T>& prefetched) {
  const auto multiply = leaf.block == 3 ? multiply_slices<T, 3, Kind, Prefetches>
                                        : multiply_slices<T, 1, Kind, Prefetches>;
  if (leaf.sorted_place.empty()) return multiply(leaf, values, x, y, error, prefetched);
  alignas(64) std::array<T, longest_leaf> sorted;
  alignas(64) std::array<T, longest_leaf> sorted_error;
  multiply(leaf, values, x, sorted.data(), sorted_error.data(), prefetched);
  unsort(leaf, sorted.data(), y);
  if constexpr (Kind == Summation::compensated) unsort(leaf, sorted_error.data(), error);
}

template <class T>
void sliced_product(Summation kind, const SlicedLeaf& leaf, const T* values, const T* x, T* y,
                    T* error, const PrefetchTargets<T>& prefetched) {
  const auto multiply =
      kind == Summation::compensated  ? multiply_leaf<T, Summation::compensated, true>
      : kind == Summation::magnitudes ? multiply_leaf<T, Summation::magnitudes, true>
      : prefetched[0] != nullptr      ? multiply_leaf<T, Summation::plain, true>
                                      : multiply_leaf<T, Summation::plain, false>;
  multiply(leaf, values, x, y, error, prefetched);
}
