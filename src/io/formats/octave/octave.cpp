// What Octave's `save` writes by default. A variable starts with "# name:" and "# type:", and more
// such keys give its sizes. The members of a struct or a cell array follow it in the same way.
#include <algorithm>
#include <array>

#include "io/formats/sectioned_text/sections.hpp"
#include "io/formats/sectioned_text/text_variables.hpp"
#include "io/formats/text_readers.hpp"
#include "io/stream/tokens.hpp"

namespace foxgrid::detail {
namespace {

// The key and the value of "# rows: 36". The key is empty on any other line.
std::pair<std::string_view, std::string_view> octave_key(std::string_view line) {
  constexpr std::array keys{"name", "type", "rows", "columns", "nnz", "ndims", "length"};
  if (!line.starts_with('#') && !line.starts_with('%')) return {};
  const std::size_t colon = line.find(':');
  if (colon == std::string_view::npos) return {};
  const std::string_view key = without_blanks(line.substr(1, colon - 1));
  if (std::find(keys.begin(), keys.end(), key) == keys.end()) return {};
  return {key, without_blanks(line.substr(colon + 1))};
}

// One variable, from its name to the next. Calls that look at its numbers are collective.
class OctaveVariable {
 public:
  OctaveVariable(const ParsedNumbers& text, std::span<const Section> sections)
      : text_(text), sections_(sections.begin(), sections.end()), type_(value_of("type")) {
    if (type_.starts_with("global ")) type_.erase(0, type_.find(' ') + 1);
  }

  [[nodiscard]] std::string name() const { return std::string(value_of("name")); }
  [[nodiscard]] Range numbers() const {
    return {sections_.front().numbers.first, sections_.back().numbers.last};
  }
  // A variable without a type is damaged, which shows when it is opened.
  [[nodiscard]] bool is_numeric() const {
    return type_.empty() || type_ == "bool" || type_.ends_with("matrix") ||
           type_.ends_with("scalar") || type_.ends_with("range");
  }

  // How many of the variables that follow belong to this one.
  [[nodiscard]] std::int64_t members() const {
    if (type_ == "cell") {
      double cells = 1;
      for (const std::int64_t size : dimensions())
        cells = std::min(cells * static_cast<double>(size), 0x1p53);
      return static_cast<std::int64_t>(cells);
    }
    const bool has_fields =
        type_.ends_with("struct") || type_ == "function handle" || type_ == "class";
    return has_fields && has("length") ? size_of("length") : 0;
  }

  [[nodiscard]] NumberBlock block() const {
    using enum NumberBlock::Kind;
    if (type_.empty()) fail("has no '# type:' line");
    if (type_.find("complex") != std::string::npos)
      fail("is complex, and complex values are not supported");
    if (type_.ends_with("range") || type_.starts_with("permutation"))
      fail(fmt::format("has the type {}, which lists no values; save full() of it",
                       in_quotes(type_)));
    for (const Section& section : sections_) section.require_no_fault();

    NumberBlock block{numbers().first, 1, 1};
    if (type_.ends_with("matrix")) {
      const std::vector<std::int64_t> sides = dimensions();
      if (sides.size() != 2)
        fail(fmt::format("has {} dimensions, but a matrix has 2", sides.size()));
      block.rows = sides[0];
      block.cols = sides[1];
    }
    if (type_.starts_with("sparse")) {
      block = {block.first, block.rows, block.cols, triplets, size_of("nnz"), 1};
    } else if (type_.ends_with("diagonal matrix")) {
      block = {block.first, block.rows, block.cols, diagonal, std::min(block.rows, block.cols)};
    } else if (type_.ends_with("matrix") && has("ndims")) {
      block = {block.first + 2, block.rows, block.cols, by_columns};
    }
    return checked_block(text_, block, numbers().last, sections_[0].line);
  }

 private:
  [[nodiscard]] std::string_view value_of(std::string_view key) const {
    for (const Section& section : sections_) {
      const auto [own, value] = octave_key(section.heading);
      if (own == key) return value;
    }
    return {};
  }
  [[nodiscard]] bool has(std::string_view key) const { return !value_of(key).empty(); }

