#include "dense/product_check.hpp"

#include <cmath>
#include <limits>

namespace foxgrid::detail {
namespace {

using Rows = std::vector<ProbeRow>;

// X for this rank's indices. No entry is small, and no two are likely to cancel an error.
Rows probes(const Axis& axis) {
  Rows x(axis.count());
  for (std::int64_t i = 0; i < std::ssize(x); ++i) {
    for (int p = 0; p < ProbeRow::probes; ++p) {
      const std::uint64_t bits = hash_pair(axis.global(i), p);
      const long double magnitude = 0.5L + static_cast<long double>(bits >> 12U) * 0x1p-53L;
      x[i].value[p] = (bits & 1U) != 0 ? magnitude : -magnitude;
    }
  }
  return x;
}

// Collective. Sums all ranks' parts of a vector, and returns the entries of `to`. It works
// through a window, so that no rank holds the whole.
Rows add_up(const Communicator& comm, const Rows& parts, const Axis& from, const Axis& to) {
  constexpr std::int64_t length = 1 << 15;
  constexpr int width = ProbeRow::probes + 1;
  Rows sums;
  agree(comm, [&] { sums.resize(to.count()); });
  std::vector<long double> window;
  for (std::int64_t first = 0; first < from.size; first += length) {
    const Range indices = overlap({first, first + length}, {0, from.size});
    window.assign(indices.size() * width, 0);
    for (auto i = from.local(indices).first; i < from.local(indices).last; ++i) {
      long double* row = &window[(from.global(i) - first) * width];
      *std::copy(parts[i].value.begin(), parts[i].value.end(), row) = parts[i].size;
    }
    comm.reduce(std::span(window), MPI_SUM);
    for (auto i = to.local(indices).first; i < to.local(indices).last; ++i) {
      const long double* row = &window[(to.global(i) - first) * width];
      std::copy_n(row, ProbeRow::probes, sums[i].value.begin());
      sums[i].size = row[ProbeRow::probes];
    }
  }
  return sums;
}

template <class T>
BlockCyclic layout_of(const Operand<T>& m) {
  return m.transposed ? m.matrix.layout.transposed() : m.matrix.layout;
}

// Collective. op(M) x for the rows of `to`. Each entry adds size_of(entry, x's row) to the size.
template <class T, class Size>
Rows times(Runtime& runtime, const Operand<T>& m, const Rows& x, const Axis& to,
           const Size& size_of) {
  Rows y;
  agree(runtime.comm(), [&] {
    y.resize(layout_of(m).rows.count());
    for_each_column(runtime, m.matrix.local, [&](std::int64_t j, std::span<const T> column) {
      for (std::int64_t i = 0; i < std::ssize(column); ++i) {
        const long double entry = column[i];
        const ProbeRow& factor = x[m.transposed ? i : j];
        ProbeRow& sum = y[m.transposed ? j : i];
        for (int p = 0; p < ProbeRow::probes; ++p) sum.value[p] += entry * factor.value[p];
        sum.size += size_of(entry, factor);
      }
    });
  });
  return add_up(runtime.comm(), y, layout_of(m).rows, to);
}

// Collective. op(M) X, with each row's 2-norm as its size.
template <class T>
Rows probe(Runtime& runtime, const Operand<T>& m, const Axis& to) {
  Rows x;
  agree(runtime.comm(), [&] { x = probes(layout_of(m).cols); });
  Rows y =
      times(runtime, m, x, to, [](long double entry, const ProbeRow&) { return entry * entry; });
  for (ProbeRow& row : y) row.size = std::sqrt(row.size);
  return y;
}

void add_scaled(Rows& sum, long double factor, const Rows& term) {
  for (std::size_t i = 0; i < sum.size(); ++i) {
    for (int p = 0; p < ProbeRow::probes; ++p) sum[i].value[p] += factor * term[i].value[p];
    sum[i].size += std::abs(factor) * term[i].size;
  }
}

}  // namespace

template <class T>
ProductCheck<T>::ProductCheck(Runtime& runtime, T alpha, Operand<T> a, Operand<T> b, T beta,
                              GridView<const T> c)
    : runtime_(runtime), k_(layout_of(a).cols.size) {
  const Axis& rows = c.layout.rows;
  agree(runtime.comm(), [&] { expected_.resize(rows.count()); });
  if (alpha != 0 && k_ > 0) {
    const Rows bx = probe(runtime, b, layout_of(a).cols);
    const auto size_of = [](long double entry, const ProbeRow& x) {
      return std::abs(entry) * x.size;
    };
    add_scaled(expected_, alpha, times(runtime, a, bx, rows, size_of));
  }
  if (beta != 0) add_scaled(expected_, beta, probe(runtime, Operand<T>{c}, rows));
}

template <class T>
double ProductCheck<T>::error_ratio(GridView<const T> c) const {
  using Limits = std::numeric_limits<T>;
  // The roundings of a sum of k terms grow as the root of k, and underflow adds its own.
  const auto terms = static_cast<long double>(k_ + 2);
  const long double rounding = 16 * (std::sqrt(terms) + 1) * Limits::epsilon();
  const long double underflow = terms * (c.layout.cols.size + 1) * Limits::denorm_min();
  const Rows found = probe(runtime_, Operand<T>{c}, c.layout.rows);
  long double worst = 0;
  for (std::size_t i = 0; i < found.size(); ++i) {
    for (int p = 0; p < ProbeRow::probes; ++p) {
      const long double want = expected_[i].value[p];
      const long double have = found[i].value[p];
      if (std::isfinite(want) && std::isfinite(have)) {
        worst = std::max(worst, std::abs(have - want) / (rounding * expected_[i].size + underflow));
      } else if (std::isfinite(want) || std::isfinite(have)) {
        worst = std::numeric_limits<long double>::infinity();
      }
    }
  }
  return runtime_.comm().reduced(static_cast<double>(worst), MPI_MAX);
}

template <class T>
std::int64_t ProductCheck<T>::unchecked_rows(const BlockCyclic& c) const {
  const std::int64_t own =
      std::count_if(expected_.begin(), expected_.end(),
                    [](const ProbeRow& row) { return !std::isfinite(row.value[0]); });
  return runtime_.comm().reduced(c.cols.own == 0 ? own : 0, MPI_SUM);
}

template class ProductCheck<float>;
template class ProductCheck<double>;

}  // namespace foxgrid::detail
