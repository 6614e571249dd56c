// PETSc's views of matrices and vectors as text: the default one, ascii_dense and ascii_matlab.
// Each starts with a line such as "Mat Object: A 4 MPI processes".
#include <algorithm>
#include <array>

#include "io/formats/sectioned_text/sections.hpp"
#include "io/formats/sectioned_text/text_variables.hpp"
#include "io/formats/text_readers.hpp"
#include "io/stream/tokens.hpp"

namespace foxgrid::detail {
namespace {

constexpr std::string_view first_row_heading = "row 0:";

// ascii_matlab puts a % before what the default view says.
std::string_view uncommented(std::string_view line) {
  return without_blanks(line.substr(line.starts_with('%') ? 1 : 0));
}

// "Mat" for a line that starts the view of a matrix, and so on. Empty for any other line.
std::string_view viewed_class(std::string_view line) {
  line = uncommented(line);
  const std::string_view name = take_word(line);
  return take_word(line).starts_with("Object:") ? name : std::string_view();
}

bool is_row_line(std::string_view line) { return line.starts_with("row "); }

std::string_view view_heading(std::string_view line) {
  if (line.starts_with(first_row_heading)) return line.substr(0, first_row_heading.size());
  const bool has_words = line[0] == '%' || (line[0] >= 'A' && line[0] <= 'z');
  if (!has_words || is_row_line(line) || line.starts_with("Process [")) return {};
  return to_real(line.substr(0, line.find(' '))) ? std::string_view() : line;  // such as nan
}

double view_index(std::string_view word) {
  const std::optional<double> index = to_real(without_blanks(word));
  if (index && is_count(*index)) return *index;
  throw bad_input("{} is not an index", in_quotes(without_blanks(word)));
}

// "row 3: (2, -1.)  (3, 4.)" gives triplets. An empty row gets a zero, so that it counts.
void parse_view_row(std::string_view line, std::vector<double>& numbers) {
  const std::size_t colon = line.find(':');
  if (colon == std::string_view::npos) throw bad_input("the line ends early; it needs a colon");
  const double row = view_index(line.substr(4, colon - 4));
  line = without_blanks(line.substr(colon + 1));
  if (line.empty()) numbers.insert(numbers.end(), {row, 0, 0});
  while (!line.empty()) {
    const std::size_t closing = line.find(')');
    const std::size_t comma = line.substr(0, closing).find(',');
    if (line[0] != '(' || closing == std::string_view::npos || comma == std::string_view::npos)
      throw bad_input("{} is not an entry of the form (column, value)", in_quotes(line));
    const std::string_view word = without_blanks(line.substr(comma + 1, closing - comma - 1));
    const std::optional<double> value = to_real(word);
    if (!value) throw bad_input("{}", why_not_real(word));
    numbers.insert(numbers.end(), {row, view_index(line.substr(1, comma - 1)), *value});
    line = without_blanks(line.substr(closing + 1));
  }
}

void parse_view_line(std::string_view line, std::vector<double>& numbers) {
  if (line.starts_with("Process [")) return;
  if (line.ends_with(" i") || line.find(" i)") != std::string_view::npos)
    throw bad_input("complex values are not supported");
  if (is_row_line(line)) return parse_view_row(line, numbers);
  // ascii_index puts "7:" before a vector's value.
  const std::size_t after_digits = line.find_first_not_of("0123456789");
  const bool has_index = after_digits != std::string_view::npos && line[after_digits] == ':';
  parse_reals(line.substr(has_index ? after_digits + 1 : 0), numbers);
}

// One object, from its first line to that of the next.
class PetscView {
 public:
  PetscView(const ParsedNumbers& text, std::span<const Section> sections)
      : text_(text), sections_(sections.begin(), sections.end()) {}

  [[nodiscard]] std::string_view kind() const { return viewed_class(sections_[0].heading); }
  [[nodiscard]] Range numbers() const {
    return {sections_.front().numbers.first, sections_.back().numbers.last};
  }
  [[nodiscard]] bool is_empty() const {
    return numbers().empty() && std::all_of(sections_.begin(), sections_.end(),
                                            [](const Section& part) { return part.fault.empty(); });
  }

  // Empty if its program gave it none. PETSc may then have made one of its address.
  [[nodiscard]] std::string name() const {
    std::string_view rest = sections_[0].heading;
    rest.remove_prefix(rest.find(':') + 1);
    std::string name;
    for (auto word = take_word(rest); !word.empty(); word = take_word(rest)) {
      const bool is_rank_count = without_blanks(rest).starts_with("MPI process");
      if (is_rank_count) break;
      if (word[0] == '(' || word.find("_0x") != std::string_view::npos) continue;
      name.append(name.empty() ? "" : "_").append(word);
    }
    return name;
  }

  // Collective.
  [[nodiscard]] NumberBlock block() const {
    const Section& values = values_section();
    NumberBlock block{values.numbers.first, values.numbers.size(), 1};
    if (values.heading == first_row_heading) {
      block = listed_rows(values.numbers);
    } else {
      if (kind() == "Mat") size_matrix(block);
      block = checked_block(text_, block, values.numbers.last, sections_[0].line);
    }
    // These types show the blocks on the diagonal whole, and none below them.
    if (block.is_sparse() && after("type:").value_or("").find("sbaij") != std::string_view::npos) {
      block.symmetry = Symmetry::symmetric;
      block.skips_lower = true;
    }
    return block;
  }

