// Harwell-Boeing and Rutherford-Boeing: a header of four or five lines, then the column pointers,
// row indices and values, and any right-hand sides and guesses. Each array starts on a new line.
//
// Published files have wrong line counts in their headers, so the arrays' lengths place them.
#include <algorithm>
#include <array>

#include "io/formats/harwell_boeing/fortran_fields.hpp"
#include "io/formats/harwell_boeing/line_index.hpp"
#include "io/formats/stored_readers.hpp"
#include "io/stream/tokens.hpp"

namespace foxgrid::detail {
namespace {

// The lines at the start of a file, but for blank ones after the title.
struct HeaderLines {
  explicit HeaderLines(std::string_view start) : text(start) {
    if (text.find('\n') == std::string_view::npos) newline = '\r';
    next(true);
  }

  std::string_view next(bool may_be_blank = false) {
    while (offset < text.size()) {
      const std::size_t end = std::min(text.find(newline, offset), text.size());
      const std::string_view line = text.substr(offset, end - offset);
      offset = std::min(end + 1, text.size());
      ++number;
      if (may_be_blank || !std::all_of(line.begin(), line.end(), is_blank)) return line;
    }
    return {};
  }

  std::string_view text;
  char newline = '\n';
  std::size_t offset = 0;
  std::int64_t number = 0;  // of the last line taken
};

// Those that are missing are 0. Empty if there are fewer than `least`, or anything else.
std::optional<std::array<std::int64_t, 5>> header_counts(std::string_view line, std::size_t least) {
  std::array<std::int64_t, 5> counts{};
  std::size_t found = 0;
  for (auto word = take_word(line); !word.empty(); word = take_word(line)) {
    const std::optional<std::int64_t> count = fortran_integer(word);
    if (!count || *count < 0 || found == counts.size()) return std::nullopt;
    counts[found++] = *count;
  }
  if (found < least) return std::nullopt;
  return counts;
}

// Removes the letters from the front of a line, and returns them in lower case.
std::string take_type(std::string_view& line) {
  const std::vector<std::string> words = lower_case_words(take_word(line));
  return words.empty() ? "" : words[0];
}

bool is_matrix_type(const std::string& type) {
  return type.size() == 3 && type.find_first_of("rcpiq") == 0 &&
         type.find_first_of("suhzr", 1) == 1 && type.find_first_of("ae", 2) == 2;
}

struct HbHeader {
  std::array<char, 3> type{};
  std::int64_t declared_cards = 0;
  std::int64_t rows = 0;
  std::int64_t cols = 0;
  std::int64_t entries = 0;
  FortranFormat pointer_format, index_format, value_format, rhs_format;
  std::int64_t rhs_count = 0;
  std::optional<std::int64_t> rhs_entries;  // if they are sparse
  bool has_guess = false;
  bool has_solution = false;
  std::int64_t bytes = 0;
  std::int64_t lines = 0;
  char newline = '\n';

