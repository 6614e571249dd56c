#include "io/formats/plain_text/dialect.hpp"

#include <algorithm>
#include <span>

#include "io/stream/tokens.hpp"
#include "kernels/base/failure.hpp"

namespace foxgrid::detail {
namespace {

using Lines = std::vector<std::string_view>;

constexpr std::size_t nowhere = std::string_view::npos;

bool has_any_of(std::string_view text, std::string_view characters) {
  return text.find_first_of(characters) != nowhere;
}

bool is_digits(std::string_view text) {
  return !text.empty() && text.find_first_not_of("0123456789") == nowhere;
}

std::vector<Cell> cells_of(std::string_view line, char separator) {
  std::vector<Cell> cells;
  split_cells(line, separator, cells);
  return cells;
}

std::string_view without_comment(std::string_view line) {
  return line.substr(0, line.find_first_of("#%"));
}

// Judged by the lines that have numbers alone, or failing those by all.
void choose_separator(const Lines& sample, Dialect& dialect) {
  Lines lines;
  for (const std::string_view line : sample) {
    const std::string_view text = without_comment(line);
    if (has_any_of(text, "0123456789") &&
        text.find_first_not_of("0123456789+-.,;eEdD\" \t\r") == nowhere) {
      lines.push_back(text);
    }
  }
  if (lines.empty())
    std::transform(sample.begin(), sample.end(), std::back_inserter(lines), without_comment);
  const auto any_has = [&](std::string_view characters) {
    return std::any_of(lines.begin(), lines.end(),
                       [&](auto line) { return has_any_of(line, characters); });
  };
  dialect.separator = any_has(";") ? ';' : any_has(",") ? ',' : ' ';
  dialect.decimal_comma = dialect.separator == ';';
  if (dialect.separator != ',') return;
  // In "1,5 2,25" the blanks separate, and in "1, 5" they do not.
  const auto has_numbers_between_blanks = [](std::string_view line) {
    const std::vector<Cell> cells = cells_of(line, ' ');
    return std::all_of(cells.begin(), cells.end(), [](const Cell& cell) {
      return !cell.text.starts_with(',') && !cell.text.ends_with(',') && to_real(cell, true);
    });
  };
  const auto has_several = [](std::string_view line) {
    return has_any_of(without_blanks(line), " \t");
  };
  if (std::any_of(lines.begin(), lines.end(), has_several) &&
      std::all_of(lines.begin(), lines.end(), has_numbers_between_blanks)) {
    dialect = {.separator = ' ', .decimal_comma = true};
  }
}

std::int64_t count_numbers(const std::vector<Cell>& cells, const Dialect& dialect) {
  return std::count_if(cells.begin(), cells.end(), [&](const Cell& cell) {
    return to_real(cell, dialect.decimal_comma).has_value();
  });
}

// Unlike a number that is misspelt or missing.
bool is_word(const Cell& cell) {
  const std::string_view text = cell.text;
  if (text.empty() || is_missing_value(text) || to_real(text)) return false;
  if (!has_any_of(text, "0123456789")) return !text.starts_with("\xef\xbc");  // full-width digits
  // Such as a number after a dash or a blank that a word processor put there.
  const auto plain =
      std::find_if(text.begin(), text.end(), [](unsigned char c) { return c < 0x80; });
  if (to_real(text.substr(plain - text.begin()))) return false;
  return !has_any_of(text.substr(0, 1), "0123456789+-.(") && !text.starts_with(unicode_minus);
}

// A row of data with a bad cell must not be dropped as a heading.
bool is_title(const std::vector<Cell>& cells, std::size_t data_width, const Dialect& dialect) {
  const auto numbers = static_cast<std::size_t>(count_numbers(cells, dialect));
  if (numbers == 0) return std::any_of(cells.begin(), cells.end(), is_word);
  const bool has_few_numbers = 2 * numbers <= cells.size() || numbers + 1 < data_width;
  const bool has_words =
      is_word(cells[0]) || (cells.size() > 1 && numbers == 1 && is_word(cells[1]));
  return data_width > 0 && cells.size() != data_width && has_few_numbers && has_words;
}

// As pandas numbers columns that have no names.
bool counts_from_zero(std::span<const Cell> cells) {
  for (std::size_t k = 0; k < cells.size(); ++k) {
    if (cells[k].text != std::to_string(k)) return false;
  }
  return true;
}

// As 1 234 or 12 345 678.5 is.
bool is_in_thousands(std::string_view field) {
  const Lines groups = split_at(field.substr(0, field.find_first_of(".,")), ' ');
  return groups.size() > 1 &&
         std::all_of(groups.begin() + 1, groups.end(),
                     [](std::string_view group) { return group.size() == 3 && is_digits(group); });
}

class Opening {
 public:
  Opening(const TextStream& text, const std::string& name, std::int64_t lines_before,
          std::vector<std::string>& notes)
      : name_(name),
        first_line_(lines_before + 1),
        notes_(notes),
        lines_(split_at(text.peek(), text.newline())) {
    const bool is_long = std::any_of(lines_.begin(), lines_.end(),
                                     [](auto line) { return std::ssize(line) > long_line; });
    // The sample may end within a number.
    if (std::ssize(text.peek()) > 2 * long_line) {
      lines_.back() = lines_.back().substr(0, lines_.back().find_last_of(",; \t") + 1);
      if (std::ssize(lines_.back()) < long_line) lines_.pop_back();
    }
    lines_.resize(std::min<std::size_t>(lines_.size(), 4096));
    choose_separator(lines_, dialect_);
    for (const std::string_view line : lines_) rows_.push_back(cells_of(line, dialect_.separator));
    pass_headings();
    dialect_.may_cut_lines = is_long && !dialect_.has_labels && !has_any_of(text.peek(), "\"");
  }

