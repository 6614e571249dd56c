// A new order of a distributed system's rows.
#pragma once

#include <numeric>
#include <span>
#include <vector>

#include "mpi/ghosts.hpp"
#include "sparse/row_matrix.hpp"

namespace foxgrid::detail {

// All calls are collective.
class Permutation {
 public:
  // `targets` has the new number of each of this rank's rows. The new rows are split evenly.
  Permutation(const Communicator& comm, Split from, std::vector<std::int64_t> targets)
      : comm_(&comm),
        from_(std::move(from)),
        to_(even_leaves(from_.total(), comm.size())),
        targets_(std::move(targets)) {}

  template <class T>
  [[nodiscard]] RowMatrix<T> of_matrix(const Runtime& runtime, const RowMatrix<T>& a) {
    WithGhosts<std::int64_t> renamed;
    agree(*comm_, [&] {
      renamed = {a.numbering, 0};
      std::copy(targets_.begin(), targets_.end(), &renamed[0]);
    });
    renamed.fill(*comm_, HaloPlan(runtime, a.split, a.numbering));
    std::vector<Triplet<T>> entries;
    agree(*comm_, [&] {
      entries.reserve(a.values.size());
      for (std::int32_t row = 0; row < a.local_rows(); ++row) {
        for (std::int64_t e = a.starts[row]; e < a.starts[row + 1]; ++e) {
          entries.push_back({renamed[row], renamed[a.columns[e]], a.values[e]});
        }
      }
    });
    RowMatrix<T> permuted =
        distribute_rows(runtime, assemble_rows(runtime, std::move(entries), to_));
    // From here on the new rows are split as the matrix has balanced them.
    to_ = permuted.split;
    std::vector<std::int64_t> own;
    agree(*comm_, [&] { own.resize(targets_.size()); });
    std::iota(own.begin(), own.end(), from_.of(comm_->rank()).first);
    sources_ = forward<std::int64_t>(own);
    return permuted;
  }

  // These need of_matrix() to have been called.
  template <class T>
  [[nodiscard]] std::vector<T> forward(std::span<const T> values) const {
    return send(values, targets_, to_);
  }
  template <class T>
  [[nodiscard]] std::vector<T> backward(std::span<const T> values) const {
    return send(values, sources_, from_);
  }

 private:
  template <class T>
  std::vector<T> send(std::span<const T> values, const std::vector<std::int64_t>& rows,
                      const Split& split) const {
    struct Placed {
      std::int64_t row;
      T value;
    };
    const Range own = split.of(comm_->rank());
    std::vector<Placed> placed;
    std::vector<T> result;
    agree(*comm_, [&] {
      placed.reserve(values.size());
      for (std::size_t i = 0; i < values.size(); ++i) placed.push_back({rows[i], values[i]});
      result.resize(own.size());
    });
    for (const Placed& item :
         deliver(*comm_, placed, [&](const Placed& p) { return split.owner(p.row); }).items) {
      result[item.row - own.first] = item.value;
    }
    return result;
  }

  const Communicator* comm_;
  Split from_;
  Split to_;
  std::vector<std::int64_t> targets_;
  std::vector<std::int64_t> sources_;
};

}  // namespace foxgrid::detail
