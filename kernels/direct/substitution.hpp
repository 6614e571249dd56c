// Forward and back substitution with the panels of fronts, written once for all back ends.
// pivoting.hpp says what `Threads` is.
#pragma once

#include <cmath>

#include "kernels/direct/front_kernels.hpp"

namespace foxgrid::detail {

// Lane l takes items l, l + 8, ... by fused multiply-add; then it adds lane l + 4, l + 2 and l + 1.
// The last items, if they are fewer than 8, follow one by one.
template <class T>
FOXGRID_HOST_DEVICE T tile_dot(int count, const T* a, const T* x) {
  constexpr int lanes = 8;
  T sums[lanes] = {};
  int first = 0;
  for (; first + lanes <= count; first += lanes) {
    for (int l = 0; l < lanes; ++l) sums[l] = std::fma(a[first + l], x[first + l], sums[l]);
  }
  T total =
      ((sums[0] + sums[4]) + (sums[2] + sums[6])) + ((sums[1] + sums[5]) + (sums[3] + sums[7]));
  for (; first < count; ++first) total = std::fma(a[first], x[first], total);
  return total;
}

template <class T, class Threads>
class Substitution {
 public:
  // The threads share `room`, which holds a tile's width of values.
  FOXGRID_HOST_DEVICE Substitution(Threads threads, T* room) : threads_(threads), room_(room) {}

  // y = L^-1 P y in the tile's rows, and the same in `passed`.
  FOXGRID_HOST_DEVICE void forward_diagonal(const PanelSolve<T>& step) {
    const FrontPanel<T> panel = step.front.panel(step.tile);
    const Pivot<T>* pivots = step.front.pivots_of(step.tile);
    for (int c = 0; c < step.vectors.cols(); ++c) {
      T* y = column(step.vectors, c) + panel.top;
      threads_.each(0, panel.width, [&](int i) { room_[i] = y[pivots[i].from[0]]; });
      threads_.sync();
      for (int k = 0; k + 1 < panel.width; ++k) {
        const T factor = -room_[k];
        const T* l = panel.column(0, k);
        threads_.each(k + 1, panel.width,
                      [&](int i) { room_[i] = std::fma(l[i], factor, room_[i]); });
        threads_.sync();
      }
      threads_.each(0, panel.width, [&](int i) { y[i] = column(step.passed, c)[i] = room_[i]; });
      threads_.sync();
    }
  }

  // y -= L passed, in some of the rows below the tile.
  FOXGRID_HOST_DEVICE void forward_below(const PanelSolve<T>& step, int first, int last) {
    const FrontPanel<T> panel = step.front.panel(step.tile);
    int k = 0;
    for (; k + 8 <= panel.width; k += 8) subtract_columns<8>(step, panel, k, first, last);
    for (; k + 3 <= panel.width; k += 3) subtract_columns<3>(step, panel, k, first, last);
    for (; k < panel.width; ++k) subtract_columns<1>(step, panel, k, first, last);
  }

  // Passes on the product of one lower tile's U and x.
  FOXGRID_HOST_DEVICE void backward_below(const PanelSolve<T>& step, int row_tile) {
    const FrontShape& shape = step.front.shape;
    const FrontPanel<T> panel = step.front.panel(step.tile);
    const int top = shape.rows_before(row_tile);
    threads_.apart(0, panel.width, [&](int j) {
      const T* u = panel.column(shape.sides - 1, j) + (top - panel.top);
      for (int c = 0; c < step.vectors.cols(); ++c) {
        column(step.passed, c)[step.partial_row(row_tile) + j] =
            tile_dot(shape.width(row_tile), u, column(step.vectors, c) + top);
      }
    });
  }

  FOXGRID_HOST_DEVICE void backward_diagonal(const PanelSolve<T>& step) {
    const FrontPanel<T> panel = step.front.panel(step.tile);
    divide(step, panel);
    for (int c = 0; c < step.vectors.cols(); ++c) {
      T* z = column(step.vectors, c) + panel.top;
      for (int tile = step.tile + 1; tile < step.front.shape.tiles(); ++tile) {
        const T* partial = column(step.passed, c) + step.partial_row(tile);
        threads_.each(0, panel.width, [&](int j) { z[j] -= partial[j]; });
      }
    }
    solve_upper(step, panel);
  }

  // These two give the bits of the steps above. They leave the root's border to the caller.
  FOXGRID_HOST_DEVICE void forward_subtree(const Subtrees<T>& all, Range range,
                                           MatrixView<T> vectors) {
    for (std::int64_t f = range.first; f < range.last; ++f) {
      const auto& [front, first_row] = all.fronts.data()[f];
      const FrontShape& shape = front.shape;
      for (int tile = 0; tile < shape.pivot_tiles(); ++tile) {
        const PanelSolve<T> step{front, tile, from_row(vectors, first_row),
                                 from_row(vectors, first_row + shape.start(tile))};
        forward_diagonal(step);
        forward_below(step, 0, shape.order - shape.start(tile + 1));
        threads_.sync();
      }
      for (int c = 0; c < vectors.cols() && f + 1 < range.last; ++c) {
        T* y = column(vectors, c);
        threads_.each(first_row + shape.pivots, first_row + shape.order,
                      [&](int i) { y[all.parent_rows[i]] += y[i]; });
      }
      threads_.sync();
    }
  }

