#include "foxgrid/matrix_files.hpp"

#include "api/input_state.hpp"
#include "api/output_state.hpp"
#include "io/matrices/convert.hpp"
#include "io/matrices/inspect.hpp"

namespace foxgrid {

using namespace detail;

ConvertResult convert(Input& input, Output& output, Storage storage, const Attributes& attributes) {
  InputState& from = Access::state(input);
  const OutputState& to = Access::state(output);
  Session& session = *Access::session(from.context);
  return session.guard([&] {
    require_one_context(to.session, Access::session(from.context));
    require_same(session.comm(), "a conversion's storage",
                 std::to_string(static_cast<int>(storage)));
    const Target target = to.matrix_target("A");
    const Storage chosen = storage_for(target, storage, input.is_sparse());
    return convert_matrix(session, from.take_source(), target, chosen, attributes);
  });
}

MatrixInfo inspect(Input& input, Output* picture) {
  InputState& from = Access::state(input);
  Session& session = *Access::session(from.context);
  std::string png;
  MatrixInfo info = session.guard([&] {
    require_same(session.comm(), "whether there is a picture", picture != nullptr ? "yes" : "no");
    Inspection found = inspect_matrix(session, from.take_source(), from.name);
    agree(session.comm(), [&] {
      found.info.sketch = found.pattern.as_text();
      if (picture != nullptr && session.comm().rank() == 0) png = found.pattern.as_png();
    });
    return found.info;
  });
  if (picture != nullptr) picture->write(png);
  return info;
}

}  // namespace foxgrid
