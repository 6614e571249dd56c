#include "precond/ilu/ilu.hpp"

#include "precond/block_jacobi.hpp"
#include "precond/coloured_solves.hpp"
#include "precond/ilu/factorization.hpp"

namespace foxgrid::detail {
namespace {

// The inverses of the pivots' blocks, and then the triangles.
template <class T>
class BlockSolves final : public Preconditioner<T> {
 public:
  BlockSolves(BlockDiagonal<T> pivots, std::unique_ptr<Preconditioner<T>> triangles)
      : pivots_(std::move(pivots)), triangles_(std::move(triangles)) {}

  void reserve(std::int64_t columns) override {
    pivots_.reserve(columns);
    triangles_->reserve(columns);
  }
  void apply(MatrixView<const T> r, MatrixView<T> z, ActiveColumns active, Stream& on) override {
    pivots_.apply(r, z, active, on);
    triangles_->apply(z, z, active, on);
  }

 private:
  BlockDiagonal<T> pivots_;
  std::unique_ptr<Preconditioner<T>> triangles_;
};

}  // namespace

template <class T>
std::unique_ptr<Preconditioner<T>> make_ilu_solves(Runtime& runtime, BlockMatrix a,
                                                   const RowPartition& rows, IluOptions options) {
  const Communicator& comm = runtime.comm();
  IncompleteFactors factors = factor_incompletely(runtime, std::move(a), options.must_be_definite);
  BlockMatrix& triangles = factors.triangles;
  std::vector<T> diagonal;
  if (triangles.height == 1 && triangles.rows == rows) {
    agree(comm, [&] {
      diagonal.assign(factors.inverses.begin(), factors.inverses.end());
      diagonal.resize(triangles.numbering.padded_size());
    });
    const RowPattern pattern{rows, rows, std::move(triangles.numbering),
                             std::move(triangles.starts), std::move(triangles.columns)};
    return make_coloured_solves<T>(runtime, {pattern, triangles.values, factors.colours, diagonal,
                                             true, options.in_single_precision});
  }

  std::vector<std::int32_t> by_nodes;
  std::vector<std::int32_t> colours;
  agree(comm, [&] {
    for (const std::int32_t colour : factors.colours)
      by_nodes.insert(by_nodes.end(), triangles.height, colour);
    colours.resize(rows.of(comm.rank()).size());
  });
  repartition<std::int32_t>(comm, rows_of(triangles.rows, triangles.height, comm.size()), by_nodes,
                            rows, colours);
  BlockDiagonal<T> pivots(runtime, triangles, std::move(factors.inverses), rows);
  const RowMatrix<double> single = to_rows<double>(runtime, triangles, rows, rows);
  return std::make_unique<BlockSolves<T>>(
      std::move(pivots), make_coloured_solves<T>(runtime, {single, single.values, colours, diagonal,
                                                           true, options.in_single_precision}));
}

template std::unique_ptr<Preconditioner<float>> make_ilu_solves(Runtime&, BlockMatrix,
                                                                const RowPartition&, IluOptions);
template std::unique_ptr<Preconditioner<double>> make_ilu_solves(Runtime&, BlockMatrix,
                                                                 const RowPartition&, IluOptions);

}  // namespace foxgrid::detail
