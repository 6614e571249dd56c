#pragma once

#include "foxgrid/matrix_files.hpp"
#include "io/matrices/layouts.hpp"
#include "io/matrices/source.hpp"
#include "io/stream/target.hpp"

namespace foxgrid::detail {

// All ranks must ask together. The layout that the target gets. Refuses one that its format does
// not have.
Storage storage_for(const Target& target, Storage wanted, bool input_is_sparse);

// Collective. `storage` is from storage_for().
ConvertResult convert_matrix(Runtime& runtime, Source& source, const Target& target,
                             Storage storage, const Attributes& attributes,
                             std::int64_t window = default_window);

}  // namespace foxgrid::detail
