#pragma once

#include "io/matrices/source.hpp"

namespace foxgrid::detail {

inline bool is_tar(std::string_view start) {
  return start.size() >= 512 && start.substr(257, 5) == "ustar" && start.find('\0') < 257;
}

// Collective. A tar archive as the SuiteSparse Collection has them: NAME/NAME.mtx or .rb, perhaps
// with NAME_b.mtx and NAME_coord.mtx before or after it. The options are for the matrix.
std::unique_ptr<Source> open_archive(Runtime& runtime, InputFile file, const InputOptions& options);

}  // namespace foxgrid::detail
