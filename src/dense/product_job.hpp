// A planned product as Fox and the split see it: in real numbers, whatever its type.
#pragma once

#include <functional>

#include "dense/mover.hpp"
#include "dense/product_plan.hpp"

namespace foxgrid::detail::fox {

// What a step does with the values that C has.
enum class Update { overwrite, scale_by_beta, keep };

template <class T>
struct Job {
  ProductShape shape;
  Plan plan;
  int lanes = 1;       // real numbers in an entry
  MatrixView<T> a, b;  // only read
  MatrixView<T> c;
  // Queues alpha op(a) op(b) onto c, on the compute stream.
  std::function<void(MatrixView<T> a, MatrixView<T> b, Update update, MatrixView<T> c)> multiply;
  std::function<void(double share)> monitor;
  Buffer<std::byte>* scratch = nullptr;
};

// The windows of A or B, by their roles and not by how the matrix is stored.
template <class T>
class Factor {
 public:
  struct Side {
    Cut cut;
    Windows::Wanted wanted;
  };

  Factor(const FactorShape& shape, MatrixView<T> local, const Side& outer, const Side& inner,
         int rank, int lanes, IndexLists& lists)
      : matrix_{shape, local},
        k_is_rows_(shape.k_is_rows),
        outer_(outer.cut, outer.wanted, shape.outer(), rank, k_is_rows_ ? 1 : lanes, lists),
        inner_(inner.cut, inner.wanted, shape.inner(), rank, k_is_rows_ ? lanes : 1, lists) {}

  [[nodiscard]] const Distributed<T>& matrix() const { return matrix_; }
  // Only the stored columns are cut into pieces.
  [[nodiscard]] Block block(int outer_part, std::int64_t tile, int k_part, std::int64_t panel,
                            int piece = 0) const {
    if (k_is_rows_) return {&inner_.at(k_part, panel), &outer_.at(outer_part, tile, piece)};
    return {&outer_.at(outer_part, tile), &inner_.at(k_part, panel, piece)};
  }

 private:
  Distributed<T> matrix_;
  bool k_is_rows_;
  Windows outer_;
  Windows inner_;
};

// Collective. Each returns once C is complete.
template <class T>
void run_fox(Runtime& runtime, const Job<T>& job);
template <class T>
void run_split(Runtime& runtime, const Job<T>& job);

}  // namespace foxgrid::detail::fox
