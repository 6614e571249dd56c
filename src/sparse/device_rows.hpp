#pragma once

#include <algorithm>
#include <span>
#include <vector>

#include "kernels/sparse/conversions.hpp"
#include "kernels/sparse/sparse_kernels.hpp"
#include "mpi/runtime.hpp"

namespace foxgrid::detail {

// `factor` times some rows, as a block in the device's memory. It keeps the range `columns`, which
// must hold all of their entries.
template <class T>
CsrBlock<T> uploaded_rows(Runtime& runtime, const LocalRows<T>& a, Range rows, Range columns,
                          T factor) {
  const Range entries{a.starts[rows.first], a.starts[rows.last]};
  narrow<std::int32_t>(entries.size(), "entries on one rank");
  const auto upload_as = [&]<class To>(To /*type*/, auto list, Range part, const auto& change) {
    std::vector<To> changed(part.size());
    std::transform(list.begin() + part.first, list.begin() + part.last, changed.begin(),
                   [&](auto item) { return static_cast<To>(change(item)); });
    return uploaded(runtime.device(), changed, runtime.compute());
  };
  return {static_cast<std::int32_t>(rows.size()), static_cast<std::int32_t>(columns.size()),
          upload_as(std::int32_t{}, a.starts, {rows.first, rows.last + 1},
                    [&](std::int64_t start) { return start - entries.first; }),
          upload_as(std::int32_t{}, a.columns, entries,
                    [&](std::int32_t column) { return column - columns.first; }),
          upload_as(T{}, a.values, entries, [&](T value) { return factor * value; })};
}

}  // namespace foxgrid::detail
