#include "sparse/mirror_pairs.hpp"

#include "sparse/block_matrix.hpp"

namespace foxgrid::detail {

MirrorPairs::MirrorPairs(const Runtime& runtime, const RowPattern& a) {
  const Communicator& comm = runtime.comm();
  const RowPartition entries = partition_of_entries(comm, a);
  const Range own = entries.of(comm.rank());
  RowMatrix<double> numbered = numbered_entries(comm, a);
  const BlockMatrix mirrors =
      transposed(runtime, {a.partition, a.partition, 1, 1, std::move(numbered.numbering),
                           std::move(numbered.starts), std::move(numbered.columns),
                           std::move(numbered.values)});
  std::vector<std::int64_t> wanted;
  agree(comm, [&] {
    narrow<std::int32_t>(own.size(), "entries on one rank");
    for (std::int32_t row = 0; row < a.local_rows(); ++row) {
      const std::int64_t global_row = a.numbering.global(row);
      std::int64_t m = mirrors.starts[row];
      const auto column_at = [&](std::int64_t place) {
        return place < mirrors.starts[row + 1] ? mirrors.numbering.global(mirrors.columns[place])
                                               : INT64_MAX;
      };
      for (auto e = static_cast<std::int32_t>(a.starts[row]); e < a.starts[row + 1]; ++e) {
        const std::int64_t col = a.numbering.global(a.columns[e]);
        while (column_at(m) < col) ++m;
        if (column_at(m) != col) {
          unpaired_.push_back(e);
          continue;
        }
        const auto mirror = static_cast<std::int64_t>(mirrors.values[m]);
        if (own.contains(mirror)) {
          if (col > global_row) near_.push_back({e, static_cast<std::int32_t>(mirror - own.first)});
        } else if ((col > global_row) == ((col + global_row) % 2 == 0)) {  // each rank takes half
          far_.push_back(e);
          wanted.push_back(mirror);
        }
      }
    }
  });
  far_mirrors_ = ScatterPlan(comm, entries, wanted);
}

}  // namespace foxgrid::detail
