#include "precond/direct/pivot_correction.hpp"

#include <algorithm>
#include <cmath>

#include "kernels/direct/pivoting.hpp"
#include "linalg/operator.hpp"

namespace foxgrid::detail {

template <class T>
PivotCorrection<T>::PivotCorrection(Runtime& runtime, TriangularSolves<T>& solves,
                                    const RowPartition& rows, const Equilibration& scaling,
                                    Pivoting pivoting, PivotSummary& summary)
    : runtime_(runtime),
      kernels_(*runtime.device().kernels<T>().front),
      leaves_(leaves_of(rows, runtime.comm().rank())),
      order_(std::ssize(summary.replaced)),
      is_symmetric_(pivoting == Pivoting::symmetric) {
  const Communicator& comm = runtime.comm();
  Stream& on = runtime.compute();
  const auto select = [&](std::int64_t ReplacedPivot::*index,
                          const std::vector<std::int16_t>& exponents) {
    const Range own = rows.of(comm.rank());
    std::vector<std::int64_t> columns;
    std::vector<std::int32_t> local_rows;
    std::vector<T> entries;
    for (std::int64_t k = 0; k < order_; ++k) {
      const std::int64_t row = summary.replaced[k].*index;
      if (!own.contains(row)) continue;
      columns.push_back(k);
      local_rows.push_back(static_cast<std::int32_t>(row - own.first));
      entries.push_back(std::ldexp(T{1}, -exponents[row]));
    }
    return Selection{std::move(columns), uploaded(runtime.device(), local_rows, on),
                     uploaded(runtime.device(), entries, on)};
  };
  const std::int64_t batch = std::min(order_, TriangularSolves<T>::columns_per_pass);
  Vector<T> units;
  agree(comm, [&] {
    u_ = select(&ReplacedPivot::row, scaling.row_exponents);
    v_ = select(&ReplacedPivot::column, scaling.column_exponents);
    capacitance_.resize(order_ * order_);
    pivots_.resize(order_);
    units = {runtime, leaves_, batch};
    solves.reserve(batch);
    reserve(batch);
  });

  double largest = summary.largest;
  for (std::int64_t first = 0; first < order_; first += batch) {
    const MatrixView<T> x = units.view().columns(0, std::min(batch, order_ - first));
    std::vector<T> z(order_ * x.cols());
    for (std::int64_t c = 0; c < x.cols(); ++c) {
      units.clear(c);
      z[c * order_ + first + c] = 1;
    }
    add_u_times(z, x, on);
    solves.solve(x, x, on);
    z = v_transposed_times(x, on);
    std::transform(z.begin(), z.end(), capacitance_.begin() + first * order_, std::negate());
    for (const T value : z) largest = std::max<double>(largest, std::abs(value));
  }
  for (std::int64_t k = 0; k < order_; ++k)
    capacitance_[k * order_ + k] += 1 / (1 - static_cast<T>(summary.replaced[k].value));
  factor_square<T>(runtime.host_site().device, capacitance_, pivots_, pivoting);

  const double noise = pivot_noise<T>(rows.total(), largest);
  for (Pivot<T>& pivot : pivots_) {
    if (std::abs(pivot.value) <= lost_pivot<T>) pivot.inverse = 0;
    summary.negative += pivot.value < -noise ? 1 : 0;
    if (std::abs(pivot.value) <= noise && summary.null++ == 0)
      summary.null_row = summary.replaced[pivot.from[1]].column;
  }
}

template <class T>
void PivotCorrection<T>::reserve(std::int64_t columns) {
  selected_ = {runtime_.device(), std::max(u_.rows.size(), v_.rows.size()) * columns};
}

template <class T>
void PivotCorrection<T>::solve(TriangularSolves<T>& solves, MatrixView<const T> b, MatrixView<T> x,
                               Stream& on) {
  solves.solve(b, x, on);
  std::vector<T> z = v_transposed_times(x, on);
  for (std::int64_t c = 0; c < b.cols(); ++c) solve_capacitance(&z[c * order_]);
  vector_kernels<T>(runtime_).axpy({.leaves = leaves_, .y = x, .x = b}, on);
  add_u_times(z, x, on);
  solves.solve(x, x, on);
}

template <class T>
void PivotCorrection<T>::add_u_times(const std::vector<T>& z, MatrixView<T> to, Stream& on) {
  std::vector<T> own;
  for (std::int64_t c = 0; c < to.cols(); ++c) {
    for (const std::int64_t k : u_.columns) own.push_back(z[c * order_ + k]);
  }
  const MatrixView<T> selected(selected_.span(), u_.rows.size(), to.cols());
  upload(runtime_.device(), own, selected.flat(), on);
  kernels_.move_rows({selected, nullptr, to, u_.rows.span().data(),
                      static_cast<int>(selected.rows()), u_.entries.span().data(), true},
                     on);
}

// Each entry comes from one rank, so the sum over the ranks is exact.
template <class T>
std::vector<T> PivotCorrection<T>::v_transposed_times(MatrixView<const T> x, Stream& on) {
  const MatrixView<T> selected(selected_.span(), v_.rows.size(), x.cols());
  kernels_.move_rows({x, v_.rows.span().data(), selected, nullptr,
                      static_cast<int>(selected.rows()), v_.entries.span().data()},
                     on);
  const std::vector<T> own = downloaded(runtime_.device(), selected.flat(), on);
  std::vector<T> z(order_ * x.cols());
  for (std::int64_t e = 0; e < std::ssize(own); ++e)
    z[e / selected.rows() * order_ + v_.columns[e % selected.rows()]] += own[e];
  runtime_.comm().reduce(std::span(z), MPI_SUM);
  return z;
}

template <class T>
void PivotCorrection<T>::solve_capacitance(T* z) const {
  const auto at = [&](std::int64_t i, std::int64_t j) { return capacitance_[j * order_ + i]; };
  std::vector<T> y(order_);
  std::vector<T> x(order_);
  for (std::int64_t i = 0; i < order_; ++i) y[i] = z[pivots_[i].from[0]];
  for (std::int64_t j = 0; j < order_; ++j) {
    for (std::int64_t i = j + 1; i < order_; ++i) y[i] -= at(i, j) * y[j];
  }
  for (std::int64_t j = order_ - 1; j >= 0; --j) {
    const Pivot<T>& pivot = pivots_[j];
    x[j] = y[j] * pivot.inverse + y[pivot.partner] * pivot.coupling;
    for (std::int64_t i = j + 1; i < order_; ++i)
      x[j] -= (is_symmetric_ ? at(i, j) : at(j, i)) * x[i];
    z[pivot.from[1]] = x[j];
  }
}

template class PivotCorrection<float>;
template class PivotCorrection<double>;

}  // namespace foxgrid::detail
