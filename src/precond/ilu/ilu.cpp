#include "precond/ilu/ilu.hpp"

#include <cmath>

#include "graph/colouring.hpp"
#include "mpi/scatter.hpp"
#include "precond/block_jacobi.hpp"
#include "precond/coloured_solves.hpp"
#include "precond/ilu/elimination.hpp"

namespace foxgrid::detail {
namespace {

// Collective. Some nodes come after all others: those with a zero on the diagonal, which their
// neighbours then fill, and hubs, whose long rows every later neighbour would have to go through.
std::vector<std::int32_t> elimination_colours(const Runtime& runtime, const BlockMatrix& a,
                                              const HaloPlan& halo,
                                              const std::vector<double>& diagonal) {
  const Communicator& comm = runtime.comm();
  std::vector<std::int32_t> colours = colour_nodes(runtime, a, halo);
  const std::int32_t count =
      1 + comm.reduced(colours.empty() ? 0 : *std::max_element(colours.begin(), colours.end()),
                       MPI_MAX);
  const std::int64_t hub_length =
      100 + 10 * comm.reduced(a.starts.back(), MPI_SUM) / std::max<std::int64_t>(1, a.rows.total());
  for (std::int32_t node = 0; node < a.local_rows(); ++node) {
    if (diagonal[node * a.block_values()] == 0 || a.starts[node + 1] - a.starts[node] > hub_length)
      colours[node] += count;
  }
  return colours;
}

// The inverses of the pivots' blocks, and then the triangles. A node may lie across two ranks of
// the solver's, so the vectors move to whole nodes and back.
template <class T>
class BlockSolves final : public Preconditioner<T> {
 public:
  BlockSolves(Runtime& runtime, BlockDiagonal<T> pivots, const RowPartition& rows,
              const RowPartition& whole_nodes, std::unique_ptr<Preconditioner<T>> triangles)
      : runtime_(runtime),
        pivots_(std::move(pivots)),
        to_nodes_(runtime, {runtime.comm(), rows, whole_nodes}),
        leaves_(leaves_of(whole_nodes, runtime.comm().rank())),
        triangles_(std::move(triangles)) {}

  void reserve(std::int64_t columns) override {
    pivots_.reserve(columns);
    to_nodes_.reserve(columns);
    triangles_->reserve(columns);
    moved_ = {runtime_, leaves_, columns};
  }
  // An idle column of z is scratch to every method.
  void apply(MatrixView<const T> r, MatrixView<T> z, ActiveColumns active, Stream& on) override {
    pivots_.apply(r, z, active, on);
    to_nodes_.forward(z, moved_.view(), on);
    triangles_->apply(moved_.view(), moved_.view(), active, on);
    to_nodes_.backward(moved_.view(), z, on);
  }

 private:
  Runtime& runtime_;
  BlockDiagonal<T> pivots_;
  Scatter<T> to_nodes_;
  Leaves leaves_;
  std::unique_ptr<Preconditioner<T>> triangles_;
  Vector<T> moved_;
};

// Where the pivots must be positive, the diagonal is raised until they are, as Manteuffel does.
template <class T, class U>
std::unique_ptr<Preconditioner<T>> make_solves(Runtime& runtime, const BlockMatrix& a,
                                               const RowPartition& rows, IluOptions options) {
  constexpr int most_attempts = 29;  // which reach 1e14 times the diagonal
  const Communicator& comm = runtime.comm();
  const HaloPlan halo(runtime, a.cols, a.numbering);
  std::vector<double> pivots;
  std::vector<std::int32_t> colours;
  for (int attempt = 0; attempt < most_attempts; ++attempt) {
    const double shift = attempt == 0 ? 0 : std::ldexp(1.0 / 256, 2 * attempt);
    agree(comm, [&] { pivots = diagonal_blocks(a); });
    for (std::size_t e = 0; shift > 0 && e < pivots.size(); ++e)
      pivots[e] *= e % a.block_values() % (a.height + 1) == 0 ? 1 + shift : 1;
    if (shift == 0) colours = elimination_colours(runtime, a, halo, pivots);
    ColouredTriangles<U> triangles(runtime, a, halo, colours);
    const bool is_made =
        a.height == 1
            ? Elimination<U, 1>(comm, a, halo, triangles, options.must_be_definite).run(pivots)
            : Elimination<U, 0>(comm, a, halo, triangles, options.must_be_definite).run(pivots);
    if (!is_made) continue;
    for (double& inverse : pivots) inverse *= options.damping;
    if (a.height == 1 && a.rows == rows)
      return std::make_unique<ColouredSolves<T, U>>(
          runtime, triangles, std::vector<T>(pivots.begin(), pivots.end()), true);
    auto solves =
        std::make_unique<ColouredSolves<T, U>>(runtime, triangles, std::vector<T>(), true);
    return std::make_unique<BlockSolves<T>>(
        runtime, BlockDiagonal<T>(runtime, a, std::move(pivots), rows), rows,
        rows_of(a.rows, a.height, comm.size()), std::move(solves));
  }
  throw refusal(
      "ilu found no positive pivots, so the matrix is not positive definite; use --method auto");
}

}  // namespace

template <class T>
std::unique_ptr<Preconditioner<T>> make_ilu_solves(Runtime& runtime, const BlockMatrix& a,
                                                   const RowPartition& rows, IluOptions options) {
  return (options.in_single_precision ? make_solves<T, float> : make_solves<T, T>)(runtime, a, rows,
                                                                                   options);
}

template std::unique_ptr<Preconditioner<float>> make_ilu_solves(Runtime&, const BlockMatrix&,
                                                                const RowPartition&, IluOptions);
template std::unique_ptr<Preconditioner<double>> make_ilu_solves(Runtime&, const BlockMatrix&,
                                                                 const RowPartition&, IluOptions);

}  // namespace foxgrid::detail
