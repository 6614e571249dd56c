#include "io/matrices/entry_source.hpp"

#include <algorithm>
#include <cmath>

#include "io/matrices/row_collector.hpp"
#include "kernels/primitives/host_lists.hpp"
#include "mpi/delivery.hpp"

namespace foxgrid::detail {

void EntrySource::expect(Expectations expectations) {
  expected_ = std::move(expectations);
  mirror_ = expected_.symmetry;
  if (expected_.options.symmetric && mirror_ == Symmetry::general) mirror_ = Symmetry::symmetric;
  if (mirror_ != Symmetry::general && shape().rows != shape().cols) {
    throw refusal("{} is {} x {}, so it cannot be mirrored", expected_.name, shape().rows,
                  shape().cols);
  }
}

void EntrySource::screen(std::span<const Entry> entries, std::span<const std::int64_t> lines) {
  const bool finite = expected_.options.finite;
  if (!finite && mirror_ == Symmetry::general) return;
  for (std::size_t k = 0; k < entries.size(); ++k) {
    const Entry& entry = entries[k];
    const auto fault = [&](std::string_view what) {
      return bad_input("{}{}: {} at row {}, column {}", expected_.name,
                       lines.empty() ? "" : fmt::format(", line {}", lines[k]), what, entry.row + 1,
                       entry.col + 1);
    };
    if (finite && !std::isfinite(entry.value)) throw fault(std::isnan(entry.value) ? "NaN" : "Inf");
    if (mirror_ == Symmetry::general || entry.value == 0) continue;
    if (entry.row != entry.col) {
      std::int64_t& first = first_line_in_triangle_[entry.row < entry.col ? 0 : 1];
      if (first == no_line) first = lines.empty() ? 0 : lines[k];
    } else if (mirror_ == Symmetry::skew) {
      throw fault("a skew-symmetric matrix has no diagonal entries, but there is one");
    }
  }
}

bool EntrySource::has_both_triangles() const {
  const bool upper = comm().any(first_line_in_triangle_[0] != no_line);
  return comm().any(first_line_in_triangle_[1] != no_line) && upper;
}

void EntrySource::require_one_triangle() const {
  if (mirror_ == Symmetry::general || !has_both_triangles()) return;
  const std::int64_t upper = comm().reduced(first_line_in_triangle_[0], MPI_MIN);
  const std::int64_t lower = comm().reduced(first_line_in_triangle_[1], MPI_MIN);
  throw refusal(
      "{}: it is {} symmetric, but both triangles are stored{}, and mirroring would count entries "
      "twice; read it as general",
      expected_.name, expected_.symmetry == Symmetry::general ? "to be read as" : "declared",
      upper == 0 ? ""
                 : fmt::format(" (line {} is above the diagonal, line {} below)", upper, lower));
}

std::vector<Entry> EntrySource::spare_list() {
  round_.clear();
  return std::move(round_);
}

bool EntrySource::advance() {
  std::optional<std::vector<Entry>> entries = next_round();
  if (!entries) {
    round_ = std::vector<Entry>();
    require_one_triangle();
    return false;
  }
  round_ = std::move(*entries);
  if (!expected_.has_lines) agree(comm(), [&] { screen(round_, {}); });
  return true;
}

template <class Take>
void EntrySource::for_each_entry(const Take& take) const {
  const Symmetry mirror = mirror_;
  for (const Entry& entry : round_) {
    take(entry.row, entry.col, entry.value);
    if (mirror == Symmetry::general || entry.row == entry.col) continue;
    take(entry.col, entry.row, mirror == Symmetry::skew ? -entry.value : entry.value);
  }
}

std::optional<std::int64_t> EntrySource::most_entries() const {
  if (!shape().sparse) return std::nullopt;
  return stored_entries() * (mirror_ == Symmetry::general ? 1 : 2);
}

std::optional<std::int64_t> EntrySource::find_empty_row() {
  const std::int64_t rows = std::min(shape().rows, std::int64_t{1} << 20);
  std::vector<int> has_entry;
  agree(comm(), [&] { has_entry.resize(rows); });
  while (advance()) {
    for_each_entry([&](std::int64_t row, std::int64_t /*col*/, double /*value*/) {
      if (row < rows) has_entry[row] = 1;
    });
  }
  comm().reduce(std::span(has_entry), MPI_MAX);
  const std::int64_t row = std::find(has_entry.begin(), has_entry.end(), 0) - has_entry.begin();
  return row < rows ? std::optional(row) : std::nullopt;
}

Csr<double> EntrySource::read_rows(const RowPartition& rows) {
  runtime_.require_memory(static_cast<double>(rows.of(comm().rank()).size()) * sizeof(std::int64_t),
                          fmt::format("{}, with its {} rows,", expected_.name, rows.total()));
  if (mirror_ == Symmetry::general) {
    if (std::optional<Csr<double>> own = read_own_rows(rows.of(comm().rank()))) {
      agree(comm(), [&] { sort_and_merge(runtime_.host_lists(), *own); });
      return std::move(*own);
    }
  }
  RowCollector collector(comm(), rows, shape().cols, expected_.name);
  const bool by_rank = accept_order_by_rank();
  const bool keeps_zeros = shape().sparse;
  while (advance()) {
    agree(comm(), [&] {
      for_each_entry([&](std::int64_t row, std::int64_t col, double value) {
        if (keeps_zeros || value != 0) collector.add(row, col, value);
      });
    });
    collector.deliver_round();
  }
  Csr<double> csr;
  agree(comm(), [&] { csr = collector.finish(runtime_.host_lists(), by_rank); });
  return csr;
}

void EntrySource::read_block(const BlockCyclic& layout, const ColumnSink& sink) {
  const auto owner = [&](const Entry& entry) { return layout.owner(entry.row, entry.col); };
  const std::int64_t height = layout.rows.count();
  const std::int64_t width = layout.cols.count();
  runtime_.require_memory(
      static_cast<double>(height) * static_cast<double>(width) * 2 * sizeof(double),
      "reading a dense matrix");

  if (mirror_ == Symmetry::general && shape().cols == 1 && layout.rows.is_contiguous()) {
    const std::int64_t first = height > 0 ? layout.rows.global(0) : 0;
    if (const auto own = read_own_values({first, first + height * width})) {
      return agree(comm(), [&] {
        if (!own->empty()) sink(0, *own);
      });
    }
  }
  std::vector<double> block;
  agree(comm(), [&] { block.resize(height * width); });
  std::vector<Entry> mirrored;
  while (advance()) {
    if (mirror_ != Symmetry::general) {
      mirrored.clear();
      agree(comm(), [&] {
        for_each_entry([&](std::int64_t row, std::int64_t col, double value) {
          mirrored.push_back({row, col, value});
        });
      });
      round_.swap(mirrored);
    }
    if (comm().size() > 1) round_ = deliver(comm(), round_, owner).items;
    for (const Entry& entry : round_) {
      double& sum = block[layout.cols.local(entry.col) * height + layout.rows.local(entry.row)];
      sum = sum == 0 ? entry.value : sum + entry.value;  // a lone -0 keeps its sign
    }
  }
  agree(comm(), [&] {
    for (std::int64_t j = 0; j < width && height > 0; ++j) {
      sink(j, std::span(block).subspan(j * height, height));
    }
  });
}

}  // namespace foxgrid::detail
