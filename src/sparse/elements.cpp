#include "sparse/elements.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>

#include "mpi/delivery.hpp"

namespace foxgrid::detail {
namespace {

template <class T>
struct Element {
  std::span<const std::int64_t> unknowns;
  const T* values;
};

template <class T>
void list_elements(std::span<const std::int64_t> unknowns, const T* values,
                   std::vector<Element<T>>& to) {
  for (std::size_t at = 0; at < unknowns.size(); at += 1 + unknowns[at]) {
    to.push_back({unknowns.subspan(at + 1, unknowns[at]), values});
    values += unknowns[at] * unknowns[at];
  }
}

// An element goes whole to each other rank that has one of its rows.
template <class T>
void address_elements(const std::vector<Element<T>>& elements, const Split& split, int own_rank,
                      Mail<std::int64_t>& unknowns, Mail<T>& values) {
  std::map<int, std::vector<const Element<T>*>> wanted;
  const Range own = split.of(own_rank);
  for (const Element<T>& element : elements) {
    for (const std::int64_t row : element.unknowns) {
      if (row < 0 || own.contains(row)) continue;
      auto& list = wanted[split.owner(row)];
      if (list.empty() || list.back() != &element) list.push_back(&element);
    }
  }
  for (const auto& [rank, list] : wanted) {
    for (const Element<T>* element : list) {
      const std::int64_t count = std::ssize(element->unknowns);
      unknowns.items.push_back(count);
      unknowns.items.insert(unknowns.items.end(), element->unknowns.begin(),
                            element->unknowns.end());
      values.items.insert(values.items.end(), element->values, element->values + count * count);
    }
    unknowns.close_parcel(rank);
    values.close_parcel(rank);
  }
}

// Calls take(index, sum) for each index, in rising order.
template <class T, class Take>
void sum_terms(std::vector<Term<T>>& terms, const Take& take) {
  std::sort(terms.begin(), terms.end(), [](const Term<T>& a, const Term<T>& b) {
    return a.index != b.index ? a.index < b.index : a.value < b.value;
  });
  for (auto term = terms.begin(); term != terms.end();) {
    const std::int64_t index = term->index;
    double sum = 0;
    for (; term != terms.end() && term->index == index; ++term) sum += term->value;
    take(index, static_cast<T>(sum));
  }
}

template <class T>
Csr<T> rows_from(const std::vector<Element<T>>& elements, Range own) {
  const auto each_own_row = [&](const auto& visit) {
    for (const Element<T>& element : elements) {
      for (std::size_t i = 0; i < element.unknowns.size(); ++i) {
        if (!own.contains(element.unknowns[i])) continue;
        visit(element.unknowns[i] - own.first,
              Element<T>{element.unknowns, element.values + i * element.unknowns.size()});
      }
    }
  };
  std::vector<std::int64_t> ends(own.size() + 1);
  each_own_row([&](std::int64_t row, const Element<T>& /*part*/) { ++ends[row + 1]; });
  std::partial_sum(ends.begin(), ends.end(), ends.begin());
  std::vector<Element<T>> parts(ends.back());
  each_own_row([&](std::int64_t row, const Element<T>& part) { parts[ends[row]++] = part; });

  Csr<T> csr;
  std::vector<Term<T>> terms;
  for (std::int64_t row = 0, next = 0; row < own.size(); ++row) {
    terms.clear();
    for (; next < ends[row]; ++next) {
      const Element<T>& part = parts[next];
      for (std::size_t j = 0; j < part.unknowns.size(); ++j) {
        if (part.unknowns[j] >= 0) terms.push_back({part.unknowns[j], part.values[j]});
      }
    }
    sum_terms(terms, [&](std::int64_t col, T sum) { csr.add(col, sum); });
    csr.end_row();
  }
  return csr;
}

}  // namespace

template <class T>
void Elements<T>::add(IndexSpan unknowns, std::span<const T> matrix, std::span<const T> load) {
  const std::int64_t count = unknowns.size();
  if ((!matrix.empty() && std::ssize(matrix) != count * count) ||
      (!load.empty() && std::ssize(load) != count)) {
    throw bad_input("size mismatch: {} unknowns, {} values in the matrix, and {} in the load",
                    count, matrix.size(), load.size());
  }
  const auto is_finite = [](T value) { return std::isfinite(value); };
  if (!std::all_of(matrix.begin(), matrix.end(), is_finite) ||
      !std::all_of(load.begin(), load.end(), is_finite)) {
    throw bad_input("NaN or Inf among its values");
  }
  if (!matrix.empty()) unknowns_.push_back(count);
  for (std::int64_t i = 0; i < count; ++i) {
    const std::int64_t row = unknowns[i] < unknowns.base() ? -1 : unknowns[i] - unknowns.base();
    if (row >= rows_) {
      throw bad_input("it has the unknown {}, but the last is {}", unknowns[i],
                      rows_ - 1 + unknowns.base());
    }
    if (!matrix.empty()) unknowns_.push_back(row);
    if (!load.empty() && row >= 0) loads_.push_back({row, load[i]});
  }
  values_.insert(values_.end(), matrix.begin(), matrix.end());
}

template <class T>
Csr<T> Elements<T>::sum_rows(const Communicator& comm, const Split& split) const {
  std::vector<Element<T>> elements;
  Mail<std::int64_t> unknowns;
  Mail<T> values;
  agree(comm, [&] {
    list_elements(unknowns_, values_.data(), elements);
    address_elements(elements, split, comm.rank(), unknowns, values);
  });
  unknowns = deliver(comm, std::move(unknowns));
  values = deliver(comm, std::move(values));
  Csr<T> csr;
  agree(comm, [&] {
    list_elements<T>(unknowns.items, values.items.data(), elements);
    csr = rows_from(elements, split.of(comm.rank()));
  });
  return csr;
}

template <class T>
std::vector<T> Elements<T>::sum_load(const Communicator& comm, const Split& split) const {
  std::vector<Term<T>> terms =
      deliver(comm, loads_, [&](const Term<T>& term) { return split.owner(term.index); }).items;
  const Range own = split.of(comm.rank());
  std::vector<T> load;
  agree(comm, [&] { load.resize(own.size()); });
  sum_terms(terms, [&](std::int64_t row, T sum) { load[row - own.first] = sum; });
  return load;
}

template class Elements<float>;
template class Elements<double>;

}  // namespace foxgrid::detail
