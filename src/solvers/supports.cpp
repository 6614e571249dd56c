#include "solvers/supports.hpp"

#include <algorithm>
#include <cmath>

#include "solvers/entry_checks.hpp"

namespace foxgrid::detail {

template <class T>
Supports<T>::Supports(const Runtime& runtime, std::span<const Support> given, RowMatrix<T>& a)
    : comm_(runtime.comm()),
      first_row_(a.split.of(comm_.rank()).first),
      given_(given.size()),
      halo_(runtime, a.split, a.numbering) {
  agree(comm_, [&] {
    for (const Support& support : given) {
      if (support.unknown < 0 || support.unknown >= a.split.total()) {
        throw bad_input("a support names unknown {}, but they count from 1 to {}",
                        support.unknown + 1, a.split.total());
      }
      if (!(std::abs(support.value) <= std::numeric_limits<T>::max())) {
        throw bad_input("the support of unknown {} has the value {}, which is out of range",
                        support.unknown + 1, support.value);
      }
      held_.push_back({support.unknown, support.value, comm_.rank(),
                       narrow<std::int32_t>(held_.size(), "supports on one rank")});
    }
  });
  held_ =
      deliver(comm_, held_, [&](const Held& held) { return a.split.owner(held.unknown); }).items;

  WithGhosts<std::uint8_t> is_fixed;
  std::vector<T> values;
  T largest = 0;
  agree(comm_, [&] {
    is_fixed = {a.numbering, 0};
    values.resize(a.local_rows());
    std::stable_sort(held_.begin(), held_.end(),
                     [](auto& x, auto& y) { return x.unknown < y.unknown; });
    for (std::size_t i = 0; i < held_.size(); ++i) {
      const Held& held = held_[i];
      if (i > 0 && held_[i - 1].unknown == held.unknown && held_[i - 1].value != held.value) {
        throw bad_input("unknown {} is fixed at both {} and {}", held.unknown + 1,
                        held_[i - 1].value, held.value);
      }
      is_fixed[held.unknown - first_row_] = 1;
    }
    impose(values);
    for (std::int32_t row = 0; row < a.local_rows(); ++row) {
      for (std::int64_t e = a.starts[row]; e < a.starts[row + 1]; ++e) {
        require_finite(a.values[e], "the matrix", first_row_ + row,
                       a.numbering.global(a.columns[e]));
      }
      largest = std::max(largest, a.diagonal(row));
    }
  });
  is_fixed.fill(comm_, halo_);
  largest = comm_.reduced(largest, MPI_MAX);
  agree(comm_, [&] { take_out(a, is_fixed, largest > 0 ? largest : 1); });
  removed_nonzeros_ = comm_.reduced(removed_nonzeros_, MPI_SUM);
  pull_ = removed_product(values);
}

template <class T>
void Supports<T>::take_out(RowMatrix<T>& a, const WithGhosts<std::uint8_t>& is_fixed,
                           T spare_diagonal) {
  removed_ = {a.split, a.column_split, a.numbering, {0}, {}, {}};
  RowMatrix<T> kept = removed_;
  kept.columns.reserve(a.columns.size());
  kept.values.reserve(a.values.size());
  const auto add = [](RowMatrix<T>& to, std::int32_t col, T value) {
    to.columns.push_back(col);
    to.values.push_back(value);
  };
  for (std::int32_t row = 0; row < a.local_rows(); ++row) {
    for (std::int64_t e = a.starts[row]; e < a.starts[row + 1]; ++e) {
      const bool is_removed = is_fixed[row] != 0 || is_fixed[a.columns[e]] != 0;
      add(is_removed ? removed_ : kept, a.columns[e], a.values[e]);
      removed_nonzeros_ += is_removed && a.values[e] != 0 ? 1 : 0;
    }
    if (is_fixed[row] != 0) {
      add(kept, row, a.diagonal(row) > 0 ? a.diagonal(row) : spare_diagonal);
      --removed_nonzeros_;
    }
    for (RowMatrix<T>* part : {&kept, &removed_}) part->starts.push_back(std::ssize(part->columns));
  }
  a = std::move(kept);
}

template <class T>
void Supports<T>::reduce_load(std::span<T> b) const {
  for (std::size_t row = 0; row < b.size(); ++row) b[row] = static_cast<T>(b[row] - pull_[row]);
  clear(b);
}

template <class T>
void Supports<T>::clear(std::span<T> x) const {
  for (const Held& held : held_) x[held.unknown - first_row_] = 0;
}

template <class T>
void Supports<T>::impose(std::span<T> x) const {
  for (const Held& held : held_) x[held.unknown - first_row_] = static_cast<T>(held.value);
}

template <class T>
std::vector<double> Supports<T>::removed_product(std::span<const T> x) const {
  WithGhosts<T> all;
  std::vector<double> product;
  agree(comm_, [&] {
    all = {removed_.numbering, 0};
    std::copy(x.begin(), x.end(), &all[0]);
    product.resize(x.size());
  });
  all.fill(comm_, halo_);
  for (std::int32_t row = 0; row < removed_.local_rows(); ++row) {
    for (std::int64_t e = removed_.starts[row]; e < removed_.starts[row + 1]; ++e) {
      product[row] += double{removed_.values[e]} * all[removed_.columns[e]];
    }
  }
  return product;
}

template <class T>
std::vector<double> Supports<T>::reactions(std::span<const T> b, std::span<const T> x) const {
  const std::vector<double> product = removed_product(x);
  std::vector<Held> answers = held_;
  for (std::size_t i = 0; i < answers.size(); ++i) {
    const std::int64_t row = answers[i].unknown - first_row_;
    // An unknown that was listed twice has its force once, so that the forces add up.
    answers[i].value =
        i > 0 && held_[i - 1].unknown == held_[i].unknown ? 0 : product[row] - b[row];
  }
  std::vector<double> forces(given_);
  for (const Held& answer :
       deliver(comm_, answers, [](const Held& held) { return held.giver; }).items) {
    forces[answer.index] = answer.value;
  }
  return forces;
}

template class Supports<float>;
template class Supports<double>;

}  // namespace foxgrid::detail
