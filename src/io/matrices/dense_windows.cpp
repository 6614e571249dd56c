#include "io/matrices/dense_windows.hpp"

#include "kernels/dense/dense_kernels.hpp"
#include "mpi/delivery.hpp"

namespace foxgrid::detail {

struct Window {
  Range rows;
  Range cols;
};

// Cuts a matrix into rectangles that are consecutive in the file: whole lines, or part of one.
class WindowPlan {
 public:
  WindowPlan(const BlockCyclic& layout, ValueOrder order, std::int64_t window)
      : by_rows_(order == ValueOrder::by_rows),
        lines_(by_rows_ ? layout.rows.size : layout.cols.size),
        length_(by_rows_ ? layout.cols.size : layout.rows.size),
        window_(window),
        lines_each_(std::max<std::int64_t>(1, window / length_)),
        parts_(ceil_div(length_, window)) {}

  [[nodiscard]] std::int64_t count() const { return ceil_div(lines_, lines_each_) * parts_; }

  // Empty from count() on.
  [[nodiscard]] Window operator[](std::int64_t index) const {
    const auto run = [](std::int64_t first, std::int64_t size, std::int64_t end) {
      return Range{std::min(first, end), std::min(first + size, end)};
    };
    const Range lines = run(index / parts_ * lines_each_, lines_each_, lines_);
    const Range along = run(index % parts_ * window_, window_, length_);
    return by_rows_ ? Window{lines, along} : Window{along, lines};
  }

  [[nodiscard]] std::int64_t position(std::int64_t row, std::int64_t col) const {
    return by_rows_ ? row * length_ + col : col * length_ + row;
  }

 private:
  bool by_rows_;
  std::int64_t lines_;
  std::int64_t length_;
  std::int64_t window_;
  std::int64_t lines_each_;
  std::int64_t parts_;
};

namespace {

// This rank's values of each window of a round, column after column.
template <class T>
Mail<T> pack_round(Runtime& runtime, GridView<const T> matrix, const WindowPlan& plan,
                   std::int64_t first_window, Buffer<T>& scratch) {
  Mail<T> mail;
  for (int rank = 0; rank < runtime.comm().size(); ++rank) {
    const Window window = plan[first_window + rank];
    const Range i = matrix.layout.rows.local(window.rows);
    const Range j = matrix.layout.cols.local(window.cols);
    if (i.empty() || j.empty()) continue;
    const MatrixView<T> piece(scratch.span(), i.size(), j.size());
    runtime.device().kernels<T>().dense->gather(matrix.local, {i.first, i.size()},
                                                {j.first, j.size()}, piece, runtime.compute());
    const std::int64_t before = std::ssize(mail.items);
    mail.items.resize(before + piece.flat().size());
    download(runtime.device(), piece.flat(), std::span(mail.items).subspan(before),
             runtime.compute());
    mail.parcels.push_back({rank, {before, std::ssize(mail.items)}});
  }
  return mail;
}

template <class T>
void unpack_window(const Mail<T>& parts, const BlockCyclic& layout, const WindowPlan& plan,
                   const Window& window, std::vector<double>& values) {
  values.resize(parts.items.size());
  const std::int64_t first = plan.position(window.rows.first, window.cols.first);
  std::vector<std::int64_t> row_places;
  for (const Parcel& parcel : parts.parcels) {
    const BlockCyclic sender = layout.at(parcel.rank);
    const Range rows = sender.rows.local(window.rows);
    const Range cols = sender.cols.local(window.cols);
    row_places.clear();
    for (auto i = rows.first; i < rows.last; ++i) {
      row_places.push_back(plan.position(sender.rows.global(i), 0) - first);
    }
    std::int64_t next = parcel.items.first;
    for (auto j = cols.first; j < cols.last; ++j) {
      const std::int64_t col_place = plan.position(0, sender.cols.global(j));
      for (const std::int64_t place : row_places) values[place + col_place] = parts.items[next++];
    }
  }
}

}  // namespace

template <class T>
void for_each_window(Runtime& runtime, GridView<const T> matrix, ValueOrder order,
                     std::int64_t window, const WindowBody& body) {
  if (matrix.layout.rows.size == 0 || matrix.layout.cols.size == 0) return;
  const Communicator& comm = runtime.comm();
  const WindowPlan plan(matrix.layout, order, window);
  Buffer<T> scratch;
  agree(comm, [&] {
    scratch = {runtime.device(), std::min(window, matrix.local.rows() * matrix.local.cols())};
  });
  std::vector<double> values;
  for (std::int64_t first = 0; first < plan.count(); first += comm.size()) {
    Mail<T> mail;
    agree(comm, [&] { mail = pack_round(runtime, matrix, plan, first, scratch); });
    mail = deliver(comm, std::move(mail));
    const Window own = plan[first + comm.rank()];
    agree(comm, [&] { unpack_window(mail, matrix.layout, plan, own, values); });
    body(plan.position(own.rows.first, own.cols.first), values);
  }
}

template void for_each_window(Runtime&, GridView<const float>, ValueOrder, std::int64_t,
                              const WindowBody&);
template void for_each_window(Runtime&, GridView<const double>, ValueOrder, std::int64_t,
                              const WindowBody&);

}  // namespace foxgrid::detail
