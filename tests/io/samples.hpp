// Matrices that are given by a rule, and a folder for their files.
#pragma once

#include <fstream>
#include <functional>
#include <optional>
#include <sstream>

#include "io/matrices/source.hpp"
#include "support/folder.hpp"

namespace foxgrid::detail {

// Empty where nothing is stored.
using EntryRule = std::function<std::optional<double>(std::int64_t row, std::int64_t col)>;

class Sample final : public Source {
 public:
  Sample(const Runtime& runtime, Shape shape, EntryRule rule)
      : rank_(runtime.comm().rank()), shape_(shape), rule_(std::move(rule)) {}

  [[nodiscard]] Shape shape() const override { return shape_; }
  [[nodiscard]] std::string format() const override { return "sample"; }

  Csr<double> read_rows(const RowPartition& rows) override {
    Csr<double> csr;
    for (std::int64_t i = rows.of(rank_).first; i < rows.of(rank_).last; ++i) {
      for (std::int64_t j = 0; j < shape_.cols; ++j) {
        if (const auto value = rule_(i, j)) csr.add(j, *value);
      }
      csr.end_row();
    }
    return csr;
  }

  void read_block(const BlockCyclic& layout, const ColumnSink& sink) override {
    std::vector<double> column(layout.rows.count());
    for (std::int64_t j = 0; j < layout.cols.count() && !column.empty(); ++j) {
      for (std::int64_t i = 0; i < std::ssize(column); ++i) {
        column[i] = rule_(layout.rows.global(i), layout.cols.global(j)).value_or(0);
      }
      sink(j, column);
    }
  }

 private:
  int rank_;
  Shape shape_;
  EntryRule rule_;
};

inline std::string bytes_in(const std::string& path) {
  std::ostringstream bytes;
  bytes << std::ifstream(path, std::ios::binary).rdbuf();
  return bytes.str();
}

// All ranks together, and each one alone to compare with.
class WithSamples : public test::WithFolder {
 protected:
  WithSamples() : WithFolder({.threads = 1}) {}

  Context lone_context{MPI_COMM_SELF, {.threads = 1}};
  Runtime& alone = *Access::session(lone_context);
};

}  // namespace foxgrid::detail
