// The factorization of a front's diagonal tile, for a matrix that is scaled to entries near 1.
//
// It is written once for all back ends. `Threads` is one thread of a CPU or a block of a GPU:
// each(first, last, body) shares out a loop, apart() does so for a body that is no SIMD lane,
// one(body) runs on one thread, and sync() is a barrier.
#pragma once

#include <cmath>

#include "kernels/direct/front_kernels.hpp"

namespace foxgrid::detail {

// A pivot of this size or less is rounding alone. Cholesky replaces it by 1, which holds that
// unknown.
template <class T>
inline constexpr T lost_pivot = sizeof(T) == 4 ? 0x1p-21 : 0x1p-46;
// In any other front, the rows below the tile may be large beside a pivot of this size. It becomes
// 1 too, and the solves make up for that.
template <class T>
inline constexpr T small_pivot = sizeof(T) == 4 ? 0x1p-9 : 0x1p-18;

// What the threads share.
struct PivotChoice {
  int row;
  int col;
  bool is_pair;  // a 2 x 2 pivot, of these two rows and columns
};

// A square matrix, which becomes L below its diagonal, and for an LU, U above it.
template <class T>
struct Square {
  T* values;
  int order;
  Pivot<T>* pivots;
  Pivoting pivoting;
  T replaced_up_to;
};

template <class T, class Threads>
class SquareFactorization {
 public:
  FOXGRID_HOST_DEVICE SquareFactorization(Threads threads, const Square<T>& square,
                                          PivotChoice& choice)
      : threads_(threads),
        n_(square.order),
        a_(square.values),
        pivots_(square.pivots),
        pivoting_(square.pivoting),
        small_(square.replaced_up_to),
        choice_(choice) {}

  FOXGRID_HOST_DEVICE void run() {
    threads_.each(0, n_, [&](int i) {
      Pivot<T>& pivot = pivots_[i];
      pivot.coupling = 0;
      pivot.partner = pivot.from[0] = pivot.from[1] = static_cast<std::int16_t>(i);
    });
    threads_.sync();
    for (int k = 0; k < n_; ++k) {
      if (pivoting_ != Pivoting::none && bring_pivot_to(k)) {
        eliminate_pair(k++);
      } else {
        eliminate(k);
      }
    }
    for (int j = 1; j < n_ && !is_symmetric(); ++j)
      threads_.each(0, j, [&](int i) { at(i, j) *= pivots_[i].inverse; });
    threads_.sync();
  }

 private:
  [[nodiscard]] FOXGRID_HOST_DEVICE bool is_symmetric() const {
    return pivoting_ != Pivoting::general;
  }
  [[nodiscard]] FOXGRID_HOST_DEVICE T& at(int i, int j) const { return a_[j * n_ + i]; }
  // A symmetric tile lives in its lower triangle.
  [[nodiscard]] FOXGRID_HOST_DEVICE T& entry(int i, int j) const {
    return is_symmetric() && i < j ? at(j, i) : at(i, j);
  }
  template <class V>
  FOXGRID_HOST_DEVICE static void exchange(V& a, V& b) {
    const V kept = a;
    a = b;
    b = kept;
  }

  // The largest diagonal entry, if it is large enough in its row and column. Otherwise the largest
  // entry of all, which in a symmetric tile makes Bunch and Parlett's 2 x 2 pivot.
  [[nodiscard]] FOXGRID_HOST_DEVICE PivotChoice choose(int k) const {
    int best = k;
    for (int i = k + 1; i < n_; ++i) {
      if (std::fabs(at(i, i)) > std::fabs(at(best, best))) best = i;
    }
    const T diagonal = std::fabs(at(best, best));
    bool is_stable = diagonal > small_;
    for (int i = k; i < n_ && is_stable; ++i) {
      is_stable =
          std::fabs(entry(i, best)) <= 4 * diagonal && std::fabs(entry(best, i)) <= 4 * diagonal;
    }
    PivotChoice choice{best, best, false};
    if (is_stable) return choice;
    T largest = 2 * (diagonal > small_ ? diagonal : small_);
    for (int j = k; j < n_; ++j) {
      for (int i = is_symmetric() ? j + 1 : k; i < n_; ++i) {
        if (!(std::fabs(at(i, j)) > largest)) continue;
        largest = std::fabs(at(i, j));
        choice = {i, j, is_symmetric()};
      }
    }
    return choice;
  }

  // Returns whether it is 2 x 2.
  FOXGRID_HOST_DEVICE bool bring_pivot_to(int k) {
    threads_.one([&] { choice_ = choose(k); });
    threads_.sync();
    const PivotChoice choice = choice_;
    if (is_symmetric()) {
      swap_symmetrically(k, choice.col);
      if (choice.is_pair) swap_symmetrically(k + 1, choice.row);
      return choice.is_pair;
    }
    threads_.one([&] {
      exchange(pivots_[k].from[0], pivots_[choice.row].from[0]);
      exchange(pivots_[k].from[1], pivots_[choice.col].from[1]);
    });
    threads_.each(0, n_, [&](int j) { exchange(at(k, j), at(choice.row, j)); });
    threads_.sync();
    threads_.each(0, n_, [&](int i) { exchange(at(i, k), at(i, choice.col)); });
    threads_.sync();
    return false;
  }

