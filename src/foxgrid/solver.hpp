#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "foxgrid/dense_matrix.hpp"
#include "foxgrid/sparse_matrix.hpp"

namespace foxgrid {
namespace detail {
template <class T>
struct SolverState;
}

// `direct` factors any square matrix, and `cholesky` a positive definite one: a dense one on rank
// 0, a sparse one as `direct` does. Their first iteration is the direct solve, and any later one
// refines that. `minres` takes any symmetric matrix, and `gmres` and `bicgstab` any square one.
// `automatic` starts with what suits the matrix, and goes on with another method if that fails.
enum class Method {
  cg,
  pipelined_cg,
  jacobi,
  gauss_seidel,
  sor,
  cholesky,
  direct,
  minres,
  gmres,
  bicgstab,
  automatic
};

// What multiplies by the matrix. `row`, `shared` and `warp` are a GPU's kernels for a dense one;
// `vendor` is CG on cuSPARSE and cuBLAS, for a sparse one. One that does not apply is refused, and
// `automatic` stays so where there is no choice among our own.
enum class Kernel { automatic, row, shared, warp, vendor };

enum class Preconditioner { automatic, none, jacobi, block_jacobi, ssor, amg, direct, ilu };

// Whether a sparse matrix's nodes are renumbered inside, so that neighbours are close.
enum class Reordering { automatic, none, graph };

// What becomes of the preconditioner when the matrix gets new values.
enum class Reuse {
  automatic,  // one of the others, decided from the iterations that the solves have taken
  keep,       // it stays as it is, which costs least; a diagonal one still follows the values
  refresh,    // it takes the new values, but keeps the choices and multigrid's transfers
  rebuild,    // it is chosen and made anew
};

// A solve has converged when the true residual has |b - Ax| <= max(rtol |b|, atol), and is small
// with the rows equilibrated too.
struct SolverOptions {
  Method method = Method::cg;
  Preconditioner preconditioner = Preconditioner::automatic;  // of a Krylov method
  std::optional<double> rtol = {};                            // 1e-8, or 1e-5 for float
  double atol = 0;
  std::optional<std::int64_t> max_iterations = {};  // 10 for each row, and at least 10,000
  std::optional<std::int64_t> iterations = {};      // exactly so many, for timing
  Kernel kernel = Kernel::automatic;
  // The factor of `jacobi`, `sor` and `ssor`. Without one, `sor` estimates it and the others
  // take 1.
  std::optional<double> omega = {};
  bool estimate_omega = false;
  int block_size = 0;  // the unknowns of a node; 0 is found from the coordinates or the matrix
  Reordering reordering = Reordering::automatic;
  std::optional<int> restart = {};  // the iterations in a cycle of `gmres`: 30, and at most 1,000
};

struct Support {
  std::int64_t unknown = 0;  // from 0
  double value = 0;
};

// What an unknown stands for. Both count from 0.
struct Dof {
  std::int64_t node;  // the row of the coordinates
  // 0 to 2 are the translations along x, y and z, and 3 to 5 the rotations about them. Any other,
  // up to 31, is a field of its own, such as a temperature.
  int component;
};

// What is known of the mesh. Columns lie one after another, and are split among the ranks as a
// solve's vectors are. The solver keeps no reference to them.
struct Structure {
  // A row for each node. They give `amg` the rigid-body modes.
  std::span<const double> coordinates = {};
  int dimensions = 0;
  // A row for each unknown: the vectors that A nearly annihilates, in place of those modes.
  std::span<const double> near_null_space = {};
  int modes = 0;
  // Prescribed unknowns. Any rank may give any.
  std::span<const Support> supports = {};
  // One for each unknown, where the nodes do not all have the same unknowns in turn. They may
  // repeat, and the coordinates may then have nodes without any.
  std::span<const Dof> dofs = {};
};

// A matrix that is known only by its product. Its bits are the caller's affair.
template <class T>
struct MatrixFree {
  std::int64_t local_rows = 0;
  // Sets this rank's rows of y = A x. All ranks call it together, so it may communicate. An
  // exception from it is a fatal error, unless there is one rank.
  std::function<void(std::span<const T> x, std::span<T> y)> multiply = {};
  // On a GPU this is preferred. It may leave its work queued on x.stream().
  std::function<void(GpuSpan<const T> x, GpuSpan<T> y)> multiply_on_gpu = {};
  // Lets `jacobi` be used, and shows penalty rows. The solver keeps no reference to it.
  std::span<const T> diagonal = {};
};

// A preconditioner that is not made from A. Give a matrix or a function, for a Krylov method.
template <class T>
struct Preconditioning {
  // It is made from this one, which is near A, as the options and the structure say. The solver
  // keeps no reference to it.
  const SparseMatrix<T>* matrix = nullptr;
  // Sets this rank's rows of z = M^-1 r, where M must be symmetric positive definite for CG and
  // MINRES, and may change during a solve only under GMRES. The rows are those of b. It is called
  // as a matrix-free product is.
  std::function<void(std::span<const T> r, std::span<T> z)> apply = {};
  std::function<void(GpuSpan<const T> r, GpuSpan<T> z)> apply_on_gpu = {};
};

enum class Status {
  converged,
  ok,  // ran the fixed number of iterations
  max_iterations,
  stagnated,    // rounding keeps the residual above the tolerance, or it no longer falls
  interrupted,  // by the monitor
  diverged,
  not_positive_definite,
  // These two come only from `direct` and the methods after it.
  singular,   // and the load is not in balance
  breakdown,  // no stable pivots were found, or a Krylov method cannot take another step
};

// The names that the command uses. Enumerators count from 0, and past the last the name is empty.
FOXGRID_EXPORT std::string to_string(Method method);
FOXGRID_EXPORT std::string to_string(Preconditioner preconditioner);
FOXGRID_EXPORT std::string to_string(Kernel kernel);
FOXGRID_EXPORT std::string to_string(Reordering reordering);
FOXGRID_EXPORT std::string to_string(Reuse reuse);
FOXGRID_EXPORT std::string to_string(Status status);

// All the names of one of these types, in the order of its enumerators.
template <class Choice>
std::vector<std::string> all_names() {
  std::vector<std::string> names;
  for (int i = 0; !to_string(static_cast<Choice>(i)).empty(); ++i)
    names.push_back(to_string(static_cast<Choice>(i)));
  return names;
}

// With several load cases: the worst status, and the largest count and residual.
struct SolveResult {
  Status status = Status::converged;
  std::int64_t iterations = 0;
  double relative_residual = 0;  // the true one, of the x returned
  std::string message;           // the cause, unless converged or ok
  double seconds = 0;            // in the iterations, on this rank, by the device's clock
  // Of the preconditioned matrix, from CG or MINRES. It is a lower bound, or 0 if not known.
  double condition = 0;
  // A motion was found that costs no energy, and on which the load does work.
  bool unconstrained = false;
  std::optional<std::int64_t> resumed_from = {};  // the iteration of the checkpoint
  // The checkpoint had another preconditioner or order of rows, so only its x was of use.
  bool resumed_as_guess = false;
  // The largest |b - Ax| / (|A||x| + |b|) of any row. A matrix-free operator has none.
  std::optional<double> backward_error = {};
  std::string warning = {};  // if x may be wrong although it has converged: why, and what to do
};

// A checkpoint is also written when the monitor or the limit on iterations stops a solve. Going on
// from one with the same options gives the bits of a solve that never stopped, on any ranks and
// either device.
struct CheckpointOptions {
  std::string path = {};   // all ranks must see it; empty for none
  std::int64_t every = 0;  // iterations; 0 is never
  bool resume = false;     // if the file exists, it takes the place of the guess
};

struct Progress {
  std::int64_t load_case = 0;  // from 0
  std::int64_t iteration = 0;
  double relative_residual = 0;  // as the method estimates it
  double relative_target = 0;
};

// Is told of every iteration, some dozens at a time. Returning false on any rank stops the solve.
using Monitor = std::function<bool(const Progress&)>;

// Of a sparse factorization.
struct FactorSummary {
  std::int64_t nonzeros = 0;  // of L and D, or of L and U, with the zeros that they store
  bool is_single_precision = false;
  std::optional<std::int64_t> negative_pivots = {};  // of a symmetric matrix
  // Pivots that rounding cannot tell from zero, and the unknown of the first, from 0. A support is
  // missing there, or in the part that it belongs to.
  std::int64_t null_pivots = 0;
  std::optional<std::int64_t> null_unknown = {};
};

// The entries of x that a rank receives from others for one product, over all ranks.
struct GhostCounts {
  std::int64_t least = 0;
  double mean = 0;
  std::int64_t most = 0;
};

// What set-up found and chose. A solve may change an automatic choice.
struct SolverSetup {
  SolverOptions options;  // with the defaults and the automatic choices filled in
  std::int64_t rows = 0;
  std::int64_t nonzeros = 0;  // stored zeros are not counted; 0 without a matrix
  bool symmetric = false;     // to rounding, and without the columns of any `identity_rows`
  // Rows with a diagonal so large that it may be a support. They are weighed down in the norms of
  // b and of the residual, which they would swamp.
  std::int64_t penalty_rows = 0;
  std::int64_t matrix_bytes = 0;  // that one product reads, over all ranks
  std::string reason = {};        // why the preconditioner was chosen, if that was left open
  int modes = 0;                  // of the near-null space, from coordinates or given
  int levels = 0;                 // of `amg`
  double complexity = 0;          // the entries of all its levels, over those of the first
  Reuse reuse = Reuse::rebuild;   // what last became of the preconditioner
  std::optional<FactorSummary> factor = {};
  std::string method_reason = {};          // why the method was chosen, if that was left open
  std::int64_t identity_rows = 0;          // that `automatic` takes as supports
  std::optional<GhostCounts> ghosts = {};  // of a sparse matrix
};

// Solves A x = b. The bits of x do not depend on the ranks, the threads or the instruction set,
// except with a dense `cholesky`, `vendor` and the caller's functions.
//
// Rank 0 has the first rows of a vector, rank 1 the next, and any may have none. If the matrix was
// given with a list of rows, vectors have those rows in that order. Several columns, each a load
// case, lie one after another. The work vectors, and a GPU's graph of the iterations, are kept from
// one solve to the next.
template <class T>
class FOXGRID_EXPORT Solver {
 public:
  // Collective. Checks the matrix and keeps a copy of it, and its factor if it has one.
  explicit Solver(const SparseMatrix<T>& a, const SolverOptions& options = {},
                  const Structure& structure = {}, const Preconditioning<T>& preconditioning = {});
  explicit Solver(const DenseMatrix<T>& a, const SolverOptions& options = {},
                  const Structure& structure = {}, const Preconditioning<T>& preconditioning = {});
  // Collective. Keeps a copy of the functions. CG takes the operator's symmetry on trust. It can
  // have no supports. If the preconditioner's matrix has a list of rows, the operator has those.
  Solver(const Context& context, const MatrixFree<T>& a, const SolverOptions& options = {},
         const Structure& structure = {}, const Preconditioning<T>& preconditioning = {});
  Solver(Solver&& other) noexcept;
  Solver& operator=(Solver&& other) noexcept;
  ~Solver();

