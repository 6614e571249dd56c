#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "foxgrid/sparse_matrix.hpp"

namespace foxgrid {
namespace detail {
template <class T>
struct AssemblerState;
}

// Sums the contributions of finite elements. Any rank may add any element, in any order: the bits
// of the sums depend on neither.
template <class T>
class FOXGRID_EXPORT Assembler {
 public:
  // Collective. `rows` is the number of unknowns over all ranks.
  Assembler(const Context& context, std::int64_t rows);
  // Collective. For ranks that own any rows in any order, and list each once between them. The
  // matrix and the load then follow that list.
  Assembler(const Context& context, IndexSpan own_rows);
  Assembler(Assembler&& other) noexcept;
  Assembler& operator=(Assembler&& other) noexcept;
  ~Assembler();

  // For k unknowns, `matrix` is k x k, row after row, and `load` has k values. Either may be empty.
  // An unknown below the base is left out, which holds it at zero. This does not communicate and
  // does not throw: a bad element is an Error of the next collective call.
  void add(IndexSpan unknowns, std::span<const T> matrix, std::span<const T> load = {});

  // Forgets the elements, a bad one too, for the next step of a simulation. If their unknowns then
  // come again in the same order, the pattern is reused. This does not communicate.
  void clear();

  // These are collective, and give the sums so far. Rank 0 gets the load's first `local_rows`,
  // rank 1 the next, and so on.
  [[nodiscard]] SparseMatrix<T> matrix() const;
  [[nodiscard]] std::vector<T> load(std::int64_t local_rows) const;

 private:
  std::unique_ptr<detail::AssemblerState<T>> state_;
};

}  // namespace foxgrid
