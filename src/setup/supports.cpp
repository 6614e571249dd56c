#include "setup/supports.hpp"

#include <algorithm>
#include <cmath>

#include "setup/entry_checks.hpp"

namespace foxgrid::detail {

template <class T>
Supports<T>::Supports(Runtime& runtime, std::span<const Support> given, const RowPattern& a)
    : runtime_(runtime),
      comm_(runtime.comm()),
      removed_{a.partition, a.column_partition, a.numbering, {0}, {}},
      first_row_(a.partition.of(comm_.rank()).first),
      halo_(runtime, a.partition, a.numbering),
      held_(send_to_owners(given)) {
  agree(comm_, [&] {
    given_.assign(given.begin(), given.end());
    is_fixed_ = {a.numbering, 0};
  });
  for (const Held& held : held_) is_fixed_[held.unknown - first_row_] = 1;
  is_fixed_.fill(comm_, halo_);
  agree(comm_, [&] {
    for (std::int32_t row = 0; row < a.local_rows(); ++row) {
      for (std::int64_t e = a.starts[row]; e < a.starts[row + 1]; ++e) {
        if (is_fixed_[row] != 0 || is_fixed_[a.columns[e]] != 0)
          removed_.columns.push_back(a.columns[e]);
      }
      if (is_fixed_[row] != 0 || std::ssize(removed_.columns) > removed_.starts.back())
        touched_rows_.push_back(row);
      removed_.starts.push_back(std::ssize(removed_.columns));
    }
  });
}

template <class T>
auto Supports<T>::send_to_owners(std::span<const Support> given) const -> std::vector<Held> {
  const RowPartition& rows = removed_.partition;
  std::vector<Held> held;
  agree(comm_, [&] {
    for (const Support& support : given) {
      if (support.unknown < 0 || support.unknown >= rows.total()) {
        throw bad_input("a support names unknown {}, but they count from 1 to {}",
                        support.unknown + 1, rows.total());
      }
      if (!(std::abs(support.value) <= std::numeric_limits<T>::max())) {
        throw bad_input("the support of unknown {} has the value {}, which is out of range",
                        support.unknown + 1, support.value);
      }
      held.push_back({support.unknown, support.value, comm_.rank(),
                      narrow<std::int32_t>(held.size(), "supports on one rank")});
    }
  });
  held = deliver(comm_, held, [&](const Held& one) { return rows.owner(one.unknown); }).items;
  agree(comm_, [&] {
    std::stable_sort(held.begin(), held.end(),
                     [](auto& x, auto& y) { return x.unknown < y.unknown; });
    const auto clash = std::adjacent_find(held.begin(), held.end(), [](auto& x, auto& y) {
      return x.unknown == y.unknown && x.value != y.value;
    });
    if (clash != held.end()) {
      throw bad_input("unknown {} is fixed at both {} and {}", clash->unknown + 1, clash[0].value,
                      clash[1].value);
    }
  });
  return held;
}

// Deals out a list with an item for each entry. The rows that no support touches are copied in
// runs.
template <class T>
template <class V, class Diagonal>
void Supports<T>::deal(const RowPattern& a, const std::vector<V>& list, std::vector<V>& free,
                       std::vector<V>& removed, const Diagonal& diagonal_of) const {
  free.clear();
  removed.clear();
  free.reserve(list.size() - removed_.columns.size() + held_.size());
  std::int64_t e = 0;
  for (const std::int32_t row : touched_rows_) {
    free.insert(free.end(), list.begin() + e, list.begin() + a.starts[row]);
    for (e = a.starts[row]; e < a.starts[row + 1]; ++e)
      (is_fixed_[row] != 0 || is_fixed_[a.columns[e]] != 0 ? removed : free).push_back(list[e]);
    if (is_fixed_[row] != 0) free.push_back(diagonal_of(row));
  }
  free.insert(free.end(), list.begin() + e, list.end());
}

// For a fixed unknown that has no positive diagonal entry of its own.
template <class T>
T Supports<T>::spare_diagonal(const RowMatrix<T>& a) const {
  const bool is_needed = std::any_of(held_.begin(), held_.end(), [&](const Held& held) {
    return !(a.diagonal(static_cast<std::int32_t>(held.unknown - first_row_)) > 0);
  });
  if (!comm_.any(is_needed)) return 1;
  T largest = 0;
  for (std::int32_t row = 0; row < a.local_rows(); ++row) {
    if (std::isfinite(a.diagonal(row))) largest = std::max(largest, a.diagonal(row));
  }
  largest = comm_.reduced(largest, MPI_MAX);
  return largest > 0 ? largest : 1;
}

template <class T>
void Supports<T>::take_out(const RowMatrix<T>& a, SupportedMatrix<T>& parts) const {
  const T spare = spare_diagonal(a);
  std::int64_t nonzeros = 0;
  agree(comm_, [&] {
    if (parts.free.starts.empty()) {
      RowPattern free{a.partition, a.column_partition, a.numbering, a.starts, {}};
      for (std::int64_t row = 0, fixed = 0; row < a.local_rows(); ++row) {
        fixed += is_fixed_[row];
        free.starts[row + 1] += fixed - removed_.starts[row + 1];
      }
      std::vector<std::int32_t> unused;
      deal(a, a.columns, free.columns, unused, [](std::int32_t row) { return row; });
      parts.free = {std::move(free), {}};
    }
    deal(a, a.values, parts.free.values, parts.removed,
         [&](std::int32_t row) { return a.diagonal(row) > 0 ? a.diagonal(row) : spare; });
    for (const std::int32_t row : touched_rows_) {
      nonzeros -= is_fixed_[row];
      for (std::int64_t e = removed_.starts[row]; e < removed_.starts[row + 1]; ++e) {
        require_finite(parts.removed[e], "the matrix", first_row_ + row,
                       a.numbering.global(removed_.columns[e]));
        nonzeros += parts.removed[e] != 0 ? 1 : 0;
      }
    }
  });
  parts.removed_nonzeros = comm_.reduced(nonzeros, MPI_SUM);
}

template <class T>
auto Supports<T>::terms_for(const std::vector<Held>& held, std::vector<T> removed,
                            const RowOrder& order) const -> Terms {
  const bool has_values = comm_.any(
      std::any_of(held.begin(), held.end(), [](const Held& one) { return one.value != 0; }));
  std::vector<std::uint8_t> is_fixed;
  std::vector<T> values;
  std::vector<double> lifting;
  agree(comm_, [&] {
    is_fixed.assign(&is_fixed_[0], &is_fixed_[removed_.local_rows()]);
    values.resize(has_values ? is_fixed.size() : 0);
  });
  is_fixed = order.to_solver(std::move(is_fixed));
  if (has_values) {
    for (const Held& one : held) values[one.unknown - first_row_] = static_cast<T>(one.value);
    lifting = order.to_solver(multiply_removed(removed, values));
    values = order.to_solver(std::move(values));
  }

  Terms terms{std::move(removed)};
  agree(comm_, [&] {
    std::vector<std::int32_t> fixed_rows, lifted_rows;
    std::vector<double> fixed_values, additions;
    for (std::int32_t row = 0; row < std::ssize(is_fixed); ++row) {
      if (is_fixed[row] != 0) {
        fixed_rows.push_back(row);
        if (has_values) fixed_values.push_back(values[row]);
      } else if (has_values && lifting[row] != 0) {
        lifted_rows.push_back(row);
        additions.push_back(-lifting[row]);
      }
    }
    const auto on_device = [&](const auto& list) {
      return uploaded(runtime_.device(), list, runtime_.compute());
    };
    terms.fixed_rows = on_device(fixed_rows);
    terms.fixed_values = on_device(fixed_values);
    terms.lifted_rows = on_device(lifted_rows);
    terms.lifting = on_device(additions);
  });
  return terms;
}

template <class T>
void Supports<T>::set_values(std::span<const double> values, const RowOrder& order) {
  std::vector<Support> given;
  std::vector<T> removed;
  agree(comm_, [&] {
    if (values.size() != given_.size()) {
      throw bad_input("size mismatch: rank {} gave {} supports, but now {} values", comm_.rank(),
                      given_.size(), values.size());
    }
    for (std::size_t i = 0; i < values.size(); ++i) given.push_back({given_[i].unknown, values[i]});
    removed = terms_.removed;
  });
  std::vector<Held> held = send_to_owners(given);
  terms_ = terms_for(held, std::move(removed), order);
  held_ = std::move(held);
}

template <class T>
void Supports<T>::reduce_load(Vector<T>& b) const {
  vector_kernels<T>(runtime_).set_rows({terms_.lifted_rows.span(), terms_.lifting.span()}, true,
                                       b.view(), runtime_.compute());
  clear(b);
}

template <class T>
void Supports<T>::clear(Vector<T>& x) const {
  vector_kernels<T>(runtime_).set_rows({terms_.fixed_rows.span()}, false, x.view(),
                                       runtime_.compute());
}

template <class T>
void Supports<T>::impose(Vector<T>& x) const {
  vector_kernels<T>(runtime_).set_rows({terms_.fixed_rows.span(), terms_.fixed_values.span()},
                                       false, x.view(), runtime_.compute());
}

template <class T>
std::vector<double> Supports<T>::multiply_removed(const std::vector<T>& removed,
                                                  std::span<const T> x) const {
  WithGhosts<T> all;
  std::vector<double> product;
  agree(comm_, [&] {
    all = {removed_.numbering, 0};
    std::copy(x.begin(), x.end(), &all[0]);
    product.resize(x.size());
  });
  all.fill(comm_, halo_);
  for (const std::int32_t row : touched_rows_) {
    for (std::int64_t e = removed_.starts[row]; e < removed_.starts[row + 1]; ++e)
      product[row] += double{removed[e]} * all[removed_.columns[e]];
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
  std::vector<double> forces(given_.size());
  for (const Held& answer :
       deliver(comm_, answers, [](const Held& held) { return held.giver; }).items) {
    forces[answer.index] = answer.value;
  }
  return forces;
}

template class Supports<float>;
template class Supports<double>;

}  // namespace foxgrid::detail