  [[nodiscard]] bool has_values() const { return type[0] == 'r' || type[0] == 'i'; }
};

// The outermost parentheses of a line.
std::vector<std::string_view> format_texts(std::string_view line) {
  std::vector<std::string_view> texts;
  int depth = 0;
  for (std::size_t at = 0, first = 0; at < line.size(); ++at) {
    if (line[at] == '(' && depth++ == 0) first = at;
    if (line[at] == ')' && depth > 0 && --depth == 0)
      texts.push_back(line.substr(first, at + 1 - first));
  }
  return texts;
}

HbHeader read_hb_header(const BinaryFile& file) {
  const std::string start = file.bytes_at(0, 1 << 14);
  HeaderLines lines(start);
  const auto fault = [&](std::string_view cause) {
    if (lines.offset == start.size())
      return bad_input("{}: the file ends early, in its header", file.name());
    return bad_input("{}, line {}: {}", file.name(), lines.number, cause);
  };
  const auto counts_in = [&](std::string_view line, std::size_t least, std::string_view what) {
    const auto counts = header_counts(line, least);
    if (!counts) throw fault(fmt::format("a Harwell-Boeing file has {} here", what));
    const std::int64_t largest = *std::max_element(counts->begin(), counts->end());
    if (largest > largest_stored_count)
      throw fault(fmt::format("a count of {} is impossible", largest));
    return *counts;
  };
  const auto cards = counts_in(lines.next(), 3, "the numbers of its lines");
  std::string_view line = lines.next();
  const std::string type = take_type(line);
  if (!is_matrix_type(type))
    throw fault(in_quotes(type) + " is not a Harwell-Boeing type, such as RUA");
  if (type[0] == 'c') throw fault("complex values are not supported");
  if (type[0] == 'q') throw fault("the values are in another file, which is not supported");
  if (type[2] == 'e') throw fault("the matrix is unassembled (elemental), which is not supported");
  const auto sizes = counts_in(line, 3, "its rows, columns and entries");
  HbHeader header;
  std::copy(type.begin(), type.end(), header.type.begin());
  header.declared_cards = cards[0];
  header.rows = sizes[0];
  header.cols = sizes[1];
  header.entries = sizes[2];

  const std::vector<std::string_view> formats = format_texts(lines.next());
  const auto format = [&](std::size_t index) {
    if (index >= formats.size()) throw fault("a Fortran format, such as (16I5), is missing");
    const std::optional<FortranFormat> parsed = parse_fortran_format(formats[index]);
    if (!parsed)
      throw fault(in_quotes(formats[index]) +
                  " is not one repeated Fortran field, such as (4E20.12)");
    return *parsed;
  };
  header.pointer_format = format(0);
  header.index_format = format(1);
  if (header.has_values()) header.value_format = format(2);
  if (cards[4] > 0) {
    header.rhs_format = format(header.has_values() || formats.size() > 3 ? 3 : 2);
    line = lines.next();
    const std::size_t digits = std::min(line.find_first_of("0123456789"), line.size());
    std::string letters;
    for (const std::string& word : lower_case_words(line.substr(0, digits))) letters += word;
    if (letters.find_first_of("fm") != 0) throw fault("the right-hand sides need a type, F or M");
    const auto counts = counts_in(line.substr(digits), 1, "the number of its right-hand sides");
    header.rhs_count = counts[0];
    if (letters[0] == 'm') header.rhs_entries = counts[1];
    header.has_guess = letters.find('g') != std::string::npos;
    header.has_solution = letters.find('x') != std::string::npos;
  }
  header.bytes = static_cast<std::int64_t>(lines.offset);
  header.lines = lines.number;
  header.newline = lines.newline;
  return header;
}

// Then its last number has not been cut short.
bool ends_with_exponent(std::string_view line) {
  const std::size_t letter = line.find_last_of("eEdD");
  return letter != std::string_view::npos && line.size() - letter == 4 &&
         fortran_integer(line.substr(letter + 1)).has_value();
}

// One array of the file.
struct HbSection {
  std::string file_name;
  std::shared_ptr<const LineIndex> index;
  FortranFormat format;
  std::int64_t first_card = 0;
  std::int64_t count = 0;

  [[nodiscard]] Range cards_of(Range items) const {
    return {first_card + items.first / format.per_line,
            first_card + ceil_div(items.last, format.per_line)};
  }

  template <class T, class Parse>
  std::vector<T> read(Range items, std::string_view kind, const Parse& parse) const {
    std::vector<T> numbers;
    numbers.reserve(items.size());
    std::vector<std::string_view> fields;
    std::int64_t item = items.first / format.per_line * format.per_line;
    index->visit(cards_of(items), [&](const Card& card) {
      const auto fault = [&](const std::string& cause) {
        return bad_input("{}, line {}: {}", file_name, card.line, cause);
      };
      const int wanted = static_cast<int>(std::min<std::int64_t>(format.per_line, count - item));
      const auto layout = [&] {
        return fmt::format("{} fields of {} characters", wanted, format.width);
      };
      // Its writer kept to the format's count, but not to its width.
      const bool is_narrow = std::ssize(card.text) < format.indent + wanted * format.width;
      if (!card.ended && is_narrow && !ends_with_exponent(card.text)) {
        throw fault("the file ends early; the line needs " + layout());
      }
      if (!cut_fields(card.text, format, wanted, fields))
        throw fault("the line has more than its " + layout());
      for (const std::string_view field : fields) {
        if (!items.contains(item++)) continue;
        if (field.empty()) throw fault("a number is missing; the line needs " + layout());
        if (is_narrow && format.decimals > 0 && field.find('.') == std::string_view::npos &&
            fortran_integer(field).value_or(0) != 0) {
          throw fault(
              fmt::format("{} has no decimal point and is not in its columns, so it may or may not "
                          "have {} decimals; write the point",
                          in_quotes(field), format.decimals));
        }
        const std::optional<T> number = parse(field);
        if (!number)
          throw fault(
              fmt::format("{} is not {}; the line needs {}", in_quotes(field), kind, layout()));
        numbers.push_back(*number);
      }
    });
    if (std::ssize(numbers) < items.size())
      throw bad_input("{} changed while it was being read", file_name);
    return numbers;
  }

