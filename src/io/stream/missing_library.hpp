#pragma once

#include <string_view>

#include "kernels/base/failure.hpp"

namespace foxgrid::detail {

// For a file whose format the build has left out. `kind` is such as "a tar archive".
inline Failure missing_library(std::string_view library, std::string_view file,
                               std::string_view kind) {
  return bad_input(
      "{} is {}, but this foxgrid was built without {}; use another format, or build it with that "
      "library",
      file, kind, library);
}

}  // namespace foxgrid::detail
