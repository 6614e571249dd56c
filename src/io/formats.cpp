// Finds a file's format, and hands it to the reader.
#include "io/text/text.hpp"
#include "mpi/agreement.hpp"

namespace foxgrid {

std::vector<std::string> input_formats() { return {"mtx"}; }

namespace detail {

std::unique_ptr<Source> open_source(Runtime& runtime, const std::string& name,
                                    const InputOptions& options) {
  if (options.format != "auto" && options.format != "mtx") {
    throw refusal("there is no format '{}'; the choices are auto and mtx", options.format);
  }
  if (name.starts_with("gen:")) {
    if (options.symmetric) throw refusal("{} is made whole, so it cannot be mirrored", name);
    return open_generator(runtime, name);
  }
  InputFile file{display_name(name), "", nullptr};
  agree(runtime.comm(), [&] {
    if (runtime.comm().rank() == 0) file.stream = std::make_unique<TextStream>(name);
  });
  return open_matrix_market(runtime, std::move(file), options);
}

}  // namespace detail
}  // namespace foxgrid
