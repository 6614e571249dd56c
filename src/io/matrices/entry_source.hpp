#pragma once

#include <array>
#include <limits>
#include <optional>
#include <vector>

#include "io/matrices/source.hpp"

namespace foxgrid::detail {

// Counted from 0.
struct Entry {
  std::int64_t row = 0;
  std::int64_t col = 0;
  double value = 0;
};

enum class Symmetry { general, symmetric, skew };

struct Expectations {
  std::string name;                       // for messages
  Symmetry symmetry = Symmetry::general;  // as the file declares it
  InputOptions options = {};
  bool has_lines = false;  // the reader calls screen() itself, so that messages name a line
};

// A file whose entries can turn up on any rank. They are sent to their owners, which sum repeats
// in the order of the file, so that the sums do not depend on the ranks.
class EntrySource : public Source {
 public:
  explicit EntrySource(Runtime& runtime) : runtime_(runtime) {}

  Csr<double> read_rows(const RowPartition& rows) final;
  void read_block(const BlockCyclic& layout, const ColumnSink& sink) final;
  [[nodiscard]] std::optional<std::int64_t> most_entries() const final;
  std::optional<std::int64_t> find_empty_row() final;

 protected:
  [[nodiscard]] Runtime& runtime() const { return runtime_; }
  [[nodiscard]] const Communicator& comm() const { return runtime_.comm(); }

  // For the end of a constructor. The entries are then checked, and a triangle is mirrored.
  void expect(Expectations expectations);
  // Throws at the first entry that is not as expected. `lines` has one for each entry, or none.
  void screen(std::span<const Entry> entries, std::span<const std::int64_t> lines);
  // Collective. Whether what was screened has entries on both sides of a mirror.
  [[nodiscard]] bool has_both_triangles() const;
  // Collective. Refuses that.
  void require_one_triangle() const;
  void forget_screened() { first_line_in_triangle_.fill(no_line); }
  // An empty list with the memory of an earlier round.
  std::vector<Entry> spare_list();

 private:
  static constexpr std::int64_t no_line = std::numeric_limits<std::int64_t>::max();

  // How many a sparse file stores, or a bound on that.
  [[nodiscard]] virtual std::int64_t stored_entries() const = 0;
  // Collective. This rank's entries of the next round, which come after those of the lower ranks
  // in the file. Empty on all ranks at the end.
  virtual std::optional<std::vector<Entry>> next_round() = 0;
  // Collective. Offers another order before the first round: all of a rank's entries come after
  // all those of the lower ranks. Most of a sorted file then stays on the rank that read it.
  virtual bool accept_order_by_rank() { return false; }

  // Collective. This rank's rows as the file has them, if each rank can read its own, nothing is
  // mirrored, and nothing is amiss. Faults are left for the rounds to find and name.
  virtual std::optional<Csr<double>> read_own_rows(Range /*rows*/) { return std::nullopt; }
  // Collective. The same for rows of a dense matrix with one column.
  virtual std::optional<std::vector<double>> read_own_values(Range /*rows*/) {
    return std::nullopt;
  }

  bool advance();
  template <class Take>
  void for_each_entry(const Take& take) const;

  Runtime& runtime_;
  Expectations expected_;
  Symmetry mirror_ = Symmetry::general;
  std::array<std::int64_t, 2> first_line_in_triangle_{no_line, no_line};
  std::vector<Entry> round_;
};

}  // namespace foxgrid::detail
