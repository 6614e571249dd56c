// For a build without matio.
#include "io/formats/stored_readers.hpp"
#include "io/stream/missing_library.hpp"

namespace foxgrid::detail {

Contents read_matlab_5(BinaryFile& file) {
  throw AgreedFailure(
      missing_library("matio", file.name(), "a MATLAB file older than version 7.3"));
}

}  // namespace foxgrid::detail
