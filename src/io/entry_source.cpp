#include "io/entry_source.hpp"

#include "kernels/host_lists.hpp"
#include "mpi/delivery.hpp"

namespace foxgrid::detail {
namespace {

// Keeps the order within each row.
Csr<double> group_by_row(const HostLists& lists, std::vector<std::vector<Entry>> rounds,
                         Range rows) {
  Csr<double> csr;
  csr.starts.resize(rows.size() + 1);
  for (const auto& round : rounds) {
    for (const Entry& entry : round) ++csr.starts[entry.row - rows.first + 1];
  }
  lists.running_sum(csr.starts);
  csr.columns.resize(csr.starts.back());
  csr.values.resize(csr.starts.back());
  std::vector<std::int64_t> next = csr.starts;
  for (auto& round : rounds) {
    for (const Entry& entry : std::exchange(round, {})) {
      const std::int64_t place = next[entry.row - rows.first]++;
      csr.columns[place] = entry.col;
      csr.values[place] = entry.value;
    }
  }
  return csr;
}

}  // namespace

Csr<double> EntrySource::read_rows(const Split& rows) {
  const auto owner = [&](const Entry& entry) { return rows.owner(entry.row); };
  std::vector<std::vector<Entry>> rounds;
  while (auto entries = next_round()) {
    if (!shape().sparse) {
      agree(comm(), [&] {
        *entries = runtime_.host_lists().selected(
            *entries, [](const Entry& entry) { return entry.value != 0; });
      });
    }
    rounds.push_back(deliver(comm(), *entries, owner).items);
  }
  Csr<double> csr;
  agree(comm(), [&] {
    csr = group_by_row(runtime_.host_lists(), std::move(rounds), rows.of(comm().rank()));
    sort_and_merge(runtime_.host_lists(), csr);
  });
  return csr;
}

void EntrySource::read_block(const BlockCyclic& layout, const ColumnSink& sink) {
  const auto owner = [&](const Entry& entry) { return layout.owner(entry.row, entry.col); };
  const std::int64_t height = layout.rows.count();
  const std::int64_t width = layout.cols.count();
  runtime_.require_memory(static_cast<double>(height * width) * 2 * sizeof(double),
                          "reading a dense matrix");
  std::vector<double> block;
  agree(comm(), [&] { block.resize(height * width); });
  while (const auto entries = next_round()) {
    for (const Entry& entry : deliver(comm(), *entries, owner).items) {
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