  [[nodiscard]] Numbers numbers() const {
    return {count,
            [*this](Range items) {
              return read<double>(items, "a number", [&](std::string_view field) {
                return fortran_real(field, format);
              });
            },
            [*this](Range items) {
              return read<std::int64_t>(items, "a whole number", fortran_integer);
            },
            [*this](std::int64_t item) {
              std::int64_t line = 0;
              index->visit(cards_of({item, item + 1}), [&](const Card& card) { line = card.line; });
              return fmt::format("line {}", line);
            }};
  }
};

Contents hb_contents(const std::string& name, const HbHeader& header,
                     const std::shared_ptr<const LineIndex>& index) {
  std::int64_t cards = 0;
  const auto next = [&](std::string_view what, const FortranFormat& format, std::int64_t count) {
    const HbSection section{name, index, format, cards, count};
    cards = section.cards_of({0, count}).last;
    if (cards > index->cards()) {
      throw bad_input("{}: the file ends early: its {} {} need {} lines, but {} are left", name,
                      count, what, cards - section.first_card, index->cards() - section.first_card);
    }
    return section.numbers();
  };
  const auto sparse = [&](std::int64_t cols, std::int64_t entries) {
    return StoredMatrix{.name = name,
                        .kind = StoredMatrix::Kind::pointers,
                        .by_rows = false,
                        .rows = header.rows,
                        .cols = cols,
                        .base = 1,
                        .majors = next("column pointers", header.pointer_format, cols + 1),
                        .minors = next("row indices", header.index_format, entries)};
  };
  const auto dense = [&](std::string_view what) {
    StoredMatrix vectors = dense_of(name, {header.rows, header.rhs_count}, false);
    vectors.values = next(what, header.rhs_format, vectors.rows * vectors.cols);
    return vectors;
  };
  const auto opener = [](const StoredMatrix& matrix) { return [matrix] { return matrix; }; };

  StoredMatrix matrix = sparse(header.cols, header.entries);
  if (header.has_values()) matrix.values = next("values", header.value_format, header.entries);
  if (header.type[1] == 's' || header.type[1] == 'h') matrix.symmetry = Symmetry::symmetric;
  if (header.type[1] == 'z') matrix.symmetry = Symmetry::skew;
  Contents contents{opener(matrix)};
  if (header.rhs_count > 0) {
    constexpr std::string_view what = "values of right-hand sides";
    StoredMatrix rhs =
        header.rhs_entries ? sparse(header.rhs_count, *header.rhs_entries) : dense(what);
    if (header.rhs_entries) rhs.values = next(what, header.rhs_format, *header.rhs_entries);
    contents.parts[Input::Part::rhs] = opener(rhs);
    if (header.has_guess) contents.parts[Input::Part::guess] = opener(dense("values of guesses"));
    if (header.has_solution) dense("values of solutions");
  }
  if (index->cards() > cards && index->cards() != header.declared_cards) {
    throw bad_input("{} has {} lines of data, more than the {} that its sizes and formats need",
                    name, index->cards(), cards);
  }
  return contents;
}

}  // namespace

bool is_harwell_boeing(std::string_view start) {
  HeaderLines lines(start);
  if (!header_counts(lines.next(), 3)) return false;
  std::string_view line = lines.next();
  return is_matrix_type(take_type(line));
}

Contents read_harwell_boeing(BinaryFile& file) {
  HbHeader header;
  file.on_readers([&] { header = read_hb_header(file); });
  file.comm().broadcast(header, 0);
  const auto index =
      std::make_shared<const LineIndex>(file, header.bytes, header.lines, header.newline);
  Contents contents;
  file.on_readers([&] { contents = hb_contents(file.name(), header, index); });
  return contents;
}

}  // namespace foxgrid::detail
