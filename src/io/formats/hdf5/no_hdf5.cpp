// For a build without HDF5. What is collective fails on all ranks together.
#include "io/formats/hdf5/hdf5_objects.hpp"
#include "io/formats/hdf5/hdf5_writer.hpp"
#include "io/formats/stored_readers.hpp"
#include "io/stream/missing_library.hpp"

namespace foxgrid::detail {
namespace {

Failure missing_hdf5(const std::string& file) {
  return missing_library("parallel HDF5", file, "an HDF5 file");
}

}  // namespace

Contents read_hdf5(BinaryFile& file) { throw AgreedFailure(missing_hdf5(file.name())); }

std::unique_ptr<ArraySource> open_hdf5_array(const Communicator& /*comm*/, const std::string& path,
                                             const std::string& /*dataset*/) {
  throw AgreedFailure(missing_hdf5(path));
}

void check_hdf5_target(const Hdf5Target& target) { throw missing_hdf5(target.path); }

std::int64_t lay_out_hdf5(StagedFile& /*staged*/, const Hdf5Target& target, ItemType /*type*/,
                          std::int64_t /*rows*/, std::int64_t /*cols*/,
                          const Attributes& /*attributes*/) {
  throw missing_hdf5(target.path);
}

std::array<std::int64_t, 3> lay_out_hdf5(StagedFile& /*staged*/, const Hdf5Target& target,
                                         const Hdf5Sparse& /*matrix*/,
                                         const Attributes& /*attributes*/) {
  throw missing_hdf5(target.path);
}

template <class T>
void write_hdf5(Runtime& /*runtime*/, GridView<const T> /*matrix*/, const Hdf5Target& target,
                const Attributes& /*attributes*/, std::int64_t /*band*/) {
  throw AgreedFailure(missing_hdf5(target.path));
}

template void write_hdf5(Runtime&, GridView<const float>, const Hdf5Target&, const Attributes&,
                         std::int64_t);
template void write_hdf5(Runtime&, GridView<const double>, const Hdf5Target&, const Attributes&,
                         std::int64_t);

// These two are asked only about an output that is an object of an HDF5 file.
std::string plain_hdf5_path(const std::string& file, const std::string& /*object*/) {
  throw missing_hdf5(file);
}

Hdf5Reads hdf5_objects_read(const std::string& file, const std::string& /*object*/) {
  throw missing_hdf5(file);
}

bool is_whole_file(const std::string& /*file*/, const std::string& object) {
  return object.empty();
}

}  // namespace foxgrid::detail
