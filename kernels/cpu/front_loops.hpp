// The SIMD inner loops of FrontKernels. Each runs on the calling thread.
#pragma once

#include "kernels/direct/pivoting.hpp"

namespace foxgrid::detail::cpu {

template <class T>
struct FrontLoops {
  void (*move_columns)(const EntryMove<T>& move, Range columns);
  void (*factor_diagonal)(const PanelStep<T>& step, Pivoting pivoting);
  void (*factor_square)(const Square<T>& square);
  void (*solve_tile)(const PanelStep<T>& step, int side, int row_tile);
  void (*forward_subtree)(const Subtrees<T>& all, Range range, MatrixView<T> vectors);
  void (*backward_subtree)(const Subtrees<T>& all, Range range, MatrixView<T> vectors);
  void (*forward_diagonal)(const PanelSolve<T>& step);
  void (*forward_below)(const PanelSolve<T>& step, int first, int last);
  void (*backward_below)(const PanelSolve<T>& step, int row_tile);
  void (*backward_diagonal)(const PanelSolve<T>& step);
};

// The `Threads` of kernels/direct.
struct OneThread {
  template <class Body>
  void each(int first, int last, const Body& body) const {
#ifndef __clang__
#pragma GCC ivdep
#endif
    for (int i = first; i < last; ++i) body(i);
  }
  template <class Body>
  void apart(int first, int last, const Body& body) const {
    for (int i = first; i < last; ++i) body(i);
  }
  template <class Body>
  void one(const Body& body) const {
    body();
  }
  void sync() const {}
};

}  // namespace foxgrid::detail::cpu
