#include "io/formats/plain_text/number_text.hpp"

#include <algorithm>

#include "io/formats/plain_text/length_guard.hpp"
#include "io/stream/tokens.hpp"
#include "mpi/delivery.hpp"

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
    : comm_(comm), name_(file.name) {
  std::string notes;
  agree(comm, [&] {
    if (comm.rank() != 0) return;
    std::vector<std::string> list;
    dialect_ = read_dialect(*file.stream, name_, options.vector_length, list);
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
  TextRounds rounds(comm, name_, std::move(file.stream), dialect_.lines, piece_bytes,
                    dialect_.may_cut_lines ? separators : "");
  NumberParser parser(name_, dialect_, options.finite);
  LengthGuard guard(comm, SizeLimit::of(options));
  std::vector<double> numbers;
  while (const std::optional<TextPiece> text = rounds.next()) {
    agree(comm, [&] {
      std::vector<LineRun> runs = parser.parse(*text, numbers);
      pieces_.push_back({0, {numbers.begin(), numbers.end()}, std::move(runs)});
    });
    pieces_.back().first = count_ + comm.sum_before(std::ssize(numbers));
    count_ += comm.reduced(std::ssize(numbers), MPI_SUM);
    extend_outline(pieces_.back().runs);
    guard.check(*this, outline_.empty() ? open_ : outline_[0]);
  }
  close_run();
  if (count_ == 0) throw refusal("{}: the file has no numbers", name_);
  judge_marks(parser.marks());
}

void NumberText::extend_outline(const std::vector<LineRun>& runs) {
  for (const RunSummary& summary : comm_.allgather(summary_of(runs))) {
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
    *line = comm_.reduced(*line, MPI_MIN);
  }
  if (marks.comma == DecimalMarks::none) return;
  if (marks.point != DecimalMarks::none) {
    throw refusal(
        "{}: line {} has a number with a comma and line {} one with a point, so one of them may "
        "be between thousands; save it with one decimal mark and no other",
        name_, marks.comma, marks.point);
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
        name_, marks.comma);
  }
  notes_.push_back(fmt::format("{}: commas within numbers are taken as decimal marks", name_));
}

std::optional<std::int64_t> NumberText::count_at(std::int64_t position) const {
  std::int64_t found = -1;
  for (const Piece& piece : pieces_) {
    if (!piece.positions().contains(position)) continue;
    const double value = piece.numbers[position - piece.first];
    if (is_count(value)) found = static_cast<std::int64_t>(value);
  }
  found = comm_.reduced(found, MPI_MAX);
  return found < 0 ? std::nullopt : std::optional(found);
}

std::int64_t NumberText::line_of(std::int64_t position) const {
  std::int64_t line = 0;
  for (const Piece& piece : pieces_) {
    std::int64_t within = position - piece.first;
    for (auto run = piece.runs.begin(); run != piece.runs.end() && within >= 0; ++run) {
      if (within < run->width * run->count) line = run->line + within / run->width;
      within -= run->width * run->count;
    }
  }
  return comm_.reduced(line, MPI_MAX);
}

PageList<double> NumberText::gather(std::int64_t first, const RowPartition& shares) const {
  PageList<double> own;
  agree(comm_, [&] { own.reserve(shares.of(comm_.rank()).size()); });
  for (const Piece& piece : pieces_) {
    const std::int64_t start = piece.first - first;
    const Range held = overlap({start, start + std::ssize(piece.numbers)}, {0, shares.total()});
    if (!comm_.any(!held.empty())) continue;
    Mail<double> mail;
    agree(comm_, [&] {
      const Range ranks = shares.owners(held);
      for (auto rank = static_cast<int>(ranks.first); rank < ranks.last; ++rank) {
        const Range part = overlap(held, shares.of(rank));
        if (part.empty()) continue;
        const auto from = piece.numbers.begin() + (part.first - start);
        mail.items.insert(mail.items.end(), from, from + part.size());
        mail.parcels.push_back({rank, {part.first - held.first, part.last - held.first}});
      }
    });
    mail = deliver(comm_, std::move(mail));
    own.insert(own.end(), mail.items.begin(), mail.items.end());
  }
  return own;
}

void NumberText::release(Range positions) {
  for (Piece& piece : pieces_) {
    if (piece.first >= positions.first && piece.positions().last <= positions.last) {
      piece.numbers = PageList<double>();
    }
  }
}

void NumberText::refuse_first(const std::optional<Fault>& fault) const {
  const std::int64_t position = comm_.reduced(fault ? fault->position : count_, MPI_MIN);
  if (position == count_) return;
  const std::int64_t line = line_of(position);
  agree(comm_, [&] {
    if (fault && fault->position == position)
      throw bad_input("{}, line {}: {}", name_, line, fault->cause);
  });
}

}  // namespace foxgrid::detail
