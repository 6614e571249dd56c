#include "io/formats/sectioned_text/sections.hpp"

#include <array>

#include "io/stream/text_rounds.hpp"
#include "io/stream/tokens.hpp"
#include "mpi/whole_list.hpp"

namespace foxgrid::detail {
namespace {

// A heading, or the cause of a fault, on its way to all ranks.
struct Landmark {
  std::int64_t line = 0;
  std::int64_t position = 0;
  bool is_fault = false;
  std::array<char, 239> text{};  // it ends in a zero
};

struct ParsedPiece {
  std::vector<double> numbers;
  std::vector<LineRun> runs;
  std::vector<Landmark> landmarks;  // with positions within the piece

  void mark(std::int64_t line, bool is_fault, std::string_view text) {
    Landmark& added = landmarks.emplace_back(Landmark{line, std::ssize(numbers), is_fault});
    text.copy(added.text.data(), added.text.size() - 1);
  }

  void add_line(std::string_view text, std::int64_t line, const LineSyntax& syntax) {
    const std::string_view heading = syntax.heading ? syntax.heading(text) : "";
    if (!heading.empty()) mark(line, false, heading);
    const bool is_spoilt = !landmarks.empty() && landmarks.back().is_fault;
    if (heading.size() == text.size() || is_spoilt) return;
    const std::int64_t before = std::ssize(numbers);
    try {
      syntax.parse(text, numbers);
    } catch (const Failure& failure) {
      numbers.resize(before);
      mark(line, true, failure.what());
    }
    const std::int64_t width = std::ssize(numbers) - before;
    if (width == 0) return;
    if (runs.empty() || runs.back().width != width || runs.back().line + runs.back().count != line)
      runs.push_back({line, width, 0});
    ++runs.back().count;
  }
};

}  // namespace

void Section::require_no_fault() const {
  if (!fault.empty()) throw refusal("{}", fault);
}

std::vector<Section> read_sections(InputFile file, std::int64_t lines_read,
                                   const LineSyntax& syntax, ParsedNumbers& to) {
  constexpr std::int64_t most_headings = std::int64_t{1} << 18;  // every rank keeps them all
  constexpr std::int64_t piece_bytes = std::int64_t{1} << 20;
  const Communicator& comm = to.comm();
  std::vector<Section> sections{{"", lines_read, {to.count(), to.count()}}};
  TextRounds rounds(comm, file.name, std::move(file.stream), lines_read, piece_bytes);
  while (const std::optional<TextPiece> piece = rounds.next()) {
    ParsedPiece parsed;
    agree(comm, [&] {
      std::int64_t line = piece->first_line;
      for (const std::string_view whole : split_at(piece->text, piece->newline)) {
        const std::string_view text = without_blanks(whole);
        if (!text.empty()) parsed.add_line(text, line, syntax);
        ++line;
      }
    });
    to.add_round(parsed.numbers, std::move(parsed.runs));
    const std::int64_t landmarks = comm.reduced(std::ssize(parsed.landmarks), MPI_SUM);
    if (landmarks == 0) continue;
    if (std::ssize(sections) + landmarks > most_headings) {
      throw refusal("{} has more than {} lines of headings; save only what is to be read",
                    file.name, most_headings);
    }
    for (Landmark& own : parsed.landmarks) own.position += to.pieces().back().first;
    for (const Landmark& mark : on_all_ranks(comm, std::move(parsed.landmarks))) {
      Section& last = sections.back();
      if (!mark.is_fault) {
        last.numbers.last = mark.position;
        sections.push_back({mark.text.data(), mark.line, {mark.position, mark.position}});
      } else if (last.fault.empty()) {
        last.fault = fmt::format("{}, line {}: {}", file.name, mark.line, mark.text.data());
      }
    }
  }
  sections.back().numbers.last = to.count();
  return sections;
}

void parse_reals(std::string_view line, std::vector<double>& numbers) {
  for (auto word = take_word(line); !word.empty(); word = take_word(line)) {
    if (word[0] == '#' || word[0] == '%') return;
    const std::optional<double> value = to_real(word);
    if (!value) throw bad_input("{}", why_not_real(word));
    numbers.push_back(*value);
  }
}

std::vector<std::string_view> opening_lines(std::string_view start) {
  constexpr std::size_t most = 256;
  std::vector<std::string_view> lines;
  while (!start.empty() && lines.size() < most) {
    const auto* end =
        std::find_if(start.begin(), start.end(), [](char c) { return c == '\n' || c == '\r'; });
    const std::string_view line = without_blanks({start.begin(), end});
    if (!line.empty()) lines.push_back(line);
    start = {end == start.end() ? end : end + 1, start.end()};
  }
  return lines;
}

}  // namespace foxgrid::detail
