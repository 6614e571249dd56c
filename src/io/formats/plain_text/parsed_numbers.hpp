// The numbers of a text that has no shape until its end has been seen. They stay on the ranks that
// parsed them, at 8 bytes each, and have positions in the order of the file.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "io/matrices/page_list.hpp"
#include "mpi/row_partition.hpp"

namespace foxgrid::detail {

// Lines with equally many numbers.
struct LineRun {
  std::int64_t line = 0;  // the first
  std::int64_t width = 0;
  std::int64_t count = 0;
};

// Every call but the accessors is collective.
class ParsedNumbers {
 public:
  // This rank's part of one round.
  struct Piece {
    std::int64_t first = 0;
    PageList<double> numbers;
    std::vector<LineRun> runs;

    [[nodiscard]] Range positions() const { return {first, first + std::ssize(numbers)}; }
  };

  ParsedNumbers(const Communicator& comm, std::string name) : comm_(comm), name_(std::move(name)) {}

  [[nodiscard]] const Communicator& comm() const { return comm_; }
  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] std::int64_t count() const { return count_; }
  // Equally many on all ranks.
  [[nodiscard]] std::vector<Piece>& pieces() { return pieces_; }
  [[nodiscard]] const std::vector<Piece>& pieces() const { return pieces_; }

  // Not collective. Visits this rank's runs of equally long lines, as far as they lie within these
  // positions.
  void for_each_run(Range positions,
                    const std::function<void(Range within, std::int64_t width)>& visit) const;

  // Appends the ranks' numbers in the order of the ranks. `runs` are the lines that they stood on.
  void add_round(std::span<const double> numbers, std::vector<LineRun> runs = {});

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
  const Communicator& comm_;
  std::string name_;
  std::vector<Piece> pieces_;
  std::int64_t count_ = 0;
};

// Whether a number can be a size or an index.
inline bool is_count(double value) {
  return value >= 0 && value <= 0x1p53 &&
         value == static_cast<double>(static_cast<std::int64_t>(value));
}

}  // namespace foxgrid::detail
