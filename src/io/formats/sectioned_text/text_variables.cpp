#include "io/formats/sectioned_text/text_variables.hpp"

#include "io/matrices/variables.hpp"
#include "io/stream/tokens.hpp"

namespace foxgrid::detail {
namespace {

void number_namesakes(std::vector<TextVariable>& variables) {
  std::map<std::string, int> totals;
  std::map<std::string, int> seen;
  for (const TextVariable& variable : variables) ++totals[variable.path];
  for (TextVariable& variable : variables) {
    if (totals[variable.path] > 1) variable.path += fmt::format("_{}", ++seen[variable.path]);
  }
}

}  // namespace

std::unique_ptr<Source> open_variable(Runtime& runtime, std::shared_ptr<ParsedNumbers> text,
                                      std::vector<TextVariable> variables,
                                      const std::string& object, PlainLayout layout,
                                      const InputOptions& options) {
  number_namesakes(variables);
  std::set<std::string> paths;
  for (const TextVariable& variable : variables) paths.insert(variable.path);
  Contents chosen;
  agree(runtime.comm(),
        [&] { chosen = choose_paths(text->name(), paths, path_asked_for(object)); });
  if (!chosen.note.empty()) layout.notes.push_back(chosen.note);
  for (const TextVariable& variable : variables) {
    bool is_wanted = variable.path == chosen.matrix_path;
    if (is_wanted) layout.matrix = variable.open();
    for (const auto& [part, path] : chosen.part_paths) {
      if (path != variable.path) continue;
      layout.companions[part] = variable.open;
      is_wanted = true;
    }
    if (!is_wanted) text->release(variable.numbers);
  }
  return open_layout(runtime, std::move(text), std::move(layout), options);
}

void require_line_width(const ParsedNumbers& text, Range positions, std::int64_t width) {
  std::optional<ParsedNumbers::Fault> fault;
  text.for_each_run(positions, [&](Range within, std::int64_t own) {
    if (fault || own == width) return;
    fault = {within.first,
             fmt::format("it has {} value{}, but needs {}", own, own == 1 ? "" : "s", width)};
  });
  text.refuse_first(fault);
}

void require_indices(const ParsedNumbers& text, const NumberBlock& triplets) {
  const auto base = static_cast<double>(triplets.base);
  std::optional<ParsedNumbers::Fault> fault;
  for (const ParsedNumbers::Piece& piece : text.pieces()) {
    const Range own = overlap(piece.positions(), {triplets.first, triplets.end()});
    for (std::int64_t at = own.first; at < own.last && !fault; ++at) {
      const std::int64_t field = (at - triplets.first) % 3;
      const std::int64_t count = field == 0 ? triplets.rows : triplets.cols;
      const double index = piece.numbers[at - piece.first];
      if (field == 2 || (is_count(index - base) && index - base < static_cast<double>(count)))
        continue;
      fault = {at, fmt::format("{} index {}, but the indices run from {} to {}",
                               field == 0 ? "row" : "column", index, triplets.base,
                               triplets.base + count - 1)};
    }
  }
  text.refuse_first(fault);
}

NumberBlock checked_block(const ParsedNumbers& text, const NumberBlock& block, std::int64_t end,
                          std::int64_t line) {
  using enum NumberBlock::Kind;
  if (!block.is_sparse() &&
      static_cast<double>(block.rows) * static_cast<double>(block.cols) > 0x1p56) {
    throw refusal("{}, line {}: {} x {} values are more than a file holds", text.name(), line,
                  block.rows, block.cols);
  }
  const std::int64_t each = block.kind == triplets ? 3 : 1;
  require_line_width(text, {block.first, end}, block.kind == by_rows ? block.cols : each);
  if (end != block.end()) {
    throw refusal("{}, line {}: {} entries are declared, but {} follow{}", text.name(), line,
                  (block.end() - block.first) / each, (end - block.first) / each,
                  end < block.end() && end == text.count() ? "; the file ends early" : "");
  }
  if (block.kind == triplets) require_indices(text, block);
  return block;
}

std::int64_t declared_size(std::string_view word, const std::string& where) {
  const std::optional<double> size = to_real(word);
  if (size && is_count(*size)) return static_cast<std::int64_t>(*size);
  throw refusal("{}: {} is not a possible size", where, in_quotes(word));
}

}  // namespace foxgrid::detail
