#include <algorithm>
#include <cmath>
#include <limits>

#include "api/input_state.hpp"
#include "foxgrid/io.hpp"
#include "io/matrices/labels.hpp"
#include "io/matrices/source.hpp"
#include "io/stream/byte_stream.hpp"

namespace foxgrid {

using namespace detail;

namespace {

// Refuses data that the range of f32 would destroy. Each group of values must fit by itself.
class Narrowing {
 public:
  explicit Narrowing(std::int64_t groups) : largest_(groups) {}

  void append(std::span<const double> values, std::int64_t group, std::vector<float>& to) {
    double& largest = largest_[group];
    for (const double value : values) {
      if (std::isfinite(value)) largest = std::max(largest, std::abs(value));
    }
    if (largest > std::numeric_limits<float>::max()) return to.resize(to.size() + values.size());
    to.insert(to.end(), values.begin(), values.end());
  }

  // Collective.
  void check(const Communicator& comm, const std::string& name) {
    comm.reduce(std::span(largest_), MPI_MAX);
    for (std::size_t group = 0; group < largest_.size(); ++group) {
      const double largest = largest_[group];
      const bool too_large = largest > std::numeric_limits<float>::max();
      if (!too_large && (largest == 0 || largest >= std::numeric_limits<float>::min())) continue;
      throw refusal("the values of {}{} reach {:.3g}, which is too {} for f32; use f64",
                    largest_.size() > 1 ? fmt::format("column {} of ", group + 1) : "", name,
                    largest, too_large ? "large" : "small");
    }
  }

 private:
  std::vector<double> largest_;
};

// Gathers consecutive columns, since a copy to a GPU has a high fixed cost.
template <class T>
class ColumnBatch {
 public:
  ColumnBatch(Runtime& runtime, MatrixView<T> to) : runtime_(runtime), to_(to) {}

  // Where to append column j.
  std::vector<T>& at(std::int64_t j) {
    constexpr std::size_t batch_items = std::size_t{1} << 20;
    if (j != first_ + count_ || values_.size() >= batch_items) {
      flush();
      first_ = j;
    }
    ++count_;
    return values_;
  }

  void flush() {
    const DeviceSpan<T> place = to_.columns(first_, std::exchange(count_, 0)).flat();
    if (!place.empty()) upload(runtime_.device(), values_, place, runtime_.compute());
    values_.clear();
  }

 private:
  Runtime& runtime_;
  MatrixView<T> to_;
  std::vector<T> values_;
  std::int64_t first_ = 0;
  std::int64_t count_ = 0;
};

void require_memory_for_rows(const Session& session, const RowPartition& rows) {
  const auto own = static_cast<double>(rows.of(session.comm().rank()).size());
  session.require_memory(own * 4 * sizeof(double),
                         fmt::format("a sparse matrix with {} rows", rows.total()));
}

}  // namespace

Input::Input(const Context& context, const std::string& name, const InputOptions& options) {
  Session& session = *Access::session(context);
  state_ = session.guard([&] {
    require_same(session.comm(), "an input's name and options",
                 fmt::format("{} {} {} {} {} {} {} {}", name, options.format, options.symmetric,
                             options.finite, options.system, options.if_in_doubt,
                             options.vector_length, options.most_values));
    return std::make_unique<InputState>(InputState{
        context, display_name(name), open_source(session, name, options), options.vector_length});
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
    const bool is_vectors = part == Part::rhs || part == Part::guess;
    return Input(std::make_unique<InputState>(
        InputState{state_->context, state_->name, std::move(source), is_vectors ? rows() : 0}));
  });
}

void Input::require_enough_entries(std::int64_t spare_rows) {
  const Session& session = *Access::session(state_->context);
  session.guard([&] {
    require_same(session.comm(), "the number of spare rows", std::to_string(spare_rows));
    const std::optional<std::int64_t> entries = state_->source->most_entries();
    if (!entries || rows() != cols() || *entries >= rows() - spare_rows) return;
    // A size that no rank could index is the more basic fault.
    if (rows() / session.comm().size() > std::numeric_limits<std::int32_t>::max())
      require_memory_for_rows(session, even_leaves(rows(), session.comm().size()));
    // This reads the entries, so a fault among them is reported first.
    const std::optional<std::int64_t> row = state_->take_source().find_empty_row();
    const std::string cause = fmt::format("{} has {} rows, but its entries fill at most {} of them",
                                          state_->name, rows(), *entries);
    if (!row || spare_rows > 0)
      throw refusal("some row is empty, so it has a zero or missing diagonal: {}", cause);
    throw refusal("zero or missing diagonal in row {}, which is an empty row: {}", *row + 1, cause);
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
    const RowPartition partition = even_leaves(rows(), comm.size());
    require_memory_for_rows(*session, partition);
    Csr<double> read = state_->take_source().read_rows(partition);
    Csr<T> csr{std::move(read.starts), std::move(read.columns), {}};
    if constexpr (std::is_same_v<T, double>) {
      csr.values = std::move(read.values);
    } else {
      Narrowing narrowing(1);
      agree(comm, [&] { narrowing.append(std::exchange(read.values, {}), 0, csr.values); });
      narrowing.check(comm, state_->name);
    }
    return Access::sparse_matrix(session, GivenMatrix<T>(*session, std::move(csr)));
  });
}

template <class T>
DenseMatrix<T> Input::read_dense(const Layout& layout) {
  Session& session = *Access::session(state_->context);
  DenseMatrix<T> matrix(state_->context, rows(), cols(), layout);
  const GridView<T> view = Access::state(matrix).matrix.view();
  session.guard([&] {
    const bool by_column = state_->vector_length == rows() && rows() > 0;
    Narrowing narrowing(by_column ? cols() : 1);
    ColumnBatch<T> batch(session, view.local);
    state_->take_source().read_block(
        view.layout, [&](std::int64_t j, std::span<const double> column) {
          if constexpr (std::is_same_v<T, float>) {
            narrowing.append(column, by_column ? view.layout.cols.global(j) : 0, batch.at(j));
          } else if (session.device_is_host()) {
            upload(session.device(), column, view.local.column(j), session.compute());
          } else {
            std::vector<T>& values = batch.at(j);
            values.insert(values.end(), column.begin(), column.end());
          }
        });
    agree(session.comm(), [&] { batch.flush(); });
    if constexpr (std::is_same_v<T, float>) narrowing.check(session.comm(), state_->name);
  });
  return matrix;
}

SparseRows Input::read_rows() {
  const Session& session = *Access::session(state_->context);
  const Communicator& comm = session.comm();
  return session.guard([&] {
    const RowPartition partition =
        RowPartition::gather(comm, checkerboard(comm, comm.size(), rows(), 1).rows.count());
    require_memory_for_rows(session, partition);
    Csr<double> read = state_->take_source().read_rows(partition);
    return SparseRows{std::move(read.starts), std::move(read.columns), std::move(read.values)};
  });
}

std::vector<std::int64_t> find_labels(const Context& context, std::span<const std::int64_t> labels,
                                      std::span<const std::int64_t> wanted) {
  const Session& session = *Access::session(context);
  return session.guard([&] { return indices_of_labels(session.comm(), labels, wanted); });
}

template SparseMatrix<float> Input::read_sparse();
template SparseMatrix<double> Input::read_sparse();
template DenseMatrix<float> Input::read_dense(const Layout&);
template DenseMatrix<double> Input::read_dense(const Layout&);

}  // namespace foxgrid
