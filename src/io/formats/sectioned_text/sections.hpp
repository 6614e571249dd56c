// A text in which headings say what the lines of numbers between them are. All ranks parse it.
#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "io/formats/plain_text/parsed_numbers.hpp"
#include "io/stream/input_file.hpp"

namespace foxgrid::detail {

// A rank sees only a piece of the text, so a line must be understood without those before it.
// Lines come without the blanks at their ends, and are never empty.
struct LineSyntax {
  // The line, or its start, if that is a heading. Null if the format has none.
  std::function<std::string_view(std::string_view line)> heading;
  // Appends the numbers of a line that is not all heading, or throws a Failure with the cause.
  std::function<void(std::string_view line, std::vector<double>& numbers)> parse;
};

// A heading and the lines up to the next. The same on all ranks.
struct Section {
  std::string heading;  // empty for what comes before the first
  std::int64_t line = 0;
  Range numbers = {};
  // The message for its first line that could not be parsed. It matters only if the section is
  // wanted, since the others may hold anything.
  std::string fault = {};

  void require_no_fault() const;
};

// Collective. Adds the numbers to `to`, from where the stream stands after `lines_read` lines.
// There is always a first section, which has no heading.
std::vector<Section> read_sections(InputFile file, std::int64_t lines_read,
                                   const LineSyntax& syntax, ParsedNumbers& to);

// A syntax for numbers between blanks, up to a comment.
void parse_reals(std::string_view line, std::vector<double>& numbers);

// The first lines of a text that are not blank, without the blanks at their ends.
std::vector<std::string_view> opening_lines(std::string_view start);

}  // namespace foxgrid::detail
