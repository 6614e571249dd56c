#include <unistd.h>

#include <filesystem>

#include "support/meshes.hpp"

namespace foxgrid::test {
namespace {

// One CPU rank and all ranks of the device under test take turns with one file.
class Checkpoints : public OnAnyRanks {
 protected:
  void SetUp() override {
    int id = getpid();
    MPI_Bcast(&id, 1, MPI_INT, 0, MPI_COMM_WORLD);
    path = testing::TempDir() + "foxgrid-checkpoint-" + std::to_string(id);
  }
  void TearDown() override {
    MPI_Barrier(MPI_COMM_WORLD);
    if (context.rank() == 0) std::filesystem::remove(path);
  }

  template <class T>
  Solved go_on(const Context& ranks, const Mesh& mesh, const SolverOptions& options,
               std::int64_t every, std::int64_t stop_at = INT64_MAX) {
    Solver<T> solver(sparse_matrix<T>(ranks, mesh), options);
    return solve(ranks, solver, mesh, [&](const Progress& now) { return now.iteration < stop_at; },
                 {path, every, true});
  }

  template <class T = double>
  void expect_the_bits_of_one_run(const Mesh& mesh, const SolverOptions& options) {
    SCOPED_TRACE(to_string(options.method) + ", " + to_string(options.preconditioner));
    Solver<T> solver(sparse_matrix<T>(alone, mesh), options);
    const Solved whole = solve(alone, solver, mesh);
    const std::int64_t third = whole.iterations / 3;

    const Solved first = go_on<T>(context, mesh, options, 0, 0);
    EXPECT_EQ(first.status, Status::interrupted);
    EXPECT_FALSE(first.resumed_from);
    if (context.rank() == 0) {
      SolverOptions limited = options;
      limited.max_iterations = third;
      EXPECT_EQ(go_on<T>(alone, mesh, limited, 32).status, Status::max_iterations);
    }
    MPI_Barrier(MPI_COMM_WORLD);
    const Solved second = go_on<T>(context, mesh, options, third, 2 * third);
    EXPECT_EQ(second.resumed_from,
              options.method == Method::pipelined_cg ? third / 32 * 32 : third);
    const Solved last = go_on<T>(context, mesh, options, 0);
    EXPECT_GE(last.resumed_from, 2 * third);
    EXPECT_EQ(last.status, whole.status);
    EXPECT_EQ(last.iterations, whole.iterations);
    EXPECT_EQ(last.condition, whole.condition);
    EXPECT_TRUE(last.x == whole.x);
    TearDown();
  }

  std::string path;
};

TEST_F(Checkpoints, EveryMethodGoesOnWithTheBitsOfOneRun) {
  Mesh mesh = poisson({40, 11, 1});
  mesh.b.resize(2 * mesh.n());  // a second load case, which is done at once
  for (const auto preconditioner : {Preconditioner::jacobi, Preconditioner::amg}) {
    expect_the_bits_of_one_run(mesh, {.preconditioner = preconditioner});
  }
  expect_the_bits_of_one_run(poisson({200, 2, 1}), {.reordering = Reordering::graph});
  expect_the_bits_of_one_run({springs(400, 0.002)}, {.method = Method::pipelined_cg});
  for (const Method method : {Method::jacobi, Method::gauss_seidel, Method::sor}) {
    expect_the_bits_of_one_run({springs(300, 4)}, {.method = method});
  }
}

TEST_F(Checkpoints, SoDoTheMethodsForOtherMatrices) {
  expect_the_bits_of_one_run(helmholtz(13, 0.2),
                             {.method = Method::minres, .preconditioner = Preconditioner::jacobi});
  Mesh mesh = swirl(26, 1);
  expect_the_bits_of_one_run(
      mesh, {.method = Method::bicgstab, .preconditioner = Preconditioner::jacobi, .rtol = 1e-10});
  mesh.b.resize(2 * mesh.n());
  expect_the_bits_of_one_run(
      mesh, {.method = Method::gmres, .preconditioner = Preconditioner::ilu, .restart = 37});
}

TEST_F(Checkpoints, TheRestartsOfAStagnatingSolveAreKept) {
  expect_the_bits_of_one_run<float>({springs(200, 1)},
                                    {.preconditioner = Preconditioner::jacobi, .rtol = 1e-12});
}

}  // namespace
}  // namespace foxgrid::test