 private:
  // The rest of the heading that starts so.
  [[nodiscard]] std::optional<std::string_view> after(std::string_view start) const {
    for (const Section& section : sections_) {
      const std::string_view line = uncommented(section.heading);
      if (line.starts_with(start)) return without_blanks(line.substr(start.size()));
    }
    return std::nullopt;
  }

  // The values stand together. What a program prints after them is no part of the view.
  [[nodiscard]] const Section& values_section() const {
    const Section* found = nullptr;
    for (const Section& section : sections_) {
      section.require_no_fault();
      if (section.numbers.empty()) continue;
      if (found != nullptr) {
        throw refusal("{}, line {}: {} stands among the values of a view", text_.name(),
                      section.line, in_quotes(section.heading));
      }
      found = &section;
    }
    if (found->heading.ends_with('[') && !after("]"))
      throw refusal("{}: no ']' closes the values that start on line {}; the file ends early",
                    text_.name(), found->line);
    return *found;
  }

  // Collective. This view does not say how many columns there are.
  [[nodiscard]] NumberBlock listed_rows(Range positions) const {
    std::array<std::int64_t, 2> sides{};
    for (const ParsedNumbers::Piece& piece : text_.pieces()) {
      const Range own = overlap(piece.positions(), positions);
      for (std::int64_t at = own.first; at < own.last; ++at) {
        const std::int64_t field = (at - positions.first) % 3;
        const double index = piece.numbers[at - piece.first];
        if (field < 2 && is_count(index))
          sides[field] = std::max(sides[field], static_cast<std::int64_t>(index) + 1);
      }
    }
    text_.comm().reduce(std::span<std::int64_t>(sides), MPI_MAX);
    require_whole_triplets(positions);
    const NumberBlock block{positions.first, sides[0], std::max(sides[0], sides[1]),
                            NumberBlock::Kind::triplets, positions.size() / 3};
    require_indices(text_, block);
    return block;
  }

  // Collective.
  void require_whole_triplets(Range positions) const {
    std::optional<ParsedNumbers::Fault> fault;
    text_.for_each_run(positions, [&](Range within, std::int64_t width) {
      if (!fault && width % 3 != 0) fault = {within.first, "the line does not start with 'row'"};
    });
    text_.refuse_first(fault);
  }

  // Collective. Only ascii_matlab declares the sizes. Otherwise a line is a row.
  void size_matrix(NumberBlock& block) const {
    const std::string where = fmt::format("{}, line {}", text_.name(), sections_[0].line);
    std::optional<std::string_view> sizes = after("Size =");
    if (!sizes) {
      block.cols = width_of_line_at(block.first);
      block.rows /= block.cols;
      return;
    }
    block.rows = declared_size(take_word(*sizes), where);
    block.cols = declared_size(take_word(*sizes), where);
    // This count includes the zero that PETSc adds where the last row or column is empty.
    if (const std::optional<std::string_view> list = after("zzz = zeros(")) {
      block = {block.first,
               block.rows,
               block.cols,
               NumberBlock::Kind::triplets,
               declared_size(list->substr(0, list->find(',')), where),
               1};
    }
  }

  // Collective.
  [[nodiscard]] std::int64_t width_of_line_at(std::int64_t position) const {
    std::int64_t width = 0;
    text_.for_each_run({position, position + 1},
                       [&](Range /*within*/, std::int64_t own) { width = own; });
    return text_.comm().reduced(width, MPI_MAX);
  }

  const ParsedNumbers& text_;
  std::vector<Section> sections_;
};

std::vector<PetscView> views_among(const ParsedNumbers& text,
                                   const std::vector<Section>& sections) {
  const auto starts_view = [](const Section& section) {
    return !viewed_class(section.heading).empty();
  };
  std::vector<PetscView> views;
  for (auto first = std::find_if(sections.begin(), sections.end(), starts_view);
       first != sections.end();) {
    const auto last = std::find_if(first + 1, sections.end(), starts_view);
    PetscView view(text, {first, last});
    if ((view.kind() == "Mat" || view.kind() == "Vec") && !view.is_empty())
      views.push_back(std::move(view));
    first = last;
  }
  return views;
}

}  // namespace

bool is_petsc_text(std::string_view start) {
  const std::vector<std::string_view> lines = opening_lines(start);
  return std::any_of(lines.begin(), lines.end(), [](std::string_view line) {
    return !viewed_class(line).empty() && line.find(" MPI process") != std::string_view::npos;
  });
}

std::unique_ptr<Source> open_petsc_text(Runtime& runtime, InputFile file,
                                        const InputOptions& options) {
  const std::string object = file.object;
  const auto text = std::make_shared<ParsedNumbers>(runtime.comm(), file.name);
  const std::vector<PetscView> views =
      views_among(*text, read_sections(std::move(file), 0, {view_heading, parse_view_line}, *text));
  if (views.empty()) {
    throw refusal("{} shows the values of no Mat or Vec; view it without ascii_info, or in binary",
                  text->name());
  }
  // As in PETSc's binary files, a vector that follows the matrix is b.
  const bool is_system = views.size() == 2 && views[0].kind() == "Mat" && views[1].kind() == "Vec";
  std::vector<TextVariable> variables;
  for (const PetscView& view : views) {
    std::string name = view.name();
    if (name.empty()) name = is_system && view.kind() == "Vec" ? "b" : view.kind();
    variables.push_back({"/" + name, view.numbers(), [view] { return view.block(); }});
  }
  return open_variable(runtime, text, std::move(variables), object, {"petsc-text", {}}, options);
}

}  // namespace foxgrid::detail
