#include "io/formats/plain_text/number_text.hpp"

#include <algorithm>

#include "io/formats/plain_text/length_guard.hpp"
#include "io/stream/tokens.hpp"
#include "mpi/agreement.hpp"

namespace foxgrid::detail {
namespace {

// Enough to tell the layouts apart, and to name the line that breaks one.
constexpr std::size_t outline_runs = 6;

// A piece's runs that can reach the outline: joining at its ends may take up a few.
using RunSummary = std::array<LineRun, outline_runs + 6>;

RunSummary summary_of(const std::vector<LineRun>& runs) {
  RunSummary summary{};
  std::size_t used = 0;
  for (std::size_t k = 0; k < runs.size(); ++k) {
    if (used > 1 && k + 1 < runs.size() && summary[used - 1].width == runs[k].width) {
      summary[used - 1].count += runs[k].count;
    } else if (used < summary.size()) {
      summary[used++] = runs[k];
    } else {
      break;
    }
  }
  return summary;
}

}  // namespace

NumberText::NumberText(const Communicator& comm, InputFile file, const InputOptions& options)
    : ParsedNumbers(comm, file.name) {
  std::string notes;
  agree(comm, [&] {
    if (comm.rank() != 0) return;
    std::vector<std::string> list;
    dialect_ = read_dialect(*file.stream, name(), options.vector_length, list);
    for (const std::string& note : list) notes += note + '\0';
  });
  comm.broadcast(dialect_, 0);
  comm.broadcast(notes, 0);
  for (const std::string_view note : split_at(notes, '\0')) {
    if (!note.empty()) notes_.emplace_back(note);
  }

  const std::string separators =
      dialect_.separator == ' ' ? " \t" : std::string(1, dialect_.separator);
  constexpr std::int64_t piece_bytes = std::int64_t{1} << 20;
  TextRounds rounds(comm, name(), std::move(file.stream), dialect_.lines, piece_bytes,
                    dialect_.may_cut_lines ? separators : "");
  NumberParser parser(name(), dialect_, options.finite);
  LengthGuard guard(comm, SizeLimit::of(options));
  std::vector<double> numbers;
  while (const std::optional<TextPiece> text = rounds.next()) {
    std::vector<LineRun> runs;
    agree(comm, [&] { runs = parser.parse(*text, numbers); });
    add_round(numbers, std::move(runs));
    extend_outline(pieces().back().runs);
    guard.check(*this, outline_.empty() ? open_ : outline_[0]);
  }
  close_run();
  if (count() == 0) throw refusal("{}: the file has no numbers", name());
  judge_marks(parser.marks());
  const std::int64_t title = comm.reduced(parser.first_title(), MPI_MIN);
  if (title < line_of(count() - 1) && title > outline_[0].line) second_title_ = title;
}

void NumberText::require_one_object(const std::string& format) const {
  if (!second_title_) return;
  throw refusal(
      "{}, line {}: this comment seems to start another matrix or vector; save each in a file of "
      "its own, "
      "or if they are one, {}",
      name(), *second_title_, format.empty() ? "remove the comment" : "use --format " + format);
}

void NumberText::extend_outline(const std::vector<LineRun>& runs) {
  for (const RunSummary& summary : comm().allgather(summary_of(runs))) {
    for (const LineRun& run : summary) {
      if (run.count == 0) break;
      if (run.line == open_.line) {
        open_.width += run.width;
      } else {
        close_run();
        open_ = run;
      }
    }
  }
}

void NumberText::close_run() {
  if (open_.count == 0 || outline_.size() > outline_runs) return;
  if (!outline_.empty() && outline_.back().width == open_.width) {
    outline_.back().count += open_.count;
  } else {
    outline_.push_back(open_);
  }
}

void NumberText::judge_marks(DecimalMarks marks) {
  for (std::int64_t* line : {&marks.point, &marks.comma, &marks.sure_comma}) {
    *line = comm().reduced(*line, MPI_MIN);
  }
  if (marks.comma == DecimalMarks::none) return;
  if (marks.point != DecimalMarks::none) {
    throw refusal(
        "{}: line {} has a number with a comma and line {} one with a point, so one of them may "
        "be between thousands; save it with one decimal mark and no other",
        name(), marks.comma, marks.point);
  }
  // In "4,1;" the semicolon separates nothing, and may as well end a row of two values.
  const bool has_columns =
      dialect_.has_labels || std::any_of(outline_.begin(), outline_.end(),
                                         [](const LineRun& run) { return run.width > 1; });
  if (dialect_.separator == ';' && has_columns && marks.sure_comma != DecimalMarks::none) return;
  if (dialect_.separator != ';' && marks.sure_comma == DecimalMarks::none) {
    throw refusal(
        "{}, line {}: a comma could be a decimal mark or be between thousands; write decimal "
        "points, or put semicolons between the cells",
        name(), marks.comma);
  }
  notes_.push_back(fmt::format("{}: commas within numbers are taken as decimal marks", name()));
}

}  // namespace foxgrid::detail