  Dialect judge(std::int64_t vector_length) {
    std::vector<std::string_view> first;
    for (std::size_t k = at_; k < rows_.size() && first.size() < 2; ++k) {
      for (const Cell& cell : rows_[k]) first.push_back(cell.text);
    }
    dialect_.starts_bare = first.size() >= 2 && is_digits(first[0]) && is_digits(first[1]);
    dialect_.lines = static_cast<std::int64_t>(at_);
    if (dialect_.separator == ',') judge_lone_commas(vector_length);
    if (dialect_.separator == ' ') check_tabs();
    return dialect_;
  }

 private:
  [[nodiscard]] std::size_t next_row(std::size_t from) const {
    while (from < rows_.size() && rows_[from].empty()) ++from;
    return from;
  }

  void pass_headings() {
    const auto data = std::find_if(rows_.begin(), rows_.end(), [&](const std::vector<Cell>& cells) {
      return !cells.empty() && count_numbers(cells, dialect_) == std::ssize(cells);
    });
    const std::size_t width = data == rows_.end() ? 0 : data->size();
    bool is_noted = false;
    for (at_ = next_row(0); at_ < rows_.size(); at_ = next_row(at_ + 1)) {
      const std::size_t next = next_row(at_ + 1);
      const bool has_corner =
          next < rows_.size() && lines_[at_].starts_with('\t') && !is_blank(lines_[next][0]);
      if (next < rows_.size() && heads_labels(rows_[at_], rows_[next], has_corner)) {
        dialect_.has_labels = true;
        note("is taken as a header, and the first column as the names of the rows");
        at_ = next;
        return;
      }
      const bool has_cells = dialect_.separator != ' ' || has_any_of(lines_[at_], "\t");
      if (has_cells && next < rows_.size() && rows_[at_].size() > 1 &&
          counts_from_zero(rows_[at_])) {
        const bool is_header =
            dialect_.separator != ' ' &&
            std::all_of(rows_[next].begin(), rows_[next].end(),
                        [](const Cell& cell) { return has_any_of(cell.text, ".,eE"); });
        note(is_header ? "is taken as a header" : "is taken as data; remove it if it is a header");
        if (is_header) at_ = next;
        return;
      }
      if (!is_title(rows_[at_], width, dialect_)) return;
      if (!std::exchange(is_noted, true)) note("is taken as a header");
    }
  }

  // pandas and R leave the cell above the names of the rows empty, or leave it out.
  // `has_corner` says that a tab shows such a cell.
  [[nodiscard]] bool heads_labels(const std::vector<Cell>& header, const std::vector<Cell>& row,
                                  bool has_corner) const {
    if (row[0].text.empty() || row.size() < 2 || !to_real(row[1], dialect_.decimal_comma))
      return false;
    if (header.size() + 1 == row.size()) {
      if (has_corner && counts_from_zero(header) && row[0].text == "0") return true;
      const bool is_of_r =
          header[0].text == "V1" || (header[0].is_quoted && row[0].is_quoted && !row[1].is_quoted);
      return count_numbers(header, dialect_) == 0 && (has_corner || is_of_r);
    }
    const bool has_names = count_numbers(header, dialect_) == 0 ||
                           (counts_from_zero(std::span(header).subspan(1)) && row[0].text == "0");
    return header.size() == row.size() && header[0].text.empty() && has_names;
  }

