// Systems that every rank knows in full, and a way to solve them through the public API.
#pragma once

#include <cmath>
#include <map>
#include <vector>

#include "support/helpers.hpp"

namespace foxgrid::test {

struct Problem {
  std::vector<std::map<std::int64_t, double>> rows;
  std::vector<double> b;  // column after column
  std::vector<double> guess = {};

  [[nodiscard]] std::int64_t n() const { return std::ssize(rows); }
  [[nodiscard]] std::int64_t columns() const { return n() == 0 ? 1 : std::ssize(b) / n(); }
  [[nodiscard]] double at(std::int64_t i, std::int64_t j) const {
    const auto found = rows[i].find(j);
    return found == rows[i].end() ? 0 : found->second;
  }
  // A spring between two unknowns.
  void couple(std::int64_t i, std::int64_t j, double stiffness) {
    rows[i][i] += stiffness;
    rows[j][j] += stiffness;
    rows[i][j] -= stiffness;
    rows[j][i] -= stiffness;
  }
};

// A ring of springs with a few far links, each unknown also tied to the ground by `ground`.
inline Problem springs(std::int64_t n, double ground, std::int64_t columns = 1) {
  Problem p{std::vector<std::map<std::int64_t, double>>(n), std::vector<double>(n * columns)};
  for (std::int64_t i = 0; i < n; ++i) {
    p.rows[i][i] += ground;
    const auto far = static_cast<std::int64_t>(detail::scramble(i) % n);
    if (n > 1) p.couple(i, (i + 1) % n, 1.5 + random_at(1, i));
    if (i % 7 == 0 && far != i) p.couple(i, far, 0.5);
  }
  for (std::int64_t e = 0; e < n * columns; ++e) p.b[e] = random_at(2, e);
  return p;
}

// |b - Ax| / |b| of one column, in long double.
inline double relative_residual(const Problem& p, const std::vector<double>& x,
                                std::int64_t column = 0) {
  long double rr = 0;
  long double bb = 0;
  for (std::int64_t i = 0; i < p.n(); ++i) {
    const long double b = p.b[column * p.n() + i];
    long double r = b;
    for (const auto& [j, value] : p.rows[i])
      r -= static_cast<long double>(value) * x[column * p.n() + j];
    rr += r * r;
    bb += b * b;
  }
  return static_cast<double>(std::sqrt(rr / bb));
}

// An uneven split, in which rank 1 has nothing.
inline detail::Range own_rows(const Context& context, std::int64_t n) {
  const auto start = [&](std::int64_t rank) {
    const std::int64_t place = rank == 2 && context.ranks() > 2 ? 1 : rank;
    return n * place * place / context.ranks() / context.ranks();
  };
  return {start(context.rank()), start(context.rank() + 1)};
}

template <class T>
SparseMatrix<T> sparse_matrix(const Context& context, const Problem& p) {
  const detail::Range own = own_rows(context, p.n());
  std::vector<std::int64_t> starts{0};
  std::vector<std::int64_t> columns;
  std::vector<T> values;
  for (std::int64_t i = own.first; i < own.last; ++i) {
    for (const auto& [j, value] : p.rows[i]) {
      columns.push_back(j);
      values.push_back(static_cast<T>(value));
    }
    starts.push_back(std::ssize(columns));
  }
  return {context, starts, columns, values};
}

template <class T>
DenseMatrix<T> dense_matrix(const Context& context, const Problem& p, const Layout& layout = {}) {
  return dense_matrix<T>(context, p.n(), p.n(), layout, [&](auto i, auto j) { return p.at(i, j); });
}

struct Solved : SolveResult {
  std::vector<double> x;  // all of it
};

template <class T>
Solved solve(const Context& context, Solver<T>& solver, const Problem& p,
             const Monitor& monitor = {}, const CheckpointOptions& checkpoints = {}) {
  const detail::Range own = own_rows(context, p.n());
  std::vector<std::int64_t> places;
  std::vector<T> b;
  std::vector<T> x;
  for (std::int64_t e = 0; e < std::ssize(p.b); ++e) {
    if (!own.contains(e % p.n())) continue;
    places.push_back(e);
    b.push_back(static_cast<T>(p.b[e]));
    x.push_back(p.guess.empty() ? 0 : static_cast<T>(p.guess[e]));
  }
  Solved solved{solver.solve(b, x, p.columns(), monitor, checkpoints),
                std::vector<double>(p.b.size())};
  for (std::size_t e = 0; e < x.size(); ++e) solved.x[places[e]] = x[e];
  if (context.ranks() > 1) {
    MPI_Allreduce(MPI_IN_PLACE, solved.x.data(), static_cast<int>(solved.x.size()), MPI_DOUBLE,
                  MPI_SUM, MPI_COMM_WORLD);
  }
  return solved;
}

}  // namespace foxgrid::test
