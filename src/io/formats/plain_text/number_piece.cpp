#include "io/formats/plain_text/number_piece.hpp"

#include <algorithm>
#include <array>

#include "io/stream/quick_numbers.hpp"
#include "io/stream/tokens.hpp"
#include "kernels/base/failure.hpp"

namespace foxgrid::detail {
namespace {

// Returns whether it got to the end of the line.
bool quick_cells(const char* at, const char* end, char separator, std::vector<double>& numbers) {
  const auto pass_blanks = [&] {
    while (at < end && is_blank(*at)) ++at;
  };
  for (pass_blanks(); at < end; pass_blanks()) {
    double value = 0;
    at = quick_real(at, end, value);
    if (at == nullptr) return false;
    numbers.push_back(value);
    if (separator != ' ') pass_blanks();
    if (at == end) break;
    if (separator == ' ' ? !is_blank(*at) : *at != separator) return false;
    ++at;
  }
  return true;
}

// As 1,234 could.
bool could_be_thousands(std::string_view number) {
  if (number.starts_with('-') || number.starts_with('+')) number.remove_prefix(1);
  const std::size_t comma = number.find(',');
  return comma >= 1 && comma <= 3 && number[0] != '0' && number.size() == comma + 4 &&
         number.find_first_of("eEdD") == std::string_view::npos;
}

// As K, K2, Mff, b and mass are.
bool is_name_of_an_array(std::string_view word) {
  constexpr std::array names{"b", "stiffness", "mass", "damping"};
  const std::vector<std::string> words = lower_case_words(word);
  if (words.size() != 1) return false;
  if (std::find(names.begin(), names.end(), words[0]) != names.end()) return true;
  if ((word[0] == 'K' || word[0] == 'M') && word.size() <= 3) return true;
  return word[0] >= 'A' && word[0] <= 'Z' &&
         word.find_first_not_of("0123456789", 1) == std::string_view::npos;
}

// As "# M (9 x 9)", "% name: M" and "# mass matrix" do, unlike "# element 7".
bool reads_like_title(std::string_view comment) {
  std::string letters(comment.substr(0, 256));
  std::replace_if(
      letters.begin(), letters.end(),
      [](char c) { return std::string_view("#%:=,;.-\"'").find(c) != std::string_view::npos; },
      ' ');
  const std::vector<std::string> words = lower_case_words(letters);
  if (is_name_of_an_array(without_blanks(std::string_view(letters).substr(0, letters.find('(')))))
    return true;
  constexpr std::array kinds{"name", "matrix", "vector", "object", "variable", "rhs"};
  return std::find_first_of(words.begin(), words.end(), kinds.begin(), kinds.end()) != words.end();
}

}  // namespace

std::vector<LineRun> NumberParser::parse(const TextPiece& piece, std::vector<double>& numbers) {
  numbers.clear();
  std::vector<LineRun> runs;
  std::string_view rest = piece.text;
  for (std::int64_t line = piece.first_line; !rest.empty(); ++line) {
    const std::string_view text = rest.substr(0, rest.find(piece.newline));
    rest.remove_prefix(std::min(text.size() + 1, rest.size()));
    const std::size_t before = numbers.size();
    if (dialect_.has_labels ||
        !quick_cells(text.data(), text.data() + text.size(), dialect_.separator, numbers)) {
      numbers.resize(before);
      parse_with_care(text, line, numbers);
    } else if (marks_.point == DecimalMarks::none && text.find('.') != std::string_view::npos) {
      marks_.point = line;
    }
    const auto width = static_cast<std::int64_t>(numbers.size() - before);
    if (width == 0) continue;
    if (runs.size() > 1 && !rest.empty() && runs.back().width == width &&
        runs.back().line + runs.back().count == line) {
      ++runs.back().count;
    } else {
      runs.push_back({line, width, 1});
    }
  }
  return runs;
}

void NumberParser::parse_with_care(std::string_view text, std::int64_t line,
                                   std::vector<double>& numbers) {
  const auto fault = [&](const std::string& cause) {
    return bad_input("{}, line {}: {}", name_, line, cause);
  };
  split_cells(text, dialect_.separator, cells_);
  if (cells_.empty() && line < first_title_ && reads_like_title(text)) first_title_ = line;
  if (dialect_.has_labels && cells_.size() == 1) throw fault("the row has a name, but no values");
  for (std::size_t k = dialect_.has_labels ? 1 : 0; k < cells_.size(); ++k) {
    const std::string_view cell = cells_[k].text;
    if (cell.empty()) throw fault("a cell is empty; write 0 if that is what it means");
    const std::optional<double> value = to_real(cells_[k], dialect_.decimal_comma);
    if (!value) throw fault(why_not_real(cell));
    if (finite_ && !std::isfinite(*value)) {
      throw fault(
          fmt::format("{} where a finite number is needed", std::isnan(*value) ? "NaN" : "Inf"));
    }
    numbers.push_back(*value);
    if (cell.find('.') != std::string_view::npos) marks_.point = std::min(marks_.point, line);
    if (cell.find(',') == std::string_view::npos) continue;
    marks_.comma = std::min(marks_.comma, line);
    if (!could_be_thousands(cell)) marks_.sure_comma = std::min(marks_.sure_comma, line);
  }
}

}  // namespace foxgrid::detail
