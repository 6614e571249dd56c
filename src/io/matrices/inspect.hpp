// What `info` finds out about a matrix. Nothing depends on the number of ranks.
#pragma once

#include <string>

#include "foxgrid/matrix_files.hpp"
#include "io/matrices/pattern.hpp"
#include "io/matrices/source.hpp"

namespace foxgrid::detail {

struct Inspection {
  MatrixInfo info;  // but for its sketch
  Pattern pattern;
};

// Collective. Reads the source. `name` is for messages.
Inspection inspect_matrix(Runtime& runtime, Source& source, const std::string& name);

}  // namespace foxgrid::detail
