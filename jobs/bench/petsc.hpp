// A system's way from its file into both foxgrid and PETSc.
#pragma once

#include <petscksp.h>

#include <memory>
#include <type_traits>

#include "api/session.hpp"
#include "foxgrid/foxgrid.hpp"
#include "io/matrices/source.hpp"
#include "results.hpp"

namespace foxgrid::bench {

using detail::Csr;
using detail::Range;

inline void check(PetscErrorCode code) { require(code == 0, "a call of PETSc"); }

struct Destroy {
  template <class Object>
  void operator()(Object* object) const {
    PetscObjectDereference(reinterpret_cast<PetscObject>(object));
  }
};

template <class Handle>
using Owned = std::unique_ptr<std::remove_pointer_t<Handle>, Destroy>;
using Matrix = Owned<Mat>;
using Vector = Owned<Vec>;
using Krylov = Owned<KSP>;
using Viewer = Owned<PetscViewer>;

// Calls body(context, the first argument), with a thread a rank.
template <class Body>
int with_petsc(int argc, char** argv, const Body& body) {
  check(PetscInitializeNoArguments());
  require(argc > 1, "a folder of inputs, as the first argument");
  body(Context(MPI_COMM_WORLD, {.device = "cpu", .threads = 1}), argv[1]);
  return PetscFinalize();
}

inline Viewer open_binary(const std::string& path, PetscFileMode mode) {
  PetscViewer file = nullptr;
  check(PetscOptionsSetValue(nullptr, "-viewer_binary_skip_info", nullptr));
  check(PetscViewerBinaryOpen(PETSC_COMM_WORLD, path.c_str(), mode, &file));
  return Viewer(file);
}

// One rank's part.
struct LocalSystem {
  MPI_Comm comm;
  Range own;
  int block = 1;
  Csr<double> rows = {};
  std::vector<double> b = {};

  [[nodiscard]] SparseMatrix<double> matrix(const Context& context) const {
    return {context, rows.starts, rows.columns, rows.values};
  }
};

// In whole nodes, and with a random load. `comm` is the context's.
inline LocalSystem read_system(const Context& context, MPI_Comm comm, const std::string& path,
                               int block) {
  detail::Session& session = *detail::Access::session(context);
  const auto source = detail::open_source(session, path, {});
  const Range nodes =
      detail::even_share(source->shape().rows / block, context.rank(), context.ranks());
  LocalSystem system{comm, {nodes.first * block, nodes.last * block}, block};
  system.rows = source->read_rows(detail::RowPartition::gather(session.comm(), system.own.size()));
  for (std::int64_t row = system.own.first; row < system.own.last; ++row)
    system.b.push_back(random_at(row, -1));
  return system;
}

// PETSc 3.18 can neither load nor convert to SELL in parallel, so all types are assembled.
inline Matrix petsc_matrix(const LocalSystem& system, std::string_view type, int block = 1) {
  const Csr<double>& rows = system.rows;
  const auto local = static_cast<PetscInt>(system.own.size());
  const std::vector<PetscInt> columns(rows.columns.begin(), rows.columns.end());
  // In blocks: those in own columns and the others, and of each those of the upper triangle.
  std::array<std::vector<PetscInt>, 4> counts;
  counts.fill(std::vector<PetscInt>(local / block));
  for (PetscInt node = 0; node < local / block; ++node) {
    std::vector<PetscInt> others(&columns[rows.starts[std::int64_t{node} * block]],
                                 columns.data() + rows.starts[(std::int64_t{node} + 1) * block]);
    for (PetscInt& other : others) other /= block;
    std::sort(others.begin(), others.end());
    others.erase(std::unique(others.begin(), others.end()), others.end());
    for (const std::int64_t other : others) {
      const int part = system.own.contains(other * block) ? 0 : 1;
      ++counts[part][node];
      if (other >= system.own.first / block + node) ++counts[2 + part][node];
    }
  }
  Mat a = nullptr;
  check(MatCreate(system.comm, &a));
  check(MatSetSizes(a, local, local, PETSC_DETERMINE, PETSC_DETERMINE));
  check(MatSetBlockSize(a, block));
  check(MatSetType(a, type.data()));
  if (type == MATSELL) {
    check(MatSeqSELLSetPreallocation(a, 0, counts[0].data()));
    check(MatMPISELLSetPreallocation(a, 0, counts[0].data(), 0, counts[1].data()));
  } else {
    check(MatXAIJSetPreallocation(a, block, counts[0].data(), counts[1].data(), counts[2].data(),
                                  counts[3].data()));
  }
  if (type == MATSBAIJ) check(MatSetOption(a, MAT_IGNORE_LOWER_TRIANGULAR, PETSC_TRUE));
  for (PetscInt i = 0; i < local; ++i) {
    const auto row = static_cast<PetscInt>(system.own.first + i);
    check(MatSetValues(a, 1, &row, static_cast<PetscInt>(rows.starts[i + 1] - rows.starts[i]),
                       &columns[rows.starts[i]], &rows.values[rows.starts[i]], INSERT_VALUES));
  }
  check(MatAssemblyBegin(a, MAT_FINAL_ASSEMBLY));
  check(MatAssemblyEnd(a, MAT_FINAL_ASSEMBLY));
  if (type == MATAIJ) check(MatSetOption(a, MAT_SPD, PETSC_TRUE));
  return Matrix(a);
}

// A vector that borrows the values.
inline Vector wrap(MPI_Comm comm, const std::vector<double>& values, int block = 1) {
  Vec vector = nullptr;
  const auto length = static_cast<PetscInt>(values.size());
  int ranks = 0;
  MPI_Comm_size(comm, &ranks);
  check(ranks == 1
            ? VecCreateSeqWithArray(comm, block, length, values.data(), &vector)
            : VecCreateMPIWithArray(comm, block, length, PETSC_DECIDE, values.data(), &vector));
  return Vector(vector);
}

inline Krylov make_krylov(Mat a, const std::string& options) {
  KSP ksp = nullptr;
  check(PetscOptionsClear(nullptr));
  check(PetscOptionsInsertString(nullptr, options.c_str()));
  check(KSPCreate(PetscObjectComm(reinterpret_cast<PetscObject>(a)), &ksp));
  check(KSPSetOperators(ksp, a, a));
  check(KSPSetFromOptions(ksp));
  return Krylov(ksp);
}

// Relative to the length of `reference`.
inline double distance(MPI_Comm comm, std::span<const double> x,
                       std::span<const double> reference) {
  std::array<double, 2> squares{};
  for (std::size_t i = 0; i < reference.size(); ++i) {
    squares[0] += (x[i] - reference[i]) * (x[i] - reference[i]);
    squares[1] += reference[i] * reference[i];
  }
  MPI_Allreduce(MPI_IN_PLACE, squares.data(), 2, MPI_DOUBLE, MPI_SUM, comm);
  return std::sqrt(squares[0] / squares[1]);
}

}  // namespace foxgrid::bench
