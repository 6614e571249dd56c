// Files for the readers' tests, and what was read from them.
#pragma once

#include <fstream>

#include "api/input_state.hpp"
#include "io/stream/text_sink.hpp"
#include "support/folder.hpp"

namespace foxgrid::test {

using Rows = std::vector<std::vector<double>>;

class Reading : public WithFolder {
 protected:
  // A name in .gz is compressed.
  std::string file_with(std::string_view content, const std::string& name = "a") {
    std::string path = folder + "/" + name;
    comm.barrier();
    if (comm.rank() == 0 && name.ends_with(".gz")) {
      detail::TextSink sink(path);
      sink.write(content);
      sink.commit();
    } else if (comm.rank() == 0) {
      std::ofstream(path, std::ios::binary) << content;
    }
    comm.barrier();
    return path;
  }

  // The whole matrix on every rank, read as a dense one or by rows.
  Rows rows_of(Input& input, bool by_rows = false) {
    const std::int64_t cols = input.cols();
    std::vector<double> all;
    if (by_rows) {
      const detail::RowPartition partition = detail::RowPartition::gather(
          comm, detail::even_share(input.rows(), comm.rank(), comm.size()).size());
      const auto csr = detail::Access::session(context)->guard(
          [&] { return detail::Access::state(input).take_source().read_rows(partition); });
      all.resize(input.rows() * cols);
      for (std::int64_t i = 0; i < csr.rows(); ++i) {
        for (auto e = csr.starts[i]; e < csr.starts[i + 1]; ++e) {
          EXPECT_TRUE(e == csr.starts[i] || csr.columns[e - 1] < csr.columns[e]);
          all.at((partition.of(comm.rank()).first + i) * cols + csr.columns[e]) = csr.values[e];
        }
      }
    } else {
      const DenseMatrix<double> matrix =
          input.read_dense<double>({.block_rows = 2, .block_cols = 3});
      const std::vector<double> local = matrix.local_values();
      all.resize(input.rows() * cols);
      for (std::int64_t e = 0; e < std::ssize(local); ++e) {
        all[matrix.global_row(e % matrix.local_rows()) * cols +
            matrix.global_col(e / matrix.local_rows())] = local[e];
      }
    }
    comm.reduce(std::span(all), MPI_SUM);
    Rows rows;
    for (std::int64_t i = 0; i < input.rows(); ++i)
      rows.emplace_back(all.begin() + i * cols, all.begin() + (i + 1) * cols);
    return rows;
  }

  // Empty if there is no such part.
  Rows part_of(Input& input, Input::Part part) {
    std::optional<Input> companion = input.companion(part);
    return companion ? rows_of(*companion) : Rows{};
  }

  // It must be the same both ways.
  Rows read(const std::string& path, const InputOptions& options = {}) {
    Input dense(context, path, options);
    Rows rows = rows_of(dense);
    Input sparse(context, path, options);
    EXPECT_TRUE(rows_of(sparse, true) == rows);
    return rows;
  }

  // It must be the same both ways, and on one rank alone.
  std::string refusal_of(const std::string& path, const InputOptions& options = {}) {
    const auto message = [&](bool by_rows) {
      return message_of([&] {
        Input input(context, path, options);
        rows_of(input, by_rows);
      });
    };
    std::string found = message(false);
    EXPECT_EQ(message(true), found);
    if (comm.rank() == 0 && comm.size() > 1) {
      EXPECT_EQ(message_of([&] { (void)Input(alone, path, options).read_dense<double>(); }), found);
    }
    return found;
  }

  Context alone{MPI_COMM_SELF};
};

}  // namespace foxgrid::test
