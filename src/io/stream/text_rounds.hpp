// Shares the lines of a text among the ranks, in rounds of bounded size. Within a round the ranks
// get consecutive pieces, so rounds and then ranks give the order of the file.
//
// Each rank reads its own byte range of a plain file. Anything else, and a file that some rank
// cannot see, is dealt out by rank 0.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "io/stream/text_stream.hpp"
#include "mpi/communicator.hpp"

namespace foxgrid::detail {

struct TextPiece {
  std::string text;  // whole lines, or none
  char newline = '\n';
  std::int64_t first_line = 0;  // from 1
};

class TextRounds {
 public:
  static constexpr std::int64_t default_piece_bytes = std::int64_t{4} << 20;

  // Collective. Goes on from where rank 0's stream stands, which is after `lines_read` lines.
  // With `separators`, rank 0 deals, and a piece may end after one of them within a long line.
  TextRounds(const Communicator& comm, const std::string& path, std::unique_ptr<TextStream> stream,
             std::int64_t lines_read, std::int64_t piece_bytes = default_piece_bytes,
             std::string separators = {});

  // Collective. Empty on all ranks at the end of the text.
  std::optional<TextPiece> next();

  // Asks, before the first round, that each rank go through one range of the whole file instead.
  // The pieces' line numbers then mean nothing. Returns whether the file allows it.
  bool order_by_rank();
  // After that, goes back to the start, and to the order of the file.
  void start_again() { own_.reset(); }

 private:
  std::optional<std::string> read_own_range();
  std::optional<TextPiece> read_on(Range& own);
  std::optional<std::string> deal();
  [[nodiscard]] std::string lines_starting_in(Range bytes) const;

  const Communicator& comm_;
  std::string name_;
  std::unique_ptr<TextStream> stream_;  // on rank 0, when it deals
  std::optional<RangeFile> file_;
  Range unread_;              // of the file
  std::int64_t start_ = 0;    // of the first line that is shared out
  std::optional<Range> own_;  // what is left of this rank's range, in the order by rank
  std::string separators_;
  char newline_ = '\n';
  std::int64_t lines_read_;
  std::int64_t piece_bytes_;
};

}  // namespace foxgrid::detail
