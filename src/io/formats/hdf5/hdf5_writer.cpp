// Rank 0 lays the file out alone, so that a failure there needs no other rank's part in a
// collective call. Then all ranks open it through MPI-IO, and write their blocks.
#include "io/formats/hdf5/hdf5_writer.hpp"

#include <array>
#include <filesystem>
#include <optional>

#include "dense/redistribute.hpp"
#include "io/arrays/item_types.hpp"
#include "io/formats/hdf5/hdf5.hpp"
#include "io/stream/joint_files.hpp"

namespace foxgrid::detail {
namespace {

using h5::check;
using h5::Handle;
using h5::unlocked_access;
using Pair = std::array<hsize_t, 2>;

Pair pair_of(std::int64_t rows, std::int64_t cols) {
  return {static_cast<hsize_t>(rows), static_cast<hsize_t>(cols)};
}

template <class T>
void write_blocks(Runtime& runtime, GridView<const T> matrix, const std::string& path,
                  const std::string& name, std::int64_t band) {
  const Communicator& comm = runtime.comm();
  const Range rows = matrix.layout.rows.range();
  const Range cols = matrix.layout.cols.range();
  const std::int64_t height = std::max<std::int64_t>(1, band / matrix.layout.cols.at(0).count());
  Handle access;
  Handle transfer;
  std::vector<T> values;
  agree(comm, [&] {
    if (!std::filesystem::exists(path)) {
      throw machine_failure("its folder is not on a file system that all ranks share");
    }
    values.resize(std::max<std::int64_t>(1, std::min(height, rows.size()) * cols.size()));
    access = unlocked_access();
    transfer = Handle(H5Pcreate(H5P_DATASET_XFER));
  });

  // These calls are collective, so all ranks make each of them before they compare results.
  const h5::MpiIoName short_path(path);
  Handle file;
  Handle dataset;
  agree(comm, [&] {
    if (comm.size() > 1) {
      check(H5Pset_fapl_mpio(access, comm.get(), MPI_INFO_NULL));
      check(H5Pset_dxpl_mpio(transfer, H5FD_MPIO_COLLECTIVE));
    }
    file = Handle(H5Fopen(short_path.c_str(), H5F_ACC_RDWR, access));
  });
  agree(comm, [&] { dataset = Handle(H5Dopen2(file, name.c_str(), H5P_DEFAULT)); });
  for (std::int64_t top = 0; top < matrix.layout.rows.at(0).count(); top += height) {
    const Range own = overlap({top, top + height}, {0, rows.size()});
    const Pair count = pair_of(own.size(), cols.size());
    Handle in_memory;
    Handle in_file;
    agree(comm, [&] {
      in_file = Handle(H5Dget_space(dataset));
      in_memory =
          Handle(H5Screate_simple(H5Sget_simple_extent_ndims(in_file), count.data(), nullptr));
      if (own.empty() || cols.empty()) {
        check(H5Sselect_none(in_memory));
        check(H5Sselect_none(in_file));
        return;
      }
      check(H5Sselect_hyperslab(in_file, H5S_SELECT_SET,
                                pair_of(rows.first + top, cols.first).data(), nullptr, count.data(),
                                nullptr));
      for_each_column(runtime, matrix.local.row_range(top, own.size()),
                      [&](std::int64_t j, std::span<const T> column) {
                        for (std::int64_t i = 0; i < own.size(); ++i) {
                          values[i * cols.size() + j] = column[i];
                        }
                      });
    });
    agree(comm, [&] {
      check(H5Dwrite(dataset, h5::native_type(real_type<T>), in_memory, in_file, transfer,
                     values.data()));
    });
  }
  agree(comm, [&] { dataset.close(); });
  agree(comm, [&] { check(H5Fflush(file, H5F_SCOPE_LOCAL)); });
  agree(comm, [&] { file.close(); });
}

}  // namespace

template <class T>
void write_hdf5(Runtime& runtime, GridView<const T> matrix, const Hdf5Target& target,
                const Attributes& attributes, std::int64_t band) {
  const Communicator& comm = runtime.comm();
  const BlockCyclic layout = matrix.layout;
  std::optional<GridMatrix<T>> copy;
  if (!layout.rows.is_contiguous() || !layout.cols.is_contiguous()) {
    const BlockCyclic blocks =
        checkerboard(comm, layout.rows.parts, layout.rows.size, layout.cols.size);
    matrix = copy.emplace(redistributed(runtime, matrix, false, blocks)).read();
  }
  const h5::Silence silence;
  try {
    JointStaging staging(comm, target.path);
    staging.lay_out([&](StagedFile& staged) {
      lay_out_hdf5(staged, target, real_type<T>, layout.rows.size, layout.cols.size, attributes);
    });
    if (layout.rows.size > 0 && layout.cols.size > 0) {
      write_blocks(runtime, matrix, staging.writable().path, target.dataset, band);
    }
    staging.commit();
  } catch (const AgreedFailure& failure) {
    if (std::string_view(failure.what()).find(target.path) != std::string_view::npos) throw;
    throw AgreedFailure(machine_failure("cannot write {}: {}", target.path, failure.what()));
  }
}

template void write_hdf5(Runtime&, GridView<const float>, const Hdf5Target&, const Attributes&,
                         std::int64_t);
template void write_hdf5(Runtime&, GridView<const double>, const Hdf5Target&, const Attributes&,
                         std::int64_t);

}  // namespace foxgrid::detail
