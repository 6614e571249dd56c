// All the numbers of a text without a banner, and how its lines are laid out.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "foxgrid/io.hpp"
#include "io/formats/plain_text/number_piece.hpp"
#include "io/stream/input_file.hpp"

namespace foxgrid::detail {

class NumberText : public ParsedNumbers {
 public:
  // Collective.
  NumberText(const Communicator& comm, InputFile file, const InputOptions& options);

  [[nodiscard]] const Dialect& dialect() const { return dialect_; }
  [[nodiscard]] const std::vector<std::string>& notes() const { return notes_; }
  // The first few runs of equally long lines, with blank lines left out. There is at least one.
  [[nodiscard]] const std::vector<LineRun>& outline() const { return outline_; }

  // Refuses a comment among the numbers that seems to start another matrix or vector. `format` is
  // what --format would read the text as, or empty if that option does not apply.
  void require_one_object(const std::string& format) const;

 private:
  void extend_outline(const std::vector<LineRun>& runs);
  void close_run();
  void judge_marks(DecimalMarks marks);

  Dialect dialect_;
  std::vector<std::string> notes_;
  std::vector<LineRun> outline_;
  LineRun open_;  // the last run seen, whose line may go on in the next piece
  std::optional<std::int64_t> second_title_;  // the line of such a comment
};

}  // namespace foxgrid::detail
