#include "foxgrid/output.hpp"
#include "api/session.hpp"
#include "io/hdf5_writer.hpp"
#include "io/market_writer.hpp"
#include "io/text_sink.hpp"

namespace foxgrid {

struct detail::OutputState {
  enum class Format { text, market, hdf5 };

  SessionPointer session;
  Format format;
  Hdf5Target target;  // other formats use only its path
};

using namespace detail;

namespace {

using Format = OutputState::Format;

OutputState plan(const SessionPointer& session, const std::string& name, Output::Content content) {
  if (name.empty()) throw refusal("an output needs a name");
  if (content == Output::Content::text) return {session, Format::text, {name, "", false}};
  if (const auto object = hdf5_object_named(name)) return {session, Format::hdf5, *object};
  if (is_hdf5_name(name)) return {session, Format::hdf5, {name, "", false}};
  if (name == "-" || has_extension(name, ".mtx") || has_extension(name, ".mtx.gz")) {
    return {session, Format::market, {name, "", false}};
  }
  throw refusal("the format of {} is not known; end its name in .h5, .mtx or .mtx.gz", name);
}

}  // namespace

Output::Output(const Context& context, const std::string& name, Content content) {
  const SessionPointer& session = Access::session(context);
  session->guard([&] {
    require_same(session->comm(), "an output's name",
                 fmt::format("{} {}", name, static_cast<int>(content)));
    state_ = std::make_unique<OutputState>(plan(session, name, content));
    state_->target.flattens_column = content == Content::vectors;
    agree(session->comm(), [&] {
      if (session->comm().rank() != 0 || name == "-") return;
      const StagedFile trial(state_->target.path);
      if (state_->format == Format::hdf5) check_hdf5_target(state_->target);
    });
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
    const GridView<const T> view = Access::state(matrix).matrix.read();
    Hdf5Target target = state_->target;
    if (state_->format != Format::hdf5) return write_matrix_market(session, view, target.path);
    if (target.dataset.empty()) target.dataset = dataset;
    require_same(session.comm(), "a dataset's name", target.dataset);
    write_hdf5(session, view, target, attributes);
  });
}

void Output::write(std::string_view text) {
  const Communicator& comm = state_->session->comm();
  state_->session->guard([&] {
    if (state_->format != Format::text) throw refusal("{} is for a matrix", state_->target.path);
    agree(comm, [&] {
      if (comm.rank() != 0) return;
      TextSink sink(state_->target.path);
      sink.write(text);
      sink.commit();
    });
  });
}

template void Output::write(const DenseMatrix<float>&, const std::string&, const Attributes&);
template void Output::write(const DenseMatrix<double>&, const std::string&, const Attributes&);

}  // namespace foxgrid
