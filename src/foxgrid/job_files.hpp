// Care for the files of a whole job: its inputs, and the outputs that it has not finished.
#pragma once

#include <string>
#include <vector>

#include "foxgrid/context.hpp"

namespace foxgrid {

// A file that a job will read or write.
struct FileUse {
  enum class Kind {
    input,       // no output may replace it
    operand,     // an input that a result may replace, as in x = A x
    system,      // an input whose file may also supply the right-hand side and the coordinates
    result,      // the matrix or array that the job is run for
    matrix,      // any other matrix that is written
    text,        // an output whose name is a path and no more
    checkpoint,  // with the temporary file beside it
  };

  Kind kind = Kind::input;
  std::string role;  // for messages, such as "--history"
  std::string name;  // as Input, Output or CheckpointOptions take it
  // Where a result lies in an HDF5 file that it replaces. A matrix can then be added beside it.
  std::string dataset = {};
};

// Collective. Throws an Error if an output would destroy an input or another output, by whatever
// names and links they are reached, or if another job is using the checkpoint, which then stays
// locked for the life of the context. List the outputs in the order in which they are written.
FOXGRID_EXPORT void check_files(const Context& context, const std::vector<FileUse>& files);

// Removes the temporary files and locks of the outputs that are being written, in a process that
// is about to end. Any rank may call it, from any thread and from a signal handler. The library
// installs no handler of its own.
FOXGRID_EXPORT void remove_unfinished_files() noexcept;

}  // namespace foxgrid
