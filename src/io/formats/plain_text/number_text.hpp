// All the numbers of a text without a banner, which has no shape until its end has been seen. They
// stay on the ranks that parsed them, at 8 bytes each, and have positions in the order of the file.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "foxgrid/io.hpp"
#include "io/formats/plain_text/number_piece.hpp"
#include "io/matrices/page_list.hpp"
#include "io/stream/input_file.hpp"
#include "mpi/row_partition.hpp"

namespace foxgrid::detail {

// Every call but the accessors is collective.
class NumberText {
 public:
  // This rank's part of one round.
  struct Piece {
    std::int64_t first = 0;
    PageList<double> numbers;
    std::vector<LineRun> runs;

    [[nodiscard]] Range positions() const { return {first, first + std::ssize(numbers)}; }
  };

  NumberText(const Communicator& comm, InputFile file, const InputOptions& options);

  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] const Dialect& dialect() const { return dialect_; }
  [[nodiscard]] const std::vector<std::string>& notes() const { return notes_; }
  [[nodiscard]] std::int64_t count() const { return count_; }
  // The first few runs of equally long lines, with blank lines left out. There is at least one.
  [[nodiscard]] const std::vector<LineRun>& outline() const { return outline_; }
  // Equally many on all ranks.
  [[nodiscard]] std::vector<Piece>& pieces() { return pieces_; }

  // Empty if there is no such position, or no whole number from 0 to 2^53 there.
  [[nodiscard]] std::optional<std::int64_t> count_at(std::int64_t position) const;
  [[nodiscard]] std::int64_t line_of(std::int64_t position) const;
  // This rank's share of the numbers from `first` on.
  [[nodiscard]] PageList<double> gather(std::int64_t first, const RowPartition& shares) const;
  // Frees the pieces that lie wholly within these positions.
  void release(Range positions);

  struct Fault {
    std::int64_t position;
    std::string cause;
  };
  // Throws the first of the ranks' faults, if they have any.
  void refuse_first(const std::optional<Fault>& fault) const;

 private:
  void extend_outline(const std::vector<LineRun>& runs);
  void close_run();
  void judge_marks(DecimalMarks marks);

  const Communicator& comm_;
  std::string name_;
  Dialect dialect_;
  std::vector<std::string> notes_;
  std::vector<Piece> pieces_;
  std::int64_t count_ = 0;
  std::vector<LineRun> outline_;
  LineRun open_;  // the last run seen, whose line may go on in the next piece
};

// Whether a number can be a size or an index.
inline bool is_count(double value) {
  return value >= 0 && value <= 0x1p53 &&
         value == static_cast<double>(static_cast<std::int64_t>(value));
}

}  // namespace foxgrid::detail
