#pragma once

#include "kernels/base/failure.hpp"

namespace foxgrid::detail {

// The process cannot go on, or its peers may never answer, so no agreement is tried.
class FatalFailure : public Failure {
 public:
  explicit FatalFailure(const std::string& message) : Failure(Blame::machine, message) {}
};

}  // namespace foxgrid::detail