  FOXGRID_HOST_DEVICE void backward_subtree(const Subtrees<T>& all, Range range,
                                            MatrixView<T> vectors) {
    for (std::int64_t f = range.last - 1; f >= range.first; --f) {
      const auto& [front, first_row] = all.fronts.data()[f];
      const FrontShape& shape = front.shape;
      for (int c = 0; c < vectors.cols() && f + 1 < range.last; ++c) {
        T* x = column(vectors, c);
        threads_.each(first_row + shape.pivots, first_row + shape.order,
                      [&](int i) { x[i] = x[all.parent_rows[i]]; });
      }
      threads_.sync();
      for (int tile = shape.pivot_tiles() - 1; tile >= 0; --tile)
        backward_panel({front, tile, from_row(vectors, first_row), {}});
    }
  }

 private:
  FOXGRID_HOST_DEVICE static T* column(MatrixView<T> vectors, int c) {
    return vectors.data() + c * vectors.stride();
  }
  FOXGRID_HOST_DEVICE static MatrixView<T> from_row(MatrixView<T> vectors, int row) {
    return {vectors.data() + row, vectors.rows() - row, vectors.cols(), vectors.stride()};
  }

  template <int Count>
  FOXGRID_HOST_DEVICE void subtract_columns(const PanelSolve<T>& step, const FrontPanel<T>& panel,
                                            int k, int first, int last) {
    const T* l = panel.column(0, k) + panel.diagonal_rows;
    const std::int64_t stride = panel.height;
    for (int c = 0; c < step.vectors.cols(); ++c) {
      T factors[Count];
      for (int j = 0; j < Count; ++j) factors[j] = -column(step.passed, c)[k + j];
      T* y = column(step.vectors, c) + panel.top + panel.diagonal_rows;
      threads_.each(first, last, [&](int i) {
        T sum = y[i];
        for (int j = 0; j < Count; ++j) sum = std::fma(l[j * stride + i], factors[j], sum);
        y[i] = sum;
      });
    }
  }

  // Of a whole front, whose columns are then read as streams.
  FOXGRID_HOST_DEVICE void backward_panel(const PanelSolve<T>& step) {
    const FrontShape& shape = step.front.shape;
    const FrontPanel<T> panel = step.front.panel(step.tile);
    divide(step, panel);
    threads_.apart(0, panel.width, [&](int j) {
      const T* u = panel.column(shape.sides - 1, j);
      for (int c = 0; c < step.vectors.cols(); ++c) {
        T* x = column(step.vectors, c) + panel.top;
        T sum = x[j];
        for (int top = panel.width; top < panel.height; top += front_tile) {
          const int left = panel.height - top;
          sum -= tile_dot(left < front_tile ? left : front_tile, u + top, x + top);
        }
        x[j] = sum;
      }
    });
    solve_upper(step, panel);
  }

  // z = D^-1 y, in the tile's rows.
  FOXGRID_HOST_DEVICE void divide(const PanelSolve<T>& step, const FrontPanel<T>& panel) {
    const Pivot<T>* pivots = step.front.pivots_of(step.tile);
    for (int c = 0; c < step.vectors.cols(); ++c) {
      T* y = column(step.vectors, c) + panel.top;
      threads_.each(0, panel.width, [&](int j) {
        room_[j] = std::fma(y[pivots[j].partner], pivots[j].coupling, y[j] * pivots[j].inverse);
      });
      threads_.sync();
      threads_.each(0, panel.width, [&](int j) { y[j] = room_[j]; });
    }
  }

  // x = Q U^-1 z, in the tile's rows.
  FOXGRID_HOST_DEVICE void solve_upper(const PanelSolve<T>& step, const FrontPanel<T>& panel) {
    const Pivot<T>* pivots = step.front.pivots_of(step.tile);
    const T* u = panel.column(step.front.shape.sides - 1, 0);
    const std::int64_t stride = panel.height;
    for (int c = 0; c < step.vectors.cols(); ++c) {
      T* x = column(step.vectors, c) + panel.top;
      threads_.each(0, panel.width, [&](int j) { room_[j] = x[j]; });
      threads_.sync();
      for (int k = panel.width - 1; k > 0; --k) {
        const T factor = -room_[k];
        threads_.each(0, k,
                      [&](int j) { room_[j] = std::fma(u[j * stride + k], factor, room_[j]); });
        threads_.sync();
      }
      threads_.each(0, panel.width, [&](int j) { x[pivots[j].from[1]] = room_[j]; });
      threads_.sync();
    }
  }

  Threads threads_;
  T* room_;
};

template <class T>
FOXGRID_HOST_DEVICE void move_row(const RowMove<T>& move, int i, std::int64_t c) {
  const int from = move.from_rows != nullptr ? move.from_rows[i] : i;
  T value = move.from.data()[c * move.from.stride() + from];
  if (move.scale != nullptr) value *= move.scale[i];
  T& target =
      move.to.data()[c * move.to.stride() + (move.to_rows != nullptr ? move.to_rows[i] : i)];
  target = move.adds ? target + value : value;
}

}  // namespace foxgrid::detail
