// Rank 0 lays the file out alone, so that a failure there needs no other rank's part in a
// collective call. Then all ranks open it through MPI-IO, and write their blocks.
#include "io/hdf5_writer.hpp"

#include <array>
#include <filesystem>
#include <optional>

#include "dense/redistribute.hpp"
#include "io/hdf5.hpp"
#include "io/staged_file.hpp"
#include "io/text_sink.hpp"
#include "io/tokens.hpp"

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
constexpr ItemType real_type = std::is_same_v<T, float> ? ItemType::f32 : ItemType::f64;

// Whether the dataset is there already. Throws if anything else is in its way.
bool has_dataset(hid_t file, const Hdf5Target& target) {
  std::string path;
  H5I_type_t type = H5I_GROUP;
  for (const std::string_view part : split_at(target.dataset, '/')) {
    if (part.empty()) continue;
    if (type != H5I_GROUP) throw bad_input("{}:{} is not a group", target.path, path);
    path.append("/").append(part);
    if (check(H5Lexists(file, path.c_str(), H5P_DEFAULT)) == 0) return false;
    type = H5Iget_type(Handle(H5Oopen(file, path.c_str(), H5P_DEFAULT)));
  }
  if (type != H5I_DATASET) {
    throw bad_input("{}:{} is a group; name a dataset", target.path, target.dataset);
  }
  return true;
}

void set_attribute(hid_t object, const std::string& name, const Attributes::mapped_type& value) {
  const auto write = [&](hid_t type, const void* data) {
    if (check(H5Aexists(object, name.c_str())) > 0) check(H5Adelete(object, name.c_str()));
    const Handle scalar(H5Screate(H5S_SCALAR));
    const Handle attribute(
        H5Acreate2(object, name.c_str(), type, scalar, H5P_DEFAULT, H5P_DEFAULT));
    check(H5Awrite(attribute, type, data));
  };
  if (const auto* text = std::get_if<std::string>(&value)) {
    const Handle type(H5Tcopy(H5T_C_S1));
    check(H5Tset_size(type, H5T_VARIABLE));
    check(H5Tset_cset(type, H5T_CSET_UTF8));
    const char* characters = text->c_str();
    write(type, &characters);
  } else if (const auto* real = std::get_if<double>(&value)) {
    write(H5T_NATIVE_DOUBLE, real);
  } else {
    write(H5T_NATIVE_INT64, &std::get<std::int64_t>(value));
  }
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

bool is_hdf5_name(std::string_view path) {
  return has_extension(path, ".h5") || has_extension(path, ".hdf5");
}

std::optional<Hdf5Target> hdf5_object_named(const std::string& name) {
  for (auto colon = name.find(':'); colon != std::string::npos; colon = name.find(':', colon + 1)) {
    if (!is_hdf5_name(name.substr(0, colon))) continue;
    const std::string dataset = name.substr(colon + 1);
    if (dataset.empty() || dataset.ends_with('/')) {
      throw refusal("{} names no dataset; write it as FILE.h5:/name", name);
    }
    return Hdf5Target{name.substr(0, colon), dataset, true};
  }
  return std::nullopt;
}

std::int64_t lay_out_hdf5(StagedFile& staged, const Hdf5Target& target, ItemType type,
                          std::int64_t rows, std::int64_t cols, Attributes attributes) {
  constexpr std::int64_t metadata_bytes = std::int64_t{16} << 10;
  const h5::Silence silence;
  const bool adds = target.keeps_other_objects &&
                    (std::filesystem::file_size(staged.path()) > 0 || staged.copy_target());
  const std::int64_t bytes = rows * cols * bytes_of(type);
  staged.reserve(bytes + metadata_bytes);
  const std::string path = staged.path();
  Handle file(adds ? H5Fopen(path.c_str(), H5F_ACC_RDWR, unlocked_access())
                   : H5Fcreate(path.c_str(), H5F_ACC_TRUNC, H5P_DEFAULT, unlocked_access()));
  if (has_dataset(file, target)) check(H5Ldelete(file, target.dataset.c_str(), H5P_DEFAULT));

  const Handle link(H5Pcreate(H5P_LINK_CREATE));
  check(H5Pset_create_intermediate_group(link, 1));
  const Handle creation(H5Pcreate(H5P_DATASET_CREATE));
  check(H5Pset_alloc_time(creation, H5D_ALLOC_TIME_EARLY));
  check(H5Pset_fill_time(creation, H5D_FILL_TIME_NEVER));
  const int dimensions = target.flattens_column && cols == 1 ? 1 : 2;
  const Handle space(H5Screate_simple(dimensions, pair_of(rows, cols).data(), nullptr));
  Handle dataset(H5Dcreate2(file, target.dataset.c_str(), h5::native_type(type), space, link,
                            creation, H5P_DEFAULT));
  attributes["foxgrid_format_version"] = format_version;
  for (const auto& [name, value] : attributes) {
    set_attribute(dataset, name, value);
    // A shared file's root is not one result's to describe.
    if (!target.keeps_other_objects || name == "foxgrid_format_version") {
      set_attribute(file, name, value);
    }
  }
  const haddr_t offset = bytes > 0 ? H5Dget_offset(dataset) : 0;
  if (offset == HADDR_UNDEF) throw machine_failure("HDF5 gave the values no place");
  dataset.close();
  file.close();
  staged.reserve(0);  // H5Fcreate gave up the first reservation
  return static_cast<std::int64_t>(offset);
}

void check_hdf5_target(const Hdf5Target& target) {
  std::error_code error;
  if (!target.keeps_other_objects || std::filesystem::file_size(target.path, error) == 0 || error) {
    return;
  }
  const h5::Silence silence;
  const hid_t file = H5Fopen(target.path.c_str(), H5F_ACC_RDONLY, unlocked_access());
  if (file < 0) throw bad_input("{} is not an HDF5 file that can be added to", target.path);
  has_dataset(Handle(file), target);
}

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
  std::optional<StagedFile> staged;
  std::string path;
  try {
    agree(comm, [&] {
      if (comm.rank() != 0) return;
      path = staged.emplace(target.path).path();
      lay_out_hdf5(*staged, target, real_type<T>, layout.rows.size, layout.cols.size, attributes);
    });
    comm.broadcast(path, 0);
    if (layout.rows.size > 0 && layout.cols.size > 0) {
      write_blocks(runtime, matrix, path, target.dataset, band);
    }
    agree(comm, [&] {
      if (staged) staged->commit();
    });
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
