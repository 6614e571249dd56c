// Block matrices that every rank knows in full, as references for the distributed ones.
#pragma once

#include <map>

#include "api/session.hpp"
#include "sparse/device_blocks.hpp"
#include "support/problems.hpp"

namespace foxgrid::test {

struct PlainBlocks {
  std::int64_t cols = 0;
  int height = 1;
  int width = 1;
  std::vector<std::map<std::int64_t, std::vector<double>>> rows = {};
};

class WithBlocks : public testing::Test {
 protected:
  [[nodiscard]] detail::RowPartition uneven(std::int64_t count) const {
    return detail::RowPartition::gather(runtime.comm(), own_rows(context, count).size());
  }

  [[nodiscard]] detail::BlockMatrix distributed(const PlainBlocks& plain) const {
    const detail::RowPartition rows = uneven(std::ssize(plain.rows));
    detail::Csr<double> pattern;
    std::vector<double> values;
    const detail::Range own = rows.of(context.rank());
    for (std::int64_t row = own.first; row < own.last; ++row) {
      for (const auto& [column, block] : plain.rows[row]) {
        pattern.add(column, 1);
        values.insert(values.end(), block.begin(), block.end());
      }
      pattern.end_row();
    }
    const auto a = detail::number_columns(runtime, std::move(pattern), rows, uneven(plain.cols));
    return {rows,        a.column_partition, plain.height, plain.width,
            a.numbering, a.starts,           a.columns,    values};
  }

  Context context{MPI_COMM_WORLD, under_test()};
  detail::Runtime& runtime = *detail::Access::session(context);
  const detail::SetupSite site = detail::SetupSite::on_device(runtime);
};

}  // namespace foxgrid::test
