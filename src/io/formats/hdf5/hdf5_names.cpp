#include "io/formats/hdf5/hdf5_names.hpp"

#include <algorithm>

#include "io/stream/text_sink.hpp"
#include "mpi/agreement.hpp"

namespace foxgrid::detail {

bool is_hdf5_name(std::string_view path) {
  return has_extension(path, ".h5") || has_extension(path, ".hdf5");
}

std::optional<Hdf5Target> hdf5_object_named(const std::string& name) {
  for (auto colon = name.find(':'); colon != std::string::npos; colon = name.find(':', colon + 1)) {
    if (!is_hdf5_name(name.substr(0, colon))) continue;
    const std::string dataset = name.substr(colon + 1);
    if (dataset.empty() || dataset.ends_with('/')) {
      throw refusal("{} names no dataset; write it as FILE.h5:/name", name);
    }
    return Hdf5Target{name.substr(0, colon), dataset, true};
  }
  return std::nullopt;
}

bool has_hdf5_signature(std::string_view start) {
  // It may follow a user block.
  for (std::size_t at = 0; at < start.size(); at = std::max<std::size_t>(512, 2 * at)) {
    if (start.substr(at).starts_with("\x89HDF\r\n")) return true;
  }
  return false;
}

}  // namespace foxgrid::detail
