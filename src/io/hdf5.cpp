#include "io/hdf5.hpp"

#include "kernels/failure.hpp"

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

}  // namespace foxgrid::detail::h5
