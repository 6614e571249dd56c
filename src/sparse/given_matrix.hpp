// A caller's sparse matrix: its rows as the solvers want them, and the way there for new values.
#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "sparse/owned_rows.hpp"
#include "sparse/row_matrix.hpp"

namespace foxgrid::detail {

// Copies share all that depends on the pattern alone, but for the rows' own lists.
template <class T>
class GivenMatrix {
 public:
  // Collective. From valid rows, which are those of `owned` or else follow the lower ranks'. A
  // row's columns may come in any order, and repeats are summed.
  GivenMatrix(const Runtime& runtime, Csr<T> csr, std::shared_ptr<const OwnedRows> owned = nullptr);

  [[nodiscard]] const RowMatrix<T>& rows() const { return rows_; }
  // The same for any partition.
  [[nodiscard]] std::uint64_t pattern_hash() const { return pattern_hash_; }
  [[nodiscard]] const std::shared_ptr<const OwnedRows>& owned_rows() const { return owned_; }

  // Collective. They are in the order of the first ones. If it throws, those stay.
  void set_values(const Communicator& comm, std::span<const T> values);

 private:
  // From the caller's entries to those of rows_.
  struct Route {
    std::int64_t given_entries = 0;
    std::vector<std::int64_t> sorted_places;  // empty if the rows came sorted and without repeats
    RowPartition sorted;                      // the entries, once they are so
    RowPartition held;
    std::optional<ScatterPlan> to_owned;  // from `held` to `sorted`, unless that keeps their order
  };

  RowMatrix<T> deal_out_owned(const Runtime& runtime, Csr<T> csr, Route& route) const;

  std::shared_ptr<const OwnedRows> owned_;
  std::shared_ptr<const Route> route_;
  RowMatrix<T> rows_;
  std::uint64_t pattern_hash_ = 0;
  std::vector<T> sorted_values_;  // these two are scratch
  std::vector<T> room_;
};

}  // namespace foxgrid::detail
