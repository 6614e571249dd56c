// Helpers around HDF5's C interface.
#pragma once

#include <hdf5.h>

#include <filesystem>
#include <string>
#include <utility>

#include "kernels/primitives/builtins.hpp"

namespace foxgrid::detail::h5 {

// Returns a call's result, or throws a Failure with the innermost message of HDF5's error stack.
hid_t check(hid_t result);

// Any kind of identifier.
class Handle {
 public:
  Handle() = default;
  explicit Handle(hid_t id) : id_(check(id)) {}
  Handle(Handle&& other) noexcept : id_(std::exchange(other.id_, H5I_INVALID_HID)) {}
  Handle& operator=(Handle&& other) noexcept {
    std::swap(id_, other.id_);
    return *this;
  }
  ~Handle() {
    if (id_ >= 0) H5Idec_ref(id_);
  }

  operator hid_t() const { return id_; }  // NOLINT(google-explicit-constructor)
  // Unlike the destructor, it reports a failure.
  void close() {
    if (id_ >= 0) check(H5Idec_ref(std::exchange(id_, H5I_INVALID_HID)));
  }

 private:
  hid_t id_ = H5I_INVALID_HID;
};

hid_t native_type(ItemType type);

// Some parallel file systems have no locks, and foxgrid changes only staged files.
Handle unlocked_access();

// Keeps HDF5 from printing its errors while this lives.
class Silence {
 public:
  Silence() {
    H5Eget_auto2(H5E_DEFAULT, &printer_, &data_);
    H5Eset_auto2(H5E_DEFAULT, nullptr, nullptr);
  }
  Silence(const Silence&) = delete;
  Silence& operator=(const Silence&) = delete;
  ~Silence() { H5Eset_auto2(H5E_DEFAULT, printer_, data_); }

 private:
  H5E_auto2_t printer_ = nullptr;
  void* data_ = nullptr;
};

// A name for a file that MPI-IO can open, valid while this lives. Open MPI 4 overruns a buffer
// on a path of about 240 bytes, and ROMIO takes what comes before a colon for a file system.
class MpiIoName {
 public:
  explicit MpiIoName(const std::filesystem::path& path);
  MpiIoName(const MpiIoName&) = delete;
  MpiIoName& operator=(const MpiIoName&) = delete;
  ~MpiIoName();

  [[nodiscard]] const char* c_str() const { return name_.c_str(); }

 private:
  std::string name_;
  int folder_ = -1;
};

}  // namespace foxgrid::detail::h5
