// The data lines of a Matrix Market file, parsed on all ranks.
#include <algorithm>
#include <cmath>
#include <limits>

#include "io/entry_source.hpp"
#include "io/text/market_header.hpp"
#include "io/text_rounds.hpp"
#include "io/tokens.hpp"

namespace foxgrid::detail {
namespace {

constexpr std::int64_t no_line = std::numeric_limits<std::int64_t>::max();

class MarketReader final : public EntrySource {
 public:
  MarketReader(Runtime& runtime, InputFile file, const InputOptions& options)
      : EntrySource(runtime), name_(file.name), finite_(options.finite) {
    std::unique_ptr<TextStream> text = std::move(file.stream);
    agree(comm(), [&] {
      if (comm().rank() != 0) return;

      header_ = read_market_header(*text, name_);
      // A line of data takes at least two bytes.
      const std::optional<std::int64_t> size = text->plain_size();
      if (size && header_.entries > *size) {
        throw bad_input("{}: {} entries are declared, more than the file holds in its {} bytes",
                        name_, header_.entries, *size);
      }
    });
    comm().broadcast(header_, 0);
    mirror_ = header_.symmetry;
    if (options.symmetric && mirror_ == Symmetry::general) mirror_ = Symmetry::symmetric;
    if (mirror_ != Symmetry::general && shape().rows != shape().cols) {
      throw refusal("{} is {} x {}, so it cannot be mirrored", name_, shape().rows, shape().cols);
    }
    rounds_.emplace(comm(), name_, std::move(text), header_.lines);
  }

  [[nodiscard]] Shape shape() const override { return header_.shape; }
  [[nodiscard]] std::string format() const override { return "mtx"; }

 private:
  std::optional<std::vector<Entry>> next_round() override {
    const std::optional<TextPiece> piece = rounds_->next();
    if (!piece) {
      check_whole();
      return std::nullopt;
    }
    std::vector<Entry> entries;
    agree(comm(), [&] { entries = parse(*piece); });
    const std::int64_t before = entries_read_ + comm().sum_before(std::ssize(entries));
    entries_read_ += comm().reduced(std::ssize(entries), MPI_SUM);
    agree(comm(), [&] {
      if (before + std::ssize(entries) > header_.entries && !entries.empty()) {
        fail(lines_[std::max<std::int64_t>(0, header_.entries - before)],
             fmt::format("there are more entries than the {} declared", header_.entries));
      }
      if (!shape().sparse) place_in_array(entries, before);
      if (finite_) require_finite(entries);
      if (mirror_ != Symmetry::general) entries = mirrored(entries);
    });
    return entries;
  }

  std::vector<Entry> parse(const TextPiece& piece) {
    std::vector<Entry> entries;
    entries.reserve(lines_.size());
    lines_.clear();
    std::string_view rest = piece.text;
    for (std::int64_t number = piece.first_line; !rest.empty(); ++number) {
      const std::size_t length = std::min(rest.find(piece.newline), rest.size());
      std::string_view line = rest.substr(0, length);
      rest.remove_prefix(std::min(length + 1, rest.size()));
      const std::string_view first = take_word(line);
      if (first.empty() || first[0] == '%') continue;
      entries.push_back(parse_entry(first, line, number));
      lines_.push_back(number);
    }
    return entries;
  }

  [[nodiscard]] Entry parse_entry(std::string_view word, std::string_view rest,
                                  std::int64_t line) const {
    const auto next = [&] {
      if (word.empty()) fail(line, fmt::format("the line ends early; it needs {}", layout()));
      return std::exchange(word, take_word(rest));
    };
    Entry entry{.value = 1};
    if (shape().sparse) {
      entry.row = parse_index(next(), "row", shape().rows, line);
      entry.col = parse_index(next(), "column", shape().cols, line);
    }
    if (!header_.pattern) {
      const std::string_view number = next();
      const std::optional<double> value = to_real(number);
      if (!value) fail(line, in_quotes(number) + " is not a number that double precision can hold");
      entry.value = *value;
    }
    if (!word.empty() && word[0] != '%') {
      fail(line,
           fmt::format("{} is one value too many; a line holds {}", in_quotes(word), layout()));
    }
    return entry;
  }

