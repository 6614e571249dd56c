// The nodes of an Abaqus or CalculiX deck, as a row of x, y and z for each. Their numbers are its
// labels. A line that starts with * is a keyword, and one that starts with ** is a comment.
#include <algorithm>
#include <array>

#include "io/formats/plain_text/plain_sources.hpp"
#include "io/formats/sectioned_text/sections.hpp"
#include "io/formats/text_readers.hpp"
#include "io/stream/tokens.hpp"

namespace foxgrid::detail {
namespace {

constexpr std::int64_t node_fields = 4;

bool is_keyword_line(std::string_view line) {
  return line.starts_with('*') && !line.starts_with("**");
}

// A keyword and its parameters. Case and blanks mean nothing there.
std::vector<std::string> keyword_fields(std::string_view line) {
  std::vector<std::string> fields;
  for (const std::string_view field : split_at(line, ',')) {
    std::string& joined = fields.emplace_back();
    for (const std::string& word : lower_case_words(field)) joined += word;
  }
  return fields;
}

// Any line of data is read as a node, since its keyword may lie in another rank's piece. A
// coordinate that is left out is 0, and a normal may follow them.
void parse_node(std::string_view line, std::vector<double>& numbers) {
  if (line.starts_with("**")) return;
  for (std::int64_t k = 0; k < node_fields; ++k) {
    const std::string_view field = without_blanks(line.substr(0, line.find(',')));
    const std::size_t comma = line.find(',');
    line.remove_prefix(comma == std::string_view::npos ? line.size() : comma + 1);
    const std::optional<double> value = k > 0 && field.empty() ? 0 : to_real(field);
    if (k == 0 && !(value && is_count(*value)))
      throw bad_input("{} is not the number of a node", in_quotes(field));
    if (!value) throw bad_input("{}", why_not_real(field));
    numbers.push_back(*value);
  }
}

// The positions of all *NODE sections.
std::vector<Range> node_lists(const std::string& name, const std::vector<Section>& sections) {
  std::vector<Range> lists;
  std::string elsewhere;
  for (const Section& section : sections) {
    const std::vector<std::string> fields = keyword_fields(section.heading);
    const auto has = [&](std::string_view start) {
      return std::any_of(fields.begin(), fields.end(),
                         [&](const std::string& field) { return field.starts_with(start); });
    };
    if (elsewhere.empty() && has("input=") && (fields[0] == "*include" || fields[0] == "*node"))
      elsewhere = fmt::format("; name the file that has them, such as the one on its line {}",
                              section.line);
    if (fields[0] != "*node") continue;
    if (has("system=c") || has("system=s")) {
      throw refusal(
          "{}, line {}: cylindrical and spherical coordinates are not read; give x, y and z", name,
          section.line);
    }
    section.require_no_fault();
    if (!section.numbers.empty()) lists.push_back(section.numbers);
  }
  if (lists.empty())
    throw refusal("{} is an input deck, but lists no nodes under *NODE{}", name, elsewhere);
  return lists;
}

// Collective. Appends these fields of every node.
NumberBlock copy_fields(const ParsedNumbers& deck, const std::vector<Range>& lists, Range fields,
                        ParsedNumbers& to) {
  const std::int64_t first = to.count();
  std::vector<double> numbers;
  for (const ParsedNumbers::Piece& piece : deck.pieces()) {
    numbers.clear();
    agree(deck.comm(), [&] {
      for (const Range list : lists) {
        const Range own = overlap(list, piece.positions());
        for (std::int64_t at = own.first; at < own.last; at += node_fields) {
          const double* node = &piece.numbers[at - piece.first];
          numbers.insert(numbers.end(), node + fields.first, node + fields.last);
        }
      }
    });
    to.add_round(numbers);
  }
  return {first, (to.count() - first) / fields.size(), fields.size()};
}

}  // namespace

bool is_input_deck(std::string_view start) {
  constexpr std::array usual{"*node",     "*heading", "*include",     "*part", "*element",
                             "*preprint", "*matrix",  "*userelement", "*cload"};
  // Comments may be many, and the title of a table may start with stars too.
  for (const std::string_view whole :
       split_at(start, start.find('\n') == std::string_view::npos ? '\r' : '\n')) {
    const std::string_view line = without_blanks(whole);
    if (line.empty() || line.starts_with("**")) continue;
    if (!is_keyword_line(line)) return false;
    if (std::find(usual.begin(), usual.end(), keyword_fields(line)[0]) != usual.end()) return true;
  }
  return false;
}

std::unique_ptr<Source> open_input_deck(Runtime& runtime, InputFile file,
                                        const InputOptions& options) {
  const auto heading = [](std::string_view line) {
    return is_keyword_line(line) ? line : std::string_view();
  };
  ParsedNumbers deck(runtime.comm(), file.name);
  const std::vector<Range> lists =
      node_lists(deck.name(), read_sections(std::move(file), 0, {heading, parse_node}, deck));
  const auto nodes = std::make_shared<ParsedNumbers>(runtime.comm(), deck.name());
  PlainLayout layout{"inp", copy_fields(deck, lists, {1, node_fields}, *nodes)};
  layout.add(Input::Part::labels, copy_fields(deck, lists, {0, 1}, *nodes));
  return open_layout(runtime, nodes, std::move(layout), options);
}

}  // namespace foxgrid::detail
