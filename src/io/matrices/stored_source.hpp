#pragma once

#include <memory>
#include <string>

#include "io/matrices/stored_matrix.hpp"
#include "io/stream/binary_file.hpp"

namespace foxgrid::detail {

// Collective. Only the file's readers need the contents.
std::unique_ptr<Source> open_stored(Runtime& runtime, const std::string& format,
                                    std::shared_ptr<const BinaryFile> file, Contents contents,
                                    const InputOptions& options);

}  // namespace foxgrid::detail
