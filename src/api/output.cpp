#include "foxgrid/output.hpp"

#include "api/output_state.hpp"
#include "io/matrices/writers.hpp"
#include "io/stream/joint_files.hpp"

namespace foxgrid {

using namespace detail;

Target OutputState::matrix_target(const std::string& dataset) const {
  if (is_for_text) throw refusal("{} is for a text", target.file.path);
  Target named = target;
  if (named.file.dataset.empty()) named.file.dataset = dataset;
  require_same(session->comm(), "a dataset's name", named.file.dataset);
  return named;
}

Output::Output(const Context& context, const std::string& name, Content content) {
  const SessionPointer& session = Access::session(context);
  session->guard([&] {
    require_same(session->comm(), "an output's name",
                 fmt::format("{} {}", name, static_cast<int>(content)));
    if (name.empty()) throw refusal("an output needs a name");
    const bool is_for_text = content == Content::text;
    Target target = is_for_text ? Target{OutputFormat::table, {name, ""}}
                                : target_named(name, OutputFormat::market);
    target.file.flattens_column = content == Content::vectors;
    agree(session->comm(), [&] {
      if (session->comm().rank() == 0) check_writable(target);
    });
    state_ = std::make_unique<OutputState>(OutputState{session, is_for_text, target});
  });
}

Output::Output(Output&&) noexcept = default;
Output& Output::operator=(Output&&) noexcept = default;
Output::~Output() = default;

template <class T>
void Output::write(const DenseMatrix<T>& matrix, const std::string& dataset,
                   const Attributes& attributes) {
  Session& session = *state_->session;
  session.guard([&] {
    require_one_context(Access::state(matrix).session, state_->session);
    write_dense(session, Access::state(matrix).matrix.read(), state_->matrix_target(dataset),
                attributes);
  });
}

void Output::write(std::string_view text) {
  const std::string& path = state_->target.file.path;
  state_->session->guard([&] {
    if (!state_->is_for_text) throw refusal("{} is for a matrix", path);
    JointText(state_->session->comm(), path, text).commit();
  });
}

template void Output::write(const DenseMatrix<float>&, const std::string&, const Attributes&);
template void Output::write(const DenseMatrix<double>&, const std::string&, const Attributes&);

}  // namespace foxgrid
