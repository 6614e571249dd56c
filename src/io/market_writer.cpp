#include "io/market_writer.hpp"

#include <fmt/compile.h>

#include <iterator>

#include "io/text_sink.hpp"
#include "mpi/delivery.hpp"

namespace foxgrid::detail {
namespace {

// Collective. The values of a window, column after column, on rank 0.
template <class T>
std::vector<T> gather_window(Runtime& runtime, GridView<const T> matrix, Range rows, Range cols) {
  Mail<T> own;
  agree(runtime.comm(), [&] {
    const Range i = matrix.layout.rows.local(rows);
    const Range j = matrix.layout.cols.local(cols);
    if (i.empty() || j.empty()) return;
    for_each_column(runtime, matrix.local.columns(j.first, j.size()).row_range(i.first, i.size()),
                    [&](std::int64_t /*j*/, std::span<const T> column) {
                      own.items.insert(own.items.end(), column.begin(), column.end());
                    });
    own.parcels.push_back({0, {0, std::ssize(own.items)}});
  });
  const Mail<T> parts = deliver(runtime.comm(), std::move(own));
  std::vector<T> values(parts.items.size());
  for (const Parcel& parcel : parts.parcels) {
    const BlockCyclic sender = matrix.layout.at(parcel.rank);
    const Range own_rows = sender.rows.local(rows);
    const Range own_cols = sender.cols.local(cols);
    std::int64_t next = parcel.items.first;
    for (auto j = own_cols.first; j < own_cols.last; ++j) {
      const std::int64_t before = (sender.cols.global(j) - cols.first) * rows.size() - rows.first;
      for (auto i = own_rows.first; i < own_rows.last; ++i) {
        values[before + sender.rows.global(i)] = parts.items[next++];
      }
    }
  }
  return values;
}

}  // namespace

template <class T>
void write_matrix_market(Runtime& runtime, GridView<const T> matrix, const std::string& path,
                         std::int64_t window) {
  const std::int64_t rows = matrix.layout.rows.size;
  const std::int64_t cols = matrix.layout.cols.size;
  std::optional<TextSink> sink;
  const auto on_rank_0 = [&](const auto& work) {
    agree(runtime.comm(), [&] {
      if (runtime.comm().rank() == 0) work();
    });
  };
  on_rank_0([&] {
    sink.emplace(path).write(
        fmt::format("%%MatrixMarket matrix array real general\n{} {}\n", rows, cols));
  });
  const std::int64_t width = std::max<std::int64_t>(1, window / std::max<std::int64_t>(rows, 1));
  for (std::int64_t col = 0; col < cols && rows > 0; col += width) {
    for (std::int64_t row = 0; row < rows; row += window) {
      const std::vector<T> values = gather_window(
          runtime, matrix, {row, std::min(rows, row + window)}, {col, std::min(cols, col + width)});
      on_rank_0([&] {
        fmt::memory_buffer text;
        // A float goes out as the double that it equals, since that is how the file will be read.
        for (const double value : values) {
          fmt::format_to(std::back_inserter(text), FMT_COMPILE("{}\n"), value);
        }
        sink->write({text.data(), text.size()});
      });
    }
  }
  on_rank_0([&] { sink->commit(); });
}

template void write_matrix_market(Runtime&, GridView<const float>, const std::string&,
                                  std::int64_t);
template void write_matrix_market(Runtime&, GridView<const double>, const std::string&,
                                  std::int64_t);

}  // namespace foxgrid::detail
