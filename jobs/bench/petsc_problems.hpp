// The systems that are solved beside PETSc, and their way into it.
#pragma once

#include <petscksp.h>

#include <cmath>

#include "foxgrid/foxgrid.hpp"
#include "io/mesh_matrices.hpp"
#include "timing.hpp"

namespace foxgrid::bench {

using detail::Csr;
using detail::Range;

inline void check(PetscErrorCode code) { require(code == 0, "a call of PETSc"); }

struct Problem {
  std::string name;
  std::int64_t rows;
  int block;
  std::int64_t iterations;
  std::vector<MatType> petsc_types;
  std::function<void(std::int64_t, Csr<double>&)> add_row;
};

// Each edge has its own conductance, from 0.1 to 10.
inline Problem diffusion(std::int64_t side) {
  const auto add_row = [=](std::int64_t row, Csr<double>& to) {
    const std::int64_t first = std::ssize(to.columns);
    detail::add_poisson_row({side, side, side}, 3, row, to);
    double sum = static_cast<double>(7 - (std::ssize(to.columns) - first));  // the walls
    double* diagonal = nullptr;
    for (std::int64_t e = first; e < std::ssize(to.columns); ++e) {
      const auto [low, high] = std::minmax(row, to.columns[e]);
      if (low == high) {
        diagonal = &to.values[e];
      } else {
        to.values[e] = -std::pow(10, 2 * random_at(low, high) - 1);
        sum -= to.values[e];
      }
    }
    if (diagonal != nullptr) *diagonal = sum;
  };
  return {"7-point, varying coefficients", side * side * side, 1, 200, {MATAIJ, MATSELL}, add_row};
}

// Each unknown has its own scale, so that no two entries are alike.
inline Problem elasticity(std::int64_t length) {
  const auto add_row = [=](std::int64_t row, Csr<double>& to) {
    const std::size_t first = to.columns.size();
    detail::add_elasticity_row({length, 31, 31}, row, to);
    for (std::size_t e = first; e < to.columns.size(); ++e) {
      to.values[e] *= (1 + random_at(row, 0)) * (1 + random_at(to.columns[e], 0));
    }
  };
  return {"Elasticity", 3 * length * 32 * 32, 3, 60, {MATBAIJ, MATSBAIJ}, add_row};
}

inline Mat petsc_matrix(const Csr<double>& rows, Range own, int block, MatType type) {
  const auto local = static_cast<PetscInt>(own.size());
  const std::vector<PetscInt> columns(rows.columns.begin(), rows.columns.end());
  std::vector<PetscInt> inside(local);
  std::vector<PetscInt> outside(local);
  for (PetscInt i = 0; i < local; ++i) {
    for (auto e = rows.starts[i]; e < rows.starts[i + 1]; ++e) {
      ++(own.contains(columns[e]) ? inside : outside)[i];
    }
  }
  // PETSc 3.18 cannot convert a parallel matrix to SELL.
  const bool sliced = std::string_view(type) == MATSELL;
  Mat a = nullptr;
  check(MatCreate(PETSC_COMM_WORLD, &a));
  check(MatSetSizes(a, local, local, PETSC_DETERMINE, PETSC_DETERMINE));
  check(MatSetBlockSize(a, block));
  check(MatSetType(a, sliced ? MATSELL : MATAIJ));
  check(MatSeqAIJSetPreallocation(a, 0, inside.data()));
  check(MatSeqSELLSetPreallocation(a, 0, inside.data()));
  check(MatMPIAIJSetPreallocation(a, 0, inside.data(), 0, outside.data()));
  check(MatMPISELLSetPreallocation(a, 0, inside.data(), 0, outside.data()));
  for (PetscInt i = 0; i < local; ++i) {
    const auto row = static_cast<PetscInt>(own.first + i);
    check(MatSetValues(a, 1, &row, inside[i] + outside[i], &columns[rows.starts[i]],
                       &rows.values[rows.starts[i]], INSERT_VALUES));
  }
  check(MatAssemblyBegin(a, MAT_FINAL_ASSEMBLY));
  check(MatAssemblyEnd(a, MAT_FINAL_ASSEMBLY));
  if (sliced) return a;
  check(MatSetOption(a, MAT_SPD, PETSC_TRUE));
  check(MatConvert(a, type, MAT_INPLACE_MATRIX, &a));
  return a;
}

// This rank's part of a problem, with a random load.
struct LocalSystem {
  LocalSystem(const Context& context, const Problem& problem) {
    const Range nodes =
        detail::even_share(problem.rows / problem.block, context.rank(), context.ranks());
    own = {nodes.first * problem.block, nodes.last * problem.block};
    for (std::int64_t row = own.first; row < own.last; ++row) {
      problem.add_row(row, rows);
      rows.end_row();
      b.push_back(random_at(row, -1));
    }
  }

  Range own;
  Csr<double> rows;
  std::vector<double> b;
};

// A vector that borrows the values.
inline Vec wrap(const std::vector<double>& values, int block = 1) {
  Vec vector = nullptr;
  check(VecCreateMPIWithArray(PETSC_COMM_WORLD, block, static_cast<PetscInt>(values.size()),
                              PETSC_DECIDE, values.data(), &vector));
  return vector;
}

// How far x is from PETSc's solution, relative to it.
inline double distance(Vec solution, const std::vector<double>& x) {
  Vec given = wrap(x);
  Vec other = nullptr;
  check(VecDuplicate(given, &other));
  double difference = 0;
  double size = 0;
  check(VecWAXPY(other, -1, solution, given));
  check(VecNorm(other, NORM_2, &difference));
  check(VecNorm(solution, NORM_2, &size));
  check(VecDestroy(&other));
  check(VecDestroy(&given));
  return difference / size;
}

}  // namespace foxgrid::bench
