#include "io/stream/target.hpp"

#include <array>

#include "io/stream/text_sink.hpp"

namespace foxgrid::detail {

Target target_named(const std::string& name, OutputFormat standard_output) {
  using enum OutputFormat;
  if (name == "-") return {standard_output, {name, ""}};
  if (const auto object = hdf5_object_named(name)) return {hdf5, *object};
  if (is_hdf5_name(name)) return {hdf5, {name, ""}};
  constexpr std::array extensions{std::pair{".txt", table},  std::pair{".csv", csv},
                                  std::pair{".mtx", market}, std::pair{".npy", npy},
                                  std::pair{".npz", npz},    std::pair{".petsc", petsc}};
  for (const auto& [extension, format] : extensions) {
    Target target{format, {name, ""}};
    if (has_extension(name, extension) ||
        (target.is_text() && has_extension(name, std::string(extension) + ".gz"))) {
      return target;
    }
  }
  throw refusal(
      "the format of '{}' is not known; end its name in .h5, .npy, .npz, .petsc, .mtx, .csv or "
      ".txt, the last three with .gz if you like",
      name);
}

void check_writable(const Target& target) {
  if (target.file.path == "-") return;
  remove_abandoned_files_beside(target.file.path);
  const StagedFile trial(target.file.path);
  if (target.is(OutputFormat::hdf5)) check_hdf5_target(target.file);
}

}  // namespace foxgrid::detail
