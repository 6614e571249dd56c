// Between PETSc's error codes and handles, and C++'s exceptions and owners.
#pragma once

#include <petscksp.h>

#include <memory>
#include <span>
#include <string>

#include "foxgrid/error.hpp"

namespace foxgrid::petsc {

// PETSc has reported the cause already.
struct CallFailed : std::runtime_error {
  explicit CallFailed(PetscErrorCode failure)
      : std::runtime_error("a call of PETSc failed"), code(failure) {}

  PetscErrorCode code;
};

inline void check(PetscErrorCode code) {
  if (code != 0) throw CallFailed(code);
}

// All ranks must refuse together.
[[noreturn]] inline void refuse(const std::string& message) {
  throw Error(Error::Kind::input, message);
}

template <class Handle>
PetscObject as_object(Handle handle) {
  return reinterpret_cast<PetscObject>(handle);
}

template <class Handle>
MPI_Comm comm_of(Handle handle) {
  return PetscObjectComm(as_object(handle));
}

// Every function that PETSc calls runs inside this. `name` is for its traceback.
template <class Body>
PetscErrorCode guarded(MPI_Comm comm, const char* name, const Body& body) noexcept {
  const auto report = [&](MPI_Comm among, PetscErrorCode code, const std::exception& error) {
    return PetscError(among, __LINE__, name, __FILE__, code, PETSC_ERROR_INITIAL, "foxgrid: %s",
                      error.what());
  };
  try {
    body();
    return PetscErrorCode{};
  } catch (const CallFailed& failed) {
    return PetscError(PETSC_COMM_SELF, __LINE__, name, __FILE__, failed.code, PETSC_ERROR_REPEAT,
                      " ");
  } catch (const Error& error) {
    return report(comm, error.kind() == Error::Kind::input ? PETSC_ERR_ARG_WRONG : PETSC_ERR_LIB,
                  error);
  } catch (const std::exception& error) {
    return report(PETSC_COMM_SELF, PETSC_ERR_LIB, error);
  }
}

inline bool is_ascii(PetscViewer viewer) {
  PetscBool is = PETSC_FALSE;
  check(PetscObjectTypeCompare(as_object(viewer), PETSCVIEWERASCII, &is));
  return is == PETSC_TRUE;
}

inline void view_choice(PetscViewer viewer, const char* what, const std::string& name,
                        const std::string& reason) {
  check(PetscViewerASCIIPrintf(viewer, "  %s: %s%s%s\n", what, name.c_str(),
                               reason.empty() ? "" : ", as ", reason.c_str()));
}

struct Dereference {
  template <class Object>
  void operator()(Object* object) const {
    static_cast<void>(PetscObjectDereference(as_object(object)));
  }
};

template <class Handle>
using Owned = std::unique_ptr<std::remove_pointer_t<Handle>, Dereference>;

// Collective.
inline Owned<Vec> copy_of(Vec vector) {
  Vec copy = nullptr;
  check(VecDuplicate(vector, &copy));
  Owned<Vec> owned(copy);
  check(VecCopy(vector, copy));
  return owned;
}

// Collective.
inline double norm_of(Vec vector) {
  double norm = 0;
  check(VecNorm(vector, NORM_2, &norm));
  return norm;
}

// Borrows this rank's entries of a vector, on the host. T is double or const double.
template <class T>
class Entries {
 public:
  explicit Entries(Vec vector) : vector_(vector) {
    check(VecGetLocalSize(vector, &size_));
    if constexpr (std::is_const_v<T>) {
      check(VecGetArrayRead(vector, &data_));
    } else {
      check(VecGetArray(vector, &data_));
    }
  }
  Entries(const Entries&) = delete;
  Entries& operator=(const Entries&) = delete;
  ~Entries() {
    if constexpr (std::is_const_v<T>) {
      static_cast<void>(VecRestoreArrayRead(vector_, &data_));
    } else {
      static_cast<void>(VecRestoreArray(vector_, &data_));
    }
  }

  [[nodiscard]] std::span<T> span() const { return {data_, static_cast<std::size_t>(size_)}; }

 private:
  Vec vector_;
  PetscInt size_ = 0;
  T* data_ = nullptr;
};

}  // namespace foxgrid::petsc
