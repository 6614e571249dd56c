// Abaqus's matrices: lines of "node, dof, node, dof, value", which have no banner.
#pragma once

#include "io/formats/plain_text/number_text.hpp"
#include "io/matrices/source.hpp"

namespace foxgrid::detail {

// Collective. Null if the options name another format, or if the numbers are more likely a table.
// The rows are the pairs of a node and a dof that occur, in rising order, and they are its labels.
std::unique_ptr<Source> open_if_abaqus(Runtime& runtime, NumberText& text,
                                       const InputOptions& options);

}  // namespace foxgrid::detail
