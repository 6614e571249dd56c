#pragma once

#include <optional>
#include <vector>

#include "io/source.hpp"

namespace foxgrid::detail {

// Counted from 0.
struct Entry {
  std::int64_t row = 0;
  std::int64_t col = 0;
  double value = 0;
};

// A file whose entries can turn up on any rank. They are sent to their owners, which sum repeats
// in the order of the file, so that the sums do not depend on the ranks.
class EntrySource : public Source {
 public:
  explicit EntrySource(Runtime& runtime) : runtime_(runtime) {}

  Csr<double> read_rows(const Split& rows) final;
  void read_block(const BlockCyclic& layout, const ColumnSink& sink) final;

 protected:
  [[nodiscard]] const Communicator& comm() const { return runtime_.comm(); }

 private:
  // Collective. This rank's entries of the next round, which come after those of the lower ranks
  // in the file. Empty on all ranks at the end.
  virtual std::optional<std::vector<Entry>> next_round() = 0;

  Runtime& runtime_;
};

}  // namespace foxgrid::detail