  FOXGRID_HOST_DEVICE void swap_symmetrically(int p, int q) {
    threads_.one([&] {
      exchange(at(p, p), at(q, q));
      exchange(pivots_[p].from[0], pivots_[q].from[0]);
      exchange(pivots_[p].from[1], pivots_[q].from[1]);
    });
    threads_.each(0, n_, [&](int i) {
      if (i != p && i != q) exchange(entry(i, p), entry(i, q));
    });
    threads_.sync();
  }

  FOXGRID_HOST_DEVICE void eliminate(int k) {
    const T found = at(k, k);
    const bool is_usable = (pivoting_ == Pivoting::none ? found : std::fabs(found)) > small_;
    const T inverse = is_usable ? 1 / found : 1;
    threads_.one([&] {
      pivots_[k].value = found;
      pivots_[k].inverse = inverse;
    });
    if (is_symmetric()) threads_.each(k + 1, n_, [&](int i) { at(k, i) = at(i, k); });
    threads_.each(k + 1, n_, [&](int i) { at(i, k) *= inverse; });
    threads_.sync();
    subtract_outer_product(k, k + 1);
  }

  FOXGRID_HOST_DEVICE void eliminate_pair(int k) {
    const T off = at(k + 1, k);
    const T first = at(k, k) / off;
    const T second = at(k + 1, k + 1) / off;
    const T scale = 1 / (off * std::fma(first, second, T{-1}));
    threads_.sync();
    threads_.one([&] {
      at(k + 1, k) = 0;
      for (int i = 0; i < 2; ++i) {
        pivots_[k + i].value = i == 0 ? off : -off;
        pivots_[k + i].inverse = (i == 0 ? second : first) * scale;
        pivots_[k + i].coupling = -scale;
        pivots_[k + i].partner = static_cast<std::int16_t>(k + 1 - i);
      }
    });
    threads_.each(k + 2, n_, [&](int i) {
      const T left = at(k, i) = at(i, k);
      const T right = at(k + 1, i) = at(i, k + 1);
      at(i, k) = std::fma(left, second, -right) * scale;
      at(i, k + 1) = std::fma(right, first, -left) * scale;
    });
    threads_.sync();
    subtract_outer_product(k, k + 2);
    subtract_outer_product(k + 1, k + 2);
  }

  // Column k times row k, from the rows and columns from `first` on.
  FOXGRID_HOST_DEVICE void subtract_outer_product(int k, int first) {
    const T* column = &at(0, k);
    for (int j = first; j < n_; ++j) {
      const T factor = -at(k, j);
      T* target = &at(0, j);
      threads_.each(is_symmetric() ? j : first, n_,
                    [&](int i) { target[i] = std::fma(column[i], factor, target[i]); });
    }
    threads_.sync();
  }

  Threads threads_;
  int n_;
  T* a_;
  Pivot<T>* pivots_;
  Pivoting pivoting_;
  T small_;
  PivotChoice& choice_;
};

// The diagonal tile of a panel, by way of the step's square.
template <class T, class Threads>
FOXGRID_HOST_DEVICE void factor_tile(Threads threads, const PanelStep<T>& step, Pivoting pivoting,
                                     PivotChoice& choice) {
  const FrontPanel<T> panel = step.front.panel(step.tile);
  const int n = panel.width;
  const auto each_entry = [&](const auto& body) {
    for (int j = 0; j < n; ++j) {
      threads.each(j, n, [&](int i) { body(step.square[j * n + i], panel.column(0, j)[i]); });
      if (pivoting == Pivoting::general)
        threads.each(j + 1, n, [&](int i) { body(step.square[i * n + j], panel.column(1, j)[i]); });
    }
  };
  each_entry([](T& in_square, T& in_panel) { in_square = in_panel; });
  const T small = pivoting == Pivoting::none ? lost_pivot<T> : small_pivot<T>;
  SquareFactorization<T, Threads>(
      threads, {step.square, n, step.front.pivots_of(step.tile), pivoting, small}, choice)
      .run();
  each_entry([](T& in_square, T& in_panel) { in_panel = in_square; });
}

// How solve_panel turns a row of one side into the factor's. With w_j = row[from(j)] - w_k *
// triangle(j, k), for ascending k < j, the factor gets w D^-1.
template <class T>
struct PanelTriangle {
  const T* square;
  const Pivot<T>* pivots;
  int row_step;
  int column_step;
  int permutation;

  FOXGRID_HOST_DEVICE static PanelTriangle of(const PanelStep<T>& step, int side) {
    const int n = step.front.shape.width(step.tile);
    const bool is_upper = side + 1 < step.front.shape.sides;
    return {step.square, step.front.pivots_of(step.tile), is_upper ? n : 1, is_upper ? 1 : n,
            1 - side};
  }
  [[nodiscard]] FOXGRID_HOST_DEVICE int from(int j) const { return pivots[j].from[permutation]; }
  [[nodiscard]] FOXGRID_HOST_DEVICE T operator()(int j, int k) const {
    return square[j * row_step + k * column_step];
  }
};

}  // namespace foxgrid::detail
