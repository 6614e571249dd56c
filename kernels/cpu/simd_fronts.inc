// The loops of FrontLoops. Included by leaf_kernels.cpp.

// Most rows of a child lie in long runs in its parent.
template <class T>
void add_column(const T* HWY_RESTRICT from, const std::int32_t* rows, int count, T* HWY_RESTRICT to,
                int top) {
  constexpr int run = 4;
  int i = 0;
  for (; i + run <= count; i += run) {
    if (rows[i + run - 1] - rows[i] == run - 1) {
      T* target = to + (rows[i] - top);
      for (int l = 0; l < run; ++l) target[l] += from[i + l];
    } else {
      for (int l = 0; l < run; ++l) to[rows[i + l] - top] += from[i + l];
    }
  }
  for (; i < count; ++i) to[rows[i] - top] += from[i];
}

template <class T>
void move_columns(const EntryMove<T>& move, Range columns) {
  for (const auto& [from, to, from_top, to_top, first] :
       move.columns.subspan(columns.first, columns.size())) {
    if (move.adds && move.from_rows.empty()) {
      add_column(from + (first - from_top), move.to_rows.data() + first, move.count - first, to,
                 to_top);
    } else if (!move.adds && move.from_rows.empty() && move.to_rows.empty()) {
      std::copy_n(from + (first - from_top), move.count - first, to + (first - to_top));
    } else {
      for (int i = first; i < move.count; ++i) {
        const T value = from[(move.from_rows.empty() ? i : move.from_rows[i]) - from_top];
        T& target = to[(move.to_rows.empty() ? i : move.to_rows[i]) - to_top];
        target = move.adds ? target + value : value;
      }
    }
  }
}

// `Count` columns of a strip of rows, from column j on.
template <class T, int Count>
HWY_INLINE void solve_strip_columns(const PanelTriangle<T>& triangle, int j, T* strip) {
  const Tag<T> d;
  Vec<T> sums[Count][tile_vectors];
  const auto each_sum = [](int first, const auto& body) HWY_ATTR {
#pragma GCC unroll 4
    for (int c = 0; c < Count; ++c) {
#pragma GCC unroll 4
      for (int v = 0; v < tile_vectors; ++v) {
        if (c >= first) body(c, v);
      }
    }
  };
  const auto place = [&](int column, int v) {
    return strip + column * tile_rows<T> + v * lanes<T>;
  };
  const auto subtract = [&](int k, int first) HWY_ATTR {
    each_sum(first, [&](int c, int v) HWY_ATTR {
      sums[c][v] = fused<T>(hn::Load(d, place(k, v)), hn::Set(d, -triangle(j + c, k)), sums[c][v]);
    });
  };
  each_sum(0, [&](int c, int v) HWY_ATTR { sums[c][v] = hn::Load(d, place(j + c, v)); });
  for (int k = 0; k < j; ++k) subtract(k, 0);
#pragma GCC unroll 4
  for (int c = 0; c < Count; ++c) {
#pragma GCC unroll 4
    for (int v = 0; v < tile_vectors; ++v) hn::Store(sums[c][v], d, place(j + c, v));
    subtract(j + c, c + 1);
  }
}

template <class T>
[[gnu::flatten]] void solve_tile(const PanelStep<T>& step, int side, int row_tile) {
  constexpr int height = tile_rows<T>;
  const FrontShape& shape = step.front.shape;
  const FrontPanel<T> panel = step.front.panel(step.tile);
  const auto triangle = PanelTriangle<T>::of(step, side);
  const int rows = shape.width(row_tile);
  const int top = shape.rows_before(row_tile) - panel.top;
  alignas(64) T strip[height * front_tile];
  const auto solve_strip = [&](int first, auto count) HWY_ATTR {
    for (int j = 0; j < panel.width; ++j) {
      const T* from = panel.column(side, triangle.from(j)) + top + first;
      for (int i = 0; i < height; ++i) strip[j * height + i] = i < count ? from[i] : T{0};
    }
    int solved = 0;
    for (; solved + 4 <= panel.width; solved += 4)
      solve_strip_columns<T, 4>(triangle, solved, strip);
    for (; solved < panel.width; ++solved) solve_strip_columns<T, 1>(triangle, solved, strip);
    for (int j = 0; j < panel.width; ++j) {
      const Pivot<T> pivot = triangle.pivots[j];
      const T* w = strip + j * height;
      const T* partner = strip + pivot.partner * height;
      T* scaled = step.scaled_tile(side, row_tile) + j * rows + first;
      T* factor = panel.column(side, j) + top + first;
      OneThread().each(0, count, [&](int i) HWY_ATTR {
        scaled[i] = w[i];
        factor[i] = std::fma(partner[i], pivot.coupling, w[i] * pivot.inverse);
      });
    }
  };
  int first = 0;
  for (; first + height <= rows; first += height)
    solve_strip(first, std::integral_constant<int, height>());
  if (first < rows) solve_strip(first, rows - first);
}

// These compile the shared code for this instruction set.
template <class T>
[[gnu::flatten]] void factor_diagonal(const PanelStep<T>& step, Pivoting pivoting) {
  PivotChoice choice{};
  factor_tile(OneThread(), step, pivoting, choice);
}

template <class T>
[[gnu::flatten]] void factor_whole_square(const Square<T>& square) {
  PivotChoice choice{};
  SquareFactorization<T, OneThread>({}, square, choice).run();
}

template <class T, auto Step, class... Arguments>
[[gnu::flatten]] void substitute(Arguments... arguments) {
  alignas(64) T room[front_tile];
  (Substitution<T, OneThread>({}, room).*Step)(arguments...);
}

template <class T, class Steps = Substitution<T, OneThread>>
constexpr FrontLoops<T> front_loops{move_columns<T>,
                                    factor_diagonal<T>,
                                    factor_whole_square<T>,
                                    solve_tile<T>,
                                    substitute<T, &Steps::forward_subtree>,
                                    substitute<T, &Steps::backward_subtree>,
                                    substitute<T, &Steps::forward_diagonal>,
                                    substitute<T, &Steps::forward_below>,
                                    substitute<T, &Steps::backward_below>,
                                    substitute<T, &Steps::backward_diagonal>};
