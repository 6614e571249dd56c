// The readers of text. Both are collective.
#pragma once

#include "io/matrices/source.hpp"

namespace foxgrid::detail {

std::unique_ptr<Source> open_matrix_market(Runtime& runtime, InputFile file,
                                           const InputOptions& options);

// Numbers without a banner: a table, triplets, or one of the plain layouts.
std::unique_ptr<Source> open_plain_text(Runtime& runtime, InputFile file,
                                        const InputOptions& options);

}  // namespace foxgrid::detail
