// HDF5 is linked with the real MPI, so the simulated build refuses its files, and MATLAB's.
#include "io/arrays/array_source.hpp"
#include "io/formats/hdf5/hdf5_dataset.hpp"
#include "io/formats/hdf5/hdf5_objects.hpp"
#include "io/formats/hdf5/hdf5_writer.hpp"
#include "io/formats/stored_readers.hpp"

namespace foxgrid::detail {
namespace {

constexpr const char* no_hdf5 =
    "the simulated build has no HDF5 or MATLAB files; use Matrix Market, PETSc or NumPy ones";

}  // namespace

bool h5::has_signature(std::string_view start) {
  return start.starts_with("\x89HDF\r\n") || start.starts_with("MATLAB");
}

bool is_matlab_5(std::string_view start) { return start.starts_with("MATLAB"); }

bool is_hdf5_name(std::string_view path) {
  return path.ends_with(".h5") || path.ends_with(".hdf5");
}

std::optional<Hdf5Target> hdf5_object_named(const std::string& name) {
  if (is_hdf5_name(name.substr(0, name.rfind(':')))) throw refusal("{}", no_hdf5);
  return std::nullopt;
}

Contents read_hdf5(BinaryFile& /*file*/) { throw refusal("{}", no_hdf5); }

Contents read_matlab(BinaryFile& /*file*/) { throw refusal("{}", no_hdf5); }

std::unique_ptr<ArraySource> open_hdf5_array(const Communicator& /*comm*/,
                                             const std::string& /*path*/,
                                             const std::string& /*dataset*/) {
  throw refusal("{}", no_hdf5);
}

std::string plain_hdf5_path(const std::string& /*file*/, const std::string& object) {
  return object;
}

Hdf5Reads hdf5_objects_read(const std::string& /*file*/, const std::string& /*object*/) {
  throw bad_input("{}", no_hdf5);
}

bool hdf5_holds_only(const std::string& /*file*/, const std::string& /*object*/) { return false; }

void check_hdf5_target(const Hdf5Target& /*target*/) { throw bad_input("{}", no_hdf5); }

std::int64_t lay_out_hdf5(StagedFile& /*staged*/, const Hdf5Target& /*target*/, ItemType /*type*/,
                          std::int64_t /*rows*/, std::int64_t /*cols*/,
                          const Attributes& /*attributes*/) {
  throw bad_input("{}", no_hdf5);
}

std::array<std::int64_t, 3> lay_out_hdf5(StagedFile& /*staged*/, const Hdf5Target& /*target*/,
                                         const Hdf5Sparse& /*matrix*/,
                                         const Attributes& /*attributes*/) {
  throw bad_input("{}", no_hdf5);
}

template <class T>
void write_hdf5(Runtime& /*runtime*/, GridView<const T> /*matrix*/, const Hdf5Target& /*target*/,
                const Attributes& /*attributes*/, std::int64_t /*band*/) {
  throw refusal("{}", no_hdf5);
}

template void write_hdf5(Runtime&, GridView<const float>, const Hdf5Target&, const Attributes&,
                         std::int64_t);
template void write_hdf5(Runtime&, GridView<const double>, const Hdf5Target&, const Attributes&,
                         std::int64_t);

}  // namespace foxgrid::detail
