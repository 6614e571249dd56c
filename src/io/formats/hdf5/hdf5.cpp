#include "io/formats/hdf5/hdf5.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <array>

#include "kernels/base/failure.hpp"

namespace foxgrid::detail::h5 {

hid_t check(hid_t result) {
  if (result >= 0) return result;
  std::string cause = "an unknown error";
  const auto keep_innermost = [](unsigned depth, const H5E_error2_t* error, void* text) {
    if (depth == 0 && error->desc != nullptr) *static_cast<std::string*>(text) = error->desc;
    return herr_t{0};
  };
  H5Ewalk2(H5E_DEFAULT, H5E_WALK_UPWARD, keep_innermost, &cause);
  throw machine_failure("HDF5 reports: {}", cause);
}

hid_t native_type(ItemType type) {
  const std::array types{H5T_NATIVE_INT8,  H5T_NATIVE_UINT8,  H5T_NATIVE_INT16, H5T_NATIVE_UINT16,
                         H5T_NATIVE_INT32, H5T_NATIVE_UINT32, H5T_NATIVE_INT64, H5T_NATIVE_UINT64,
                         H5T_NATIVE_FLOAT, H5T_NATIVE_DOUBLE};
  return types[static_cast<int>(type)];
}

Handle unlocked_access() {
  Handle access(H5Pcreate(H5P_FILE_ACCESS));
  check(H5Pset_file_locking(access, false, true));
  return access;
}

MpiIoName::MpiIoName(const std::filesystem::path& path) : name_(path) {
  constexpr std::size_t safe_length = 200;
  if (name_.size() <= safe_length && name_.find(':') == std::string::npos) return;
  folder_ = open(path.parent_path().c_str(), O_PATH | O_CLOEXEC);
  name_ = fmt::format("/proc/self/fd/{}/{}", folder_, path.filename().string());
}

MpiIoName::~MpiIoName() {
  if (folder_ >= 0) close(folder_);
}

}  // namespace foxgrid::detail::h5
