#include <algorithm>
#include <cmath>
#include <limits>

#include "api/input_state.hpp"
#include "foxgrid/io.hpp"
#include "io/byte_stream.hpp"
#include "io/source.hpp"

namespace foxgrid {

using namespace detail;

namespace {

// Rounds values to T, and refuses data that T's range would destroy.
template <class T>
class Rounding {
 public:
  explicit Rounding(const std::string& name) : name_(name) {}

  std::vector<T> operator()(std::span<const double> values) {
    for (const double value : values) {
      if (std::isfinite(value)) largest_ = std::max(largest_, std::abs(value));
    }
    if (largest_ > std::numeric_limits<T>::max()) return std::vector<T>(values.size());
    return {values.begin(), values.end()};
  }

  // Collective.
  void check(const Communicator& comm) const {
    const double largest = comm.reduced(largest_, MPI_MAX);
    const bool too_large = largest > std::numeric_limits<T>::max();
    const bool too_small = largest > 0 && largest < std::numeric_limits<T>::min();
    if (std::is_same_v<T, double> || !(too_large || too_small)) return;
    throw refusal("the values of {} reach {:.3g}, which is too {} for f32; use f64", name_, largest,
                  too_large ? "large" : "small");
  }

 private:
  const std::string& name_;
  double largest_ = 0;
};

}  // namespace

Input::Input(const Context& context, const std::string& name, const InputOptions& options) {
  Session& session = *Access::session(context);
  state_ = session.guard([&] {
    require_same(session.comm(), "an input's name and options",
                 fmt::format("{} {} {} {} {}", name, options.format, options.symmetric,
                             options.finite, options.system));
    return std::make_unique<InputState>(
        InputState{context, display_name(name), open_source(session, name, options)});
  });
}

Input::Input(std::unique_ptr<InputState> state) : state_(std::move(state)) {}
Input::Input(Input&&) noexcept = default;
Input& Input::operator=(Input&&) noexcept = default;
Input::~Input() = default;

std::int64_t Input::rows() const { return state_->source->shape().rows; }

std::int64_t Input::cols() const { return state_->source->shape().cols; }

bool Input::is_sparse() const { return state_->source->shape().sparse; }

std::string Input::format() const { return state_->source->format(); }

std::vector<std::string> Input::notes() const { return state_->source->notes(); }

std::optional<Input> Input::companion(Part part) {
  return Access::session(state_->context)->guard([&]() -> std::optional<Input> {
    std::unique_ptr<Source> source = state_->source->companion(part);
    if (!source) return std::nullopt;
    return Input(
        std::make_unique<InputState>(InputState{state_->context, state_->name, std::move(source)}));
  });
}

template <class T>
SparseMatrix<T> Input::read_sparse() {
  const SessionPointer& session = Access::session(state_->context);
  const Communicator& comm = session->comm();
  return session->guard([&] {
    if (rows() != cols()) {
      throw refusal("the matrix of a system must be square, but {} is {} x {}", state_->name,
                    rows(), cols());
    }
    const Split split = even_leaves(rows(), comm.size());
    session->require_memory(static_cast<double>(split.of(comm.rank()).size()) * 4 * sizeof(double),
                            fmt::format("a sparse matrix with {} rows", rows()));
    Csr<double> read = state_->take_source().read_rows(split);
    Csr<T> csr{std::move(read.starts), std::move(read.columns), {}};
    if constexpr (std::is_same_v<T, double>) {
      csr.values = std::move(read.values);
    } else {
      Rounding<T> round(state_->name);
      agree(comm, [&] { csr.values = round(std::exchange(read.values, {})); });
      round.check(comm);
    }
    return Access::sparse_matrix(session, std::move(csr));
  });
}

template <class T>
DenseMatrix<T> Input::read_dense(const Layout& layout) {
  Session& session = *Access::session(state_->context);
  DenseMatrix<T> matrix(state_->context, rows(), cols(), layout);
  const GridView<T> view = Access::state(matrix).matrix.view();
  session.guard([&] {
    Rounding<T> round(state_->name);
    state_->take_source().read_block(
        view.layout, [&](std::int64_t j, std::span<const double> column) {
          upload(session.device(), round(column), view.local.column(j), session.compute());
        });
    round.check(session.comm());
  });
  return matrix;
}

template SparseMatrix<float> Input::read_sparse();
template SparseMatrix<double> Input::read_sparse();
template DenseMatrix<float> Input::read_dense(const Layout&);
template DenseMatrix<double> Input::read_dense(const Layout&);

}  // namespace foxgrid