  // Tabs count as blanks. That would misread a spreadsheet, whose lines have equally many of them,
  // if it has empty cells or blanks between thousands.
  void check_tabs() const {
    std::vector<std::pair<std::size_t, Lines>> sheet;
    for (std::size_t k = at_; k < rows_.size(); ++k) {
      if (rows_[k].empty()) continue;
      Lines& fields = sheet.emplace_back(k, split_at(without_comment(lines_[k]), '\t')).second;
      if (fields.size() < 2 || fields.size() != sheet[0].second.size()) return;
      std::transform(fields.begin(), fields.end(), fields.begin(), without_blanks);
    }
    std::vector<bool> is_filled(sheet.empty() ? 0 : sheet[0].second.size());
    std::size_t thousands = nowhere;
    for (const auto& [k, fields] : sheet) {
      for (std::size_t col = 0; col < fields.size(); ++col) {
        if (!fields[col].empty()) is_filled[col] = true;
        if (!has_any_of(fields[col], " ") || dialect_.has_labels) continue;
        if (!is_in_thousands(fields[col])) return;
        thousands = std::min(thousands, k);
      }
    }
    if (thousands != nowhere) {
      throw bad_input(
          "{}, line {}: a blank in a cell may be between thousands; remove it, or put tabs between "
          "all the numbers",
          name_, first_line_ + thousands);
    }
    for (const auto& [k, fields] : sheet) {
      for (std::size_t col = 0; col < fields.size(); ++col) {
        if (!is_filled[col] || !fields[col].empty()) continue;
        throw bad_input("{}, line {}: a cell is empty; write 0 if that is what it means", name_,
                        first_line_ + k);
      }
    }
  }

  // "17,5" is two cells, or a number.
  void judge_lone_commas(std::int64_t vector_length) {
    std::int64_t singles = 0;
    std::int64_t pairs = 0;
    for (std::size_t k = at_; k < rows_.size(); ++k) {
      if (rows_[k].empty()) continue;
      const std::string_view line = without_blanks(without_comment(lines_[k]));
      if (line.ends_with(',') || !to_real(Cell{line}, true)) return;
      ++(rows_[k].size() == 1 ? singles : pairs);
    }
    if (pairs == 0 || dialect_.has_labels || (singles + pairs == 1 && vector_length == 2)) return;
    if (singles > 0 && vector_length > 0) {
      dialect_.separator = ' ';
      dialect_.decimal_comma = true;
    } else if (vector_length > 0) {
      throw bad_input(
          "{}, line {}: {} could be two values, or one with a decimal comma; put a space after "
          "each comma, or write decimal points",
          name_, first_line_ + at_, in_quotes(without_blanks(lines_[at_])));
    } else {
      note("is taken as cells between commas, not as a number with a decimal comma");
    }
  }

  void note(std::string_view what) {
    notes_.push_back(fmt::format("{}, line {}: {} {}", name_, first_line_ + at_,
                                 in_quotes(without_blanks(lines_[at_])), what));
  }

  const std::string& name_;
  std::size_t first_line_;
  std::vector<std::string>& notes_;
  Lines lines_;
  std::vector<std::vector<Cell>> rows_;  // one for each line
  std::size_t at_ = 0;
  Dialect dialect_;
};

}  // namespace

Dialect read_dialect(TextStream& text, const std::string& name, std::int64_t vector_length,
                     std::vector<std::string>& notes) {
  // The sample should be of numbers, however long the comments are.
  std::int64_t comments = 0;
  for (text.look_ahead(); starts_comment(text.peek()); text.look_ahead()) {
    text.line();
    ++comments;
  }
  Dialect dialect = Opening(text, name, comments, notes).judge(vector_length);
  for (std::int64_t line = 0; line < dialect.lines; ++line) text.line();
  dialect.lines += comments;
  return dialect;
}

}  // namespace foxgrid::detail
