// Which of SimGrid's objects each handle of the real MPI stands for. A handle is a pointer in Open
// MPI and an int in MPICH, so both are kept as integers.
#pragma once

#include <mpi.h>

#include <cstdint>
#include <stdexcept>
#include <unordered_map>
#include <vector>

#include "simgrid_constants.hpp"

namespace foxgrid::simulator {

// The ranks take turns on one thread, so they can share a table.
class Handles {
 public:
  Handles() {
    const std::vector<std::intptr_t> keys{FOXGRID_PREDEFINED_HANDLES(key_of)};
    for (std::size_t i = 0; i < keys.size(); ++i)
      objects_[keys[i]] = simgrid_constants().handles[i];
  }

  template <class Handle>
  [[nodiscard]] void* object_of(Handle handle) const {
    const auto found = objects_.find(key_of(handle));
    if (found != objects_.end()) return found->second;
    throw std::logic_error("an MPI handle is not in tests/simulator/simgrid_constants.hpp");
  }

  template <class Handle>
  Handle add(void* object) {
    while (!objects_.try_emplace(++last_key_, object).second) {
    }
    return (Handle)last_key_;  // NOLINT(performance-no-int-to-ptr)
  }

  template <class Handle>
  void remove(Handle& handle, Handle null) {
    if (handle != null) objects_.erase(key_of(handle));
    handle = null;
  }

 private:
  template <class Handle>
  static std::intptr_t key_of(Handle handle) {
    return (std::intptr_t)handle;
  }

  std::unordered_map<std::intptr_t, void*> objects_;
  std::intptr_t last_key_ = 0;
};

}  // namespace foxgrid::simulator
