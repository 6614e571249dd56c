#pragma once

#include "api/session.hpp"
#include "io/stream/target.hpp"

namespace foxgrid::detail {

struct OutputState {
  SessionPointer session;
  bool is_for_text = false;  // which uses only the target's path
  Target target;

  // Collective. Where a matrix goes that HDF5 calls `dataset`, unless the name had a path.
  [[nodiscard]] Target matrix_target(const std::string& dataset) const;
};

}  // namespace foxgrid::detail