  [[nodiscard]] std::string_view layout() const {
    if (!shape().sparse) return "one value";
    return header_.pattern ? "a row and a column" : "a row, a column and a value";
  }

  [[nodiscard]] std::int64_t parse_index(std::string_view word, std::string_view axis,
                                         std::int64_t count, std::int64_t line) const {
    const std::optional<std::int64_t> index = to_integer(word);
    if (!index) fail(line, fmt::format("{} is not a {} index", in_quotes(word), axis));
    if (*index < 1) fail(line, fmt::format("{} index {}, but indices start at 1", axis, *index));
    if (*index > count) {
      fail(line, fmt::format("{0} index {1} is beyond the {2} {0}s", axis, *index, count));
    }
    return *index - 1;
  }

  // An array goes down its columns. A symmetric one starts each at the diagonal, a skew one below.
  void place_in_array(std::vector<Entry>& entries, std::int64_t position) {
    const auto top = [&](std::int64_t col) {
      if (header_.symmetry == Symmetry::general) return std::int64_t{0};
      return col + (header_.symmetry == Symmetry::skew ? 1 : 0);
    };
    for (Entry& entry : entries) {
      while (position - column_start_ >= shape().rows - top(column_)) {
        column_start_ += shape().rows - top(column_++);
      }
      entry.row = top(column_) + position++ - column_start_;
      entry.col = column_;
    }
  }

  void require_finite(const std::vector<Entry>& entries) const {
    for (std::size_t i = 0; i < entries.size(); ++i) {
      const Entry& entry = entries[i];
      if (std::isfinite(entry.value)) continue;
      fail(lines_[i],
           fmt::format("{} at row {}, column {}", std::isnan(entry.value) ? "NaN" : "Inf",
                       entry.row + 1, entry.col + 1));
    }
  }

  std::vector<Entry> mirrored(const std::vector<Entry>& entries) {
    const bool skew = mirror_ == Symmetry::skew;
    std::vector<Entry> both;
    both.reserve(2 * entries.size());
    for (std::size_t i = 0; i < entries.size(); ++i) {
      const Entry& entry = entries[i];
      both.push_back(entry);
      if (entry.row != entry.col) {
        both.push_back({entry.col, entry.row, skew ? -entry.value : entry.value});
        std::int64_t& first = first_line_in_triangle_[entry.row < entry.col ? 0 : 1];
        if (entry.value != 0) first = std::min(first, lines_[i]);
      } else if (skew && entry.value != 0) {
        fail(lines_[i], "a skew-symmetric matrix has no diagonal entries");
      }
    }
    return both;
  }

  void check_whole() {
    if (entries_read_ < header_.entries) {
      throw refusal("{}: the file ends early, after {} of {} entries", name_, entries_read_,
                    header_.entries);
    }
    comm().reduce(std::span<std::int64_t>(first_line_in_triangle_), MPI_MIN);
    const auto [upper, lower] = first_line_in_triangle_;
    if (upper == no_line || lower == no_line) return;
    throw refusal(
        "{}: it is {} symmetric, but both triangles are stored (line {} is above the diagonal, "
        "line {} below), and mirroring would count entries twice; read it as general",
        name_, header_.symmetry == Symmetry::general ? "to be read as" : "declared", upper, lower);
  }

  [[noreturn]] void fail(std::int64_t line, const std::string& cause) const {
    throw bad_input("{}, line {}: {}", name_, line, cause);
  }

  std::string name_;
  bool finite_;
  MarketHeader header_;
  Symmetry mirror_ = Symmetry::general;
  std::optional<TextRounds> rounds_;
  std::vector<std::int64_t> lines_;  // of this round's entries
  std::int64_t entries_read_ = 0;
  std::int64_t column_ = 0;        // of an array
  std::int64_t column_start_ = 0;  // the position of that column's first value
  std::array<std::int64_t, 2> first_line_in_triangle_{no_line, no_line};
};

}  // namespace

std::unique_ptr<Source> open_matrix_market(Runtime& runtime, InputFile file,
                                           const InputOptions& options) {
  return std::make_unique<MarketReader>(runtime, std::move(file), options);
}

}  // namespace foxgrid::detail
