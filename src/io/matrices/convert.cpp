#include "io/matrices/convert.hpp"

#include "io/matrices/writers.hpp"
#include "io/stream/cost_timer.hpp"

namespace foxgrid::detail {
namespace {

GridMatrix<double> read_dense_block(Runtime& runtime, Source& source, int grid_rows) {
  const Shape shape = source.shape();
  GridMatrix<double> matrix(runtime,
                            checkerboard(runtime.comm(), grid_rows, shape.rows, shape.cols));
  source.read_block(matrix.layout(), [&](std::int64_t j, std::span<const double> column) {
    upload(runtime.device(), column, matrix.view().local.column(j), runtime.compute());
  });
  return matrix;
}

SparseRows read_sparse_rows(Runtime& runtime, Source& source, std::int64_t window) {
  const Communicator& comm = runtime.comm();
  const Shape shape = source.shape();
  if (!shape.sparse)
    return sparse_of(runtime, read_dense_block(runtime, source, comm.size()).read(), window);
  const std::int64_t own = Axis::checkerboard(shape.rows, comm.size(), comm.rank()).count();
  runtime.require_memory(static_cast<double>(own) * 3 * sizeof(std::int64_t),
                         fmt::format("a sparse matrix with {} rows", shape.rows));
  return {shape.rows, shape.cols, source.read_rows(RowPartition::gather(comm, own))};
}

}  // namespace

Storage storage_for(const Target& target, Storage wanted, bool input_is_sparse) {
  using enum OutputFormat;
  const bool has_dense = !target.is(npz);
  const bool has_sparse = !target.is(table) && !target.is(csv) && !target.is(npy);
  if (wanted == Storage::automatic) {
    wanted = has_sparse && (input_is_sparse || !has_dense) ? Storage::csr : Storage::dense;
  }
  if (wanted == Storage::dense) {
    if (has_dense) return wanted;
    throw refusal("{} can only be sparse; for a dense matrix use .npy", target.file.path);
  }
  if (!has_sparse) {
    throw refusal("{} can only be dense; for a sparse matrix use .h5, .npz, .petsc or .mtx",
                  target.file.path);
  }
  return target.is(market) ? Storage::coo : target.is(petsc) ? Storage::csr : wanted;
}

ConvertResult convert_matrix(Runtime& runtime, Source& source, const Target& target,
                             Storage storage, const Attributes& attributes, std::int64_t window) {
  const Communicator& comm = runtime.comm();
  const Shape shape = source.shape();
  const CostWatch watch(comm);
  if (storage == Storage::dense) {
    const GridMatrix<double> matrix =
        shape.sparse ? dense_of(runtime, read_sparse_rows(runtime, source, window), window)
                     : read_dense_block(runtime, source, shape.rows < shape.cols ? 1 : comm.size());
    const ConvertResult result{storage, shape.rows * shape.cols, watch.cost()};
    write_dense(runtime, matrix.read(), target, attributes, window);
    return result;
  }
  SparseRows matrix = read_sparse_rows(runtime, source, window);
  if (storage == Storage::coo) make_coo(runtime, matrix, window);
  const ConvertResult result{storage, comm.reduced(matrix.own.starts.back(), MPI_SUM),
                             watch.cost()};
  write_sparse(comm, matrix, target, attributes, window);
  return result;
}

}  // namespace foxgrid::detail
