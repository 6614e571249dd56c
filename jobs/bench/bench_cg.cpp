// CG with a Jacobi preconditioner beside PETSc's, for a fixed number of iterations.
// Usage: bench_cg [POINTS ON A SIDE [ELEMENTS ALONG THE BEAM]]
#include <petscksp.h>

#include <cmath>
#include <list>
#include <numeric>

#include "foxgrid/foxgrid.hpp"
#include "io/mesh_matrices.hpp"
#include "timing.hpp"

namespace foxgrid::bench {
namespace {

using detail::Csr;
using detail::Range;

void check(PetscErrorCode code) { require(code == 0, "a call of PETSc"); }

struct Problem {
  std::string name;
  std::int64_t rows;
  int block;
  std::int64_t iterations;
  std::vector<MatType> petsc_types;
  std::function<void(std::int64_t, Csr<double>&)> add_row;
};

// Each edge has its own conductance, from 0.1 to 10.
Problem diffusion(std::int64_t side) {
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
Problem elasticity(std::int64_t length) {
  const auto add_row = [=](std::int64_t row, Csr<double>& to) {
    const std::size_t first = to.columns.size();
    detail::add_elasticity_row({length, 31, 31}, row, to);
    for (std::size_t e = first; e < to.columns.size(); ++e) {
      to.values[e] *= (1 + random_at(row, 0)) * (1 + random_at(to.columns[e], 0));
    }
  };
  return {"Elasticity", 3 * length * 32 * 32, 3, 60, {MATBAIJ, MATSBAIJ}, add_row};
}

Mat petsc_matrix(const Csr<double>& rows, Range own, int block, MatType type) {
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

// With the natural norm, which costs CG no extra pass or reduction.
class PetscCg {
 public:
  PetscCg(const Problem& problem, const Csr<double>& rows, Range own, MatType type,
          const std::vector<double>& b) {
    a_ = petsc_matrix(rows, own, problem.block, type);
    b_ = wrap(b);
    check(VecDuplicate(b_, &x_));
    PC preconditioner = nullptr;
    check(KSPCreate(PETSC_COMM_WORLD, &ksp_));
    check(KSPSetOperators(ksp_, a_, a_));
    check(KSPSetType(ksp_, KSPCG));
    check(KSPGetPC(ksp_, &preconditioner));
    check(PCSetType(preconditioner, PCJACOBI));
    check(KSPSetNormType(ksp_, KSP_NORM_NATURAL));
    check(KSPSetTolerances(ksp_, 0, 0, 1e300, static_cast<PetscInt>(problem.iterations)));
    check(KSPSetUp(ksp_));
  }
  PetscCg(const PetscCg&) = delete;
  PetscCg& operator=(const PetscCg&) = delete;
  ~PetscCg() {
    KSPDestroy(&ksp_);
    VecDestroy(&x_);
    VecDestroy(&b_);
    MatDestroy(&a_);
  }

  void solve() { check(KSPSolve(ksp_, b_, x_)); }

  // How far another x is from PETSc's, relative to it.
  [[nodiscard]] double distance_to(const std::vector<double>& x) const {
    Vec given = wrap(x);
    Vec other = nullptr;
    check(VecDuplicate(given, &other));
    double difference = 0;
    double size = 0;
    check(VecWAXPY(other, -1, x_, given));
    check(VecNorm(other, NORM_2, &difference));
    check(VecNorm(x_, NORM_2, &size));
    check(VecDestroy(&other));
    check(VecDestroy(&given));
    return difference / size;
  }

 private:
  static Vec wrap(const std::vector<double>& values) {
    Vec vector = nullptr;
    check(VecCreateMPIWithArray(PETSC_COMM_WORLD, 1, static_cast<PetscInt>(values.size()),
                                PETSC_DECIDE, values.data(), &vector));
    return vector;
  }

  Mat a_ = nullptr;
  Vec b_ = nullptr;
  Vec x_ = nullptr;
  KSP ksp_ = nullptr;
};

void compare(const Context& context, const Problem& problem) {
  const Range nodes =
      detail::even_share(problem.rows / problem.block, context.rank(), context.ranks());
  const Range own{nodes.first * problem.block, nodes.last * problem.block};
  Csr<double> rows;
  std::vector<double> b;
  for (std::int64_t row = own.first; row < own.last; ++row) {
    problem.add_row(row, rows);
    rows.end_row();
    b.push_back(random_at(row, -1));
  }
  Solver<double> solver(
      SparseMatrix<double>(context, rows.starts, rows.columns, rows.values),
      {.preconditioner = Preconditioner::jacobi, .iterations = problem.iterations});
  std::vector<double> x;
  std::vector<Contender> contenders{{"foxgrid", [&] {
                                       x.assign(b.size(), 0);
                                       require(solver.solve(b, x).status == Status::ok,
                                               "foxgrid's solve");
                                     }}};
  std::list<PetscCg> peers;
  for (const MatType type : problem.petsc_types) {
    PetscCg* peer = &peers.emplace_back(problem, rows, own, type, b);
    contenders.push_back({fmt::format("PETSc {}", type), [=] { peer->solve(); }});
  }

  // The limit: all ranks add up eight streams at once, from well past the caches.
  constexpr std::int64_t stream = 4 << 20;
  const std::vector<std::uint64_t> memory(8 * stream, 1);
  contenders.push_back({"memory", [&] {
                          std::uint64_t sum = 0;
                          for (std::int64_t i = 0; i < stream; ++i) {
                            for (int s = 0; s < 8; ++s) sum += memory[s * stream + i];
                          }
                          require(sum == memory.size(), "the sum over the memory");
                        }});

  race(contenders);
  for (const PetscCg& peer : peers) require(peer.distance_to(x) < 1e-6, "agreement with PETSc's x");
  const Contender limit = contenders.back();
  contenders.pop_back();

  const auto iterations = static_cast<double>(problem.iterations);
  const double ours = contenders[0].median();
  for (const Contender& one : contenders) {
    say("| {}, {} rows | {} | {:.2f} | {:.0f}% | {:.2f} |", problem.name, problem.rows, one.name,
        1e3 * one.median() / iterations, one.spread(), one.over(contenders[0]));
  }
  // An iteration reads the matrix, and reads or writes 12 values a row.
  const auto bytes = static_cast<double>(solver.setup().matrix_bytes + problem.rows * 12 * 8);
  say("| | foxgrid moves {:.0f} GB/s; reading memory gives {:.0f} GB/s | | {:.0f}% | |",
      bytes * iterations / ours * 1e-9, 64.0 * stream * context.ranks() / limit.median() * 1e-9,
      limit.spread());
}

}  // namespace
}  // namespace foxgrid::bench

int main(int argc, char** argv) {  // NOLINT(bugprone-exception-escape)
  using namespace foxgrid::bench;
  check(PetscInitializeNoArguments());
  {
    const foxgrid::Context context(MPI_COMM_WORLD, {.threads = 1});
    say("{} ranks, {}, PETSc {}.{}\n", context.ranks(), context.resources().simd,
        PETSC_VERSION_MAJOR, PETSC_VERSION_MINOR);
    say("| Problem | Solver | ms an iteration | Spread | Time over foxgrid's "
        "|\n|---|---|---|---|---|");
    compare(context, diffusion(size_argument(argc, argv, 1, 100)));
    compare(context, elasticity(size_argument(argc, argv, 2, 160)));
  }
  return PetscFinalize();
}
