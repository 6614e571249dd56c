#include "io/formats/matrix_market/market_lines.hpp"

#include <algorithm>

#include "io/stream/quick_numbers.hpp"
#include "io/stream/tokens.hpp"

namespace foxgrid::detail {
namespace {

// Any spelling, and the reason if it is no entry.
class CarefulLine {
 public:
  CarefulLine(std::string_view text, const MarketHeader& header, const std::string& name,
              std::int64_t number)
      : rest_(text), word_(take_word(rest_)), header_(header), name_(name), number_(number) {}

  [[nodiscard]] bool at_end() const { return word_.empty() || word_[0] == '%'; }

  Entry entry() {
    Entry entry{.value = 1};
    if (header_.shape.sparse) {
      entry.row = index("row", header_.shape.rows);
      entry.col = index("column", header_.shape.cols);
    }
    if (!header_.pattern) {
      const std::string_view word = next();
      const std::optional<double> value = to_real(word);
      if (!value) fail(why_not_real(word));
      entry.value = *value;
    }
    if (!at_end()) {
      fail(fmt::format("{} is one value too many; a line holds {}", in_quotes(word_), layout()));
    }
    return entry;
  }

 private:
  std::string_view next() {
    if (word_.empty()) fail(fmt::format("the line ends early; it needs {}", layout()));
    return std::exchange(word_, take_word(rest_));
  }

  std::int64_t index(std::string_view axis, std::int64_t count) {
    const std::string_view word = next();
    const std::optional<std::int64_t> found = to_integer(word);
    if (!found) fail(fmt::format("{} is not a {} index", in_quotes(word), axis));
    if (*found < 1) fail(fmt::format("{} index {}, but indices start at 1", axis, *found));
    if (*found > count)
      fail(fmt::format("{0} index {1} is beyond the {2} {0}s", axis, *found, count));
    return *found - 1;
  }

  [[nodiscard]] std::string_view layout() const {
    if (!header_.shape.sparse) return "one value";
    return header_.pattern ? "a row and a column" : "a row, a column and a value";
  }

  [[noreturn]] void fail(const std::string& cause) const {
    throw bad_input("{}, line {}: {}", name_, number_, cause);
  }

  std::string_view rest_;
  std::string_view word_;
  const MarketHeader& header_;
  const std::string& name_;
  std::int64_t number_;
};

const char* after_spaces(const char* at) {
  while (*at == ' ' || *at == '\t') ++at;
  return at;
}

const char* quick_index(const char* at, const char* end, std::int64_t count, std::int64_t& index) {
  at = quick_digits(at, end, index);
  if (at == nullptr || index < 1 || index > count || !is_blank(*at)) return nullptr;
  --index;
  return after_spaces(at);
}

// Returns the start of the next line, or null if this one needs care.
const char* quick_line(const char* at, const char* end, char newline, const MarketHeader& header,
                       Entry& entry) {
  at = after_spaces(at);
  if (header.shape.sparse) {
    at = quick_index(at, end, header.shape.rows, entry.row);
    if (at != nullptr) at = quick_index(at, end, header.shape.cols, entry.col);
  }
  if (at != nullptr && !header.pattern) at = quick_real(at, end, entry.value);
  if (at == nullptr) return nullptr;
  while (*at != newline && is_blank(*at)) ++at;
  return *at == newline ? at + 1 : nullptr;
}

// Takes lines for as long as they are plain, and returns where it stopped. With all calls inlined,
// an entry stays in registers until it is stored.
[[gnu::flatten]] const char* quick_lines(const char* at, const char* end, char newline,
                                         MarketHeader header, std::int64_t& number,
                                         MarketLines& to) {
  for (std::int64_t line = number;; ++line) {
    Entry entry{.value = 1};
    const char* next = quick_line(at, end, newline, header, entry);
    if (next == nullptr) {
      number = line;
      return at;
    }
    Entry& stored = to.entries.emplace_back();
    stored.row = entry.row;
    stored.col = entry.col;
    stored.value = entry.value;
    to.lines.push_back(line);
    at = next;
  }
}

}  // namespace

void parse_market_lines(const TextPiece& piece, const MarketHeader& header, const std::string& name,
                        MarketLines& to) {
  const char* at = piece.text.c_str();
  const char* const end = at + piece.text.size();
  std::int64_t number = piece.first_line;
  while ((at = quick_lines(at, end, piece.newline, header, number, to)) < end) {
    const char* stop = std::find(at, end, piece.newline);
    CarefulLine line({at, stop}, header, name, number);
    if (!line.at_end()) {
      to.entries.push_back(line.entry());
      to.lines.push_back(number);
    }
    at = stop == end ? end : stop + 1;
    ++number;
  }
}

}  // namespace foxgrid::detail