  [[nodiscard]] std::int64_t size_of(std::string_view key) const {
    if (!has(key)) fail(fmt::format("has no '# {}:' line", key));
    return declared_size(value_of(key), where());
  }

  // After "# ndims:" they are the first numbers.
  [[nodiscard]] std::vector<std::int64_t> dimensions() const {
    if (!has("ndims")) return {size_of("rows"), size_of("columns")};
    constexpr std::int64_t most = 32;
    const std::int64_t count = size_of("ndims");
    std::vector<std::int64_t> sides;
    for (std::int64_t d = 0; d < std::min({count, numbers().size(), most}); ++d) {
      if (const auto side = text_.count_at(numbers().first + d)) sides.push_back(*side);
    }
    if (std::ssize(sides) != count) fail(fmt::format("does not give its {} dimensions", count));
    return sides;
  }

  [[nodiscard]] std::string where() const {
    return fmt::format("{}, line {}", text_.name(), sections_[0].line);
  }
  [[noreturn]] void fail(const std::string& cause) const {
    throw refusal("{}: the variable {} {}", where(), in_quotes(name()), cause);
  }

  const ParsedNumbers& text_;
  std::vector<Section> sections_;
  std::string type_;
};

// Collective. A field has a path such as /s/K, and a cell one such as /c/1.
std::vector<TextVariable> octave_variables(const ParsedNumbers& text,
                                           const std::vector<Section>& sections) {
  struct Container {
    std::string path;
    std::int64_t members = 0;
    std::int64_t seen = 0;
  };
  constexpr std::size_t deepest = 32;
  const auto is_name = [](const Section& section) {
    return octave_key(section.heading).first == "name";
  };
  std::vector<Container> open;
  std::vector<TextVariable> variables;
  for (auto first = std::find_if(sections.begin(), sections.end(), is_name);
       first != sections.end();) {
    const auto last = std::find_if(first + 1, sections.end(), is_name);
    const OctaveVariable variable(text, {first, last});
    while (!open.empty() && open.back().seen == open.back().members) open.pop_back();
    std::string path = "/" + variable.name();
    if (!open.empty()) {
      const std::int64_t place = ++open.back().seen;
      path = open.back().path + (path == "/<cell-element>" ? fmt::format("/{}", place) : path);
    }
    if (variable.is_numeric()) {
      variables.push_back({path, variable.numbers(), [variable] { return variable.block(); }});
    } else if (open.size() < deepest) {
      open.push_back({path, variable.members()});
    } else {
      throw refusal("{}, line {}: its structs and cells are nested too deeply", text.name(),
                    first->line);
    }
    first = last;
  }
  return variables;
}

}  // namespace

bool is_octave_text(std::string_view start) {
  std::string_view previous;
  bool is_signed = false;
  for (const std::string_view line : opening_lines(start)) {
    if (to_real(line.substr(0, line.find_first_of(" \t,;")))) return false;
    const auto [key, value] = octave_key(line);
    is_signed = is_signed || line.find("Created by Octave") != std::string_view::npos;
    if (is_signed && key == "name") return true;
    // A comment may well have a name and a type, but hardly with Octave's words.
    if (previous == "name" && key == "type") {
      constexpr std::array endings{"matrix", "scalar", "struct", "cell",
                                   "string", "bool",   "range",  "handle"};
      const std::string_view type = value;
      return std::any_of(endings.begin(), endings.end(),
                         [&](const char* end) { return type.ends_with(end); });
    }
    previous = key;
  }
  return false;
}

std::unique_ptr<Source> open_octave(Runtime& runtime, InputFile file, const InputOptions& options) {
  const auto heading = [](std::string_view line) {
    return octave_key(line).first.empty() ? std::string_view() : line;
  };
  const std::string object = file.object;
  const auto text = std::make_shared<ParsedNumbers>(runtime.comm(), file.name);
  const std::vector<Section> sections =
      read_sections(std::move(file), 0, {heading, parse_reals}, *text);
  return open_variable(runtime, text, octave_variables(*text, sections), object, {"octave", {}},
                       options);
}

}  // namespace foxgrid::detail