  [[nodiscard]] const SolverSetup& setup() const;

  // Collective. Takes new values on the same pattern and list of rows, and keeps the supports. If
  // an Error is thrown, the old values stay. The first call plans the later ones.
  //
  // After Reuse::automatic, a solve that fails or is far slower than the earlier ones rebuilds the
  // preconditioner on its way. One that has checkpoints or a tight limit on iterations refreshes it
  // first, and so does precondition().
  void update(const SparseMatrix<T>& a, Reuse reuse = Reuse::automatic);
  // Collective. The same for the preconditioner's own matrix, which update() leaves alone.
  void update_preconditioner(const SparseMatrix<T>& p, Reuse reuse = Reuse::automatic);

  // Collective. For the later solves. What is not given stays as it is.
  void set_tolerances(double rtol, std::optional<double> atol = {},
                      std::optional<std::int64_t> max_iterations = {});
  // Collective. A new value for each support that this rank gave, in that order.
  void set_support_values(std::span<const double> values);

  // Collective. x holds the guess, and gets the solution, or the best iterate of a solve that
  // fails. It is unchanged if an Error is thrown. b and x may be the same memory.
  [[nodiscard]] SolveResult solve(std::span<const T> b, std::span<T> x, std::int64_t columns = 1,
                                  const Monitor& monitor = {},
                                  const CheckpointOptions& checkpoints = {});

  // The same in a GPU's memory. b and x stay there, unless the ranks' transport is MPI without
  // CUDA support, or there are checkpoints.
  [[nodiscard]] SolveResult solve(GpuSpan<const T> b, GpuSpan<T> x, std::int64_t columns = 1,
                                  const Monitor& monitor = {},
                                  const CheckpointOptions& checkpoints = {});

  // Collective. z = M^-1 r, the preconditioner alone, for a method of the caller's. It is zero at
  // the supports. r and z may be the same memory.
  void precondition(std::span<const T> r, std::span<T> z, std::int64_t columns = 1);
  void precondition(GpuSpan<const T> r, GpuSpan<T> z, std::int64_t columns = 1);

  // Collective. The force A x - b at each support that this rank gave, for each column in turn.
  [[nodiscard]] std::vector<double> reactions(std::span<const T> b, std::span<const T> x,
                                              std::int64_t columns = 1);

  // Collective. y = A x. They may be the same memory.
  void multiply(std::span<const T> x, std::span<T> y, std::int64_t columns = 1);

 private:
  std::unique_ptr<detail::SolverState<T>> state_;
};

}  // namespace foxgrid
