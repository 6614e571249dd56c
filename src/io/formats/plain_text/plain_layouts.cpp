// Finds what the numbers of a plain text stand for, from their count and the lengths of their
// lines.
#include "io/formats/abaqus/abaqus_matrix.hpp"
#include "io/formats/plain_text/plain_sources.hpp"
#include "io/formats/text_readers.hpp"

namespace foxgrid::detail {
namespace {

// Every call is collective.
class LayoutFinder {
 public:
  LayoutFinder(const Communicator& comm, NumberText& text, const InputOptions& options)
      : comm_(comm),
        text_(text),
        name_(text.name()),
        runs_(text.outline()),
        options_(options),
        notes_(text.notes()) {
    for (std::string* format : {&options_.format, &options_.if_in_doubt}) {
      if (*format == "csv") *format = "table";
    }
  }

  PlainLayout find() {
    PlainLayout layout = options_.format == "auto" ? detect() : as_named();
    // The other layouts say themselves where their objects end.
    const bool is_one_object =
        layout.format == "table" || layout.format == "csv" || layout.format == "triplets";
    if (is_one_object && options_.format == "auto" && options_.if_in_doubt != "table")
      text_.require_one_object(options_.vector_length > 0 ? "" : layout.format);
    layout.notes = std::move(notes_);
    return layout;
  }

 private:
  PlainLayout as_named() {
    const std::string& format = options_.format;
    if (format == "sized") return sized();
    if (format == "csr-text") return csr();
    require_equal_lines();
    if (format == "table") return table();
    if (format == "system") return system();
    if (runs_[0].width != 3) {
      throw refusal("{}, line {}: there are {} values, but a triplet has 3", name_, runs_[0].line,
                    runs_[0].width);
    }
    return as_triplets(comm_, text_, options_, notes_).value_or(PlainLayout{});
  }

  PlainLayout detect() {
    const LineRun first = runs_[0];
    if (runs_.size() > 1) {
      if (first.width == 1 && first.count == 1 && text_.count_at(0) &&
          text_.count_at(1).value_or(2) <= 1) {
        return csr();
      }
      const bool has_sizes = first.width * first.count == 2 && sized_block(0);
      if (has_sizes || (text_.dialect().starts_bare && fits_sized())) return sized();
      require_equal_lines();
    }
    const bool is_vectors = options_.vector_length == first.count ||
                            (first.count == 1 && options_.vector_length == first.width);
    if (!is_vectors && fits_sized() && prefers_sized()) return sized();
    if (first.width == 3 && !(is_vectors && first.count == 1)) {
      if (auto triplets = as_triplets(comm_, text_, options_, notes_)) return *triplets;
    }
    if (!options_.system || first.count != first.width + 1) return table();
    notes_.push_back(
        fmt::format("{} has {} rows of {} values, so it is taken as A and then b; --format table "
                    "makes it one matrix",
                    name_, first.count, first.width));
    return system();
  }

  // For equally long lines, which are a table too.
  bool prefers_sized() {
    if (options_.if_in_doubt == "sized") return true;
    if (options_.if_in_doubt == "table" || !text_.dialect().starts_bare) return false;
    const NumberBlock a = sized_block(0).value_or(NumberBlock{});
    if (a.cols == runs_[0].width) {
      throw refusal(
          "{} could be a {} x {} matrix after its sizes, or a table of {} rows; say which with "
          "--format sized or --format {}",
          name_, a.rows, a.cols, runs_[0].count,
          options_.system && runs_[0].count == a.cols + 1 ? "system" : "table");
    }
    notes_.push_back(name_ + " is not taken to start with its sizes; for that use --format sized");
    return false;
  }

  void require_equal_lines() const {
    if (runs_.size() == 1) return;
    const bool first_is_odd = runs_[0].count == 1 && runs_[1].count > 1;
    const LineRun odd = runs_[first_is_odd ? 0 : 1];
    const LineRun usual = runs_[first_is_odd ? 1 : 0];
    throw refusal("{}, line {}: it has {} value{}, but line {} has {}", name_, odd.line, odd.width,
                  odd.width == 1 ? "" : "s", usual.line, usual.width);
  }

  [[nodiscard]] PlainLayout table() const {
    return {.format = text_.dialect().separator == ' ' ? "table" : "csv",
            .matrix = {0, runs_[0].count, runs_[0].width}};
  }

  [[nodiscard]] PlainLayout system() const {
    const std::int64_t n = runs_[0].width;
    if (runs_[0].count != n + 1) {
      throw refusal(
          "{}: a system with {} columns has {} rows, the last of them b, but there are {}", name_,
          n, n + 1, runs_[0].count);
    }
    PlainLayout layout{.format = "system", .matrix = {0, n, n}};
    layout.add(Input::Part::rhs, {n * n, n, 1});
    return layout;
  }

  // The matrix whose sizes are at this position. It may reach beyond the text.
  [[nodiscard]] std::optional<NumberBlock> sized_block(std::int64_t position) const {
    const std::int64_t rows = text_.count_at(position).value_or(0);
    const std::int64_t cols = text_.count_at(position + 1).value_or(0);
    if (rows == 0 || cols == 0 || rows > (std::int64_t{1} << 62) / cols) return std::nullopt;
    return NumberBlock{position + 2, rows, cols};
  }

  [[nodiscard]] bool fits_sized() const {
    std::optional<NumberBlock> block = sized_block(0);
    if (block && block->end() < text_.count()) block = sized_block(block->end());
    return block && block->end() == text_.count();
  }

  [[nodiscard]] NumberBlock whole_block(std::int64_t position) const {
    const std::optional<NumberBlock> block = sized_block(position);
    const std::int64_t line = text_.line_of(position);
    if (!block) {
      throw refusal("{}, line {}: {}", name_, line,
                    position == 0 ? "a sized matrix starts with its numbers of rows and columns"
                                  : "there are more values than the sizes declare, and they do not "
                                    "start a second matrix");
    }
    if (block->end() > text_.count()) {
      throw refusal("{}: the file ends early, after {} of the {} x {} values that line {} declares",
                    name_, text_.count() - block->first, block->rows, block->cols, line);
    }
    return *block;
  }

  PlainLayout sized() {
    const NumberBlock a = whole_block(0);
    PlainLayout layout{.format = "sized", .matrix = a};
    check_row_lengths(a);
    if (a.end() == text_.count()) return layout;
    const NumberBlock b = whole_block(a.end());
    if (b.end() < text_.count()) {
      throw refusal("{}, line {}: there are more values than the sizes declare", name_,
                    text_.line_of(b.end()));
    }
    layout.add(Input::Part::second, b);
    if (b.rows == a.rows) layout.add(Input::Part::rhs, b);
    if (b.rows == 1 && b.cols == a.rows) layout.add(Input::Part::rhs, {b.first, b.cols, 1});
    notes_.push_back(fmt::format("{} holds two matrices, {} x {} and then {} x {}", name_, a.rows,
                                 a.cols, b.rows, b.cols));
    return layout;
  }

  // Values may be wrapped in any way, but lines as long as a column suggest swapped sizes.
  void check_row_lengths(const NumberBlock& a) {
    const bool is_swapped = runs_.size() > 1 && runs_[0].width * runs_[0].count == 2 &&
                            a.rows != a.cols && a.rows > 1 && a.cols > 1 &&
                            runs_[1].width == a.rows;
    if (!is_swapped) return;
    notes_.push_back(
        fmt::format("{} is taken as {} rows of {} values, as it declares, although line {} has {}",
                    name_, a.rows, a.cols, runs_[1].line, a.rows));
  }

  PlainLayout csr() {
    const std::optional<std::int64_t> entries = text_.count_at(0);
    const std::int64_t base = text_.count_at(1).value_or(2);
    if (!entries || base > 1) {
      throw refusal(
          "{}, line {}: CSR text starts with the number of entries, and a row pointer of 0", name_,
          runs_[0].line);
    }
    // The pointers end with their line, or else wherever the count of all numbers puts them.
    const std::int64_t others = text_.count() - 2 - 2 * *entries;
    const auto ends_pointers = [&](std::int64_t n) {
      return n > 0 && text_.count_at(1 + n) == *entries + base;
    };
    const std::int64_t on_line = runs_.size() > 1 ? runs_[1].width - 1 : 0;
    const bool is_on_line = ends_pointers(on_line);
    if (!is_on_line && (others % 2 != 0 || !ends_pointers(others / 2))) {
      throw refusal(
          "{}, line {}: as CSR text, its row pointers must end with the {} entries that line {} "
          "declares, and be followed by as many indices and values",
          name_, text_.line_of(1), *entries, runs_[0].line);
    }
    const std::int64_t n = is_on_line ? on_line : others / 2;
    // b may be left out, but only as a whole line.
    const bool lacks_b = others == n && runs_.back().width == *entries;
    if (others != 2 * n && !lacks_b) {
      throw refusal("{}: {}: CSR text with {} rows and {} entries has {} numbers, and this has {}",
                    name_, others < 2 * n ? "the file ends early" : "there are too many values", n,
                    *entries, 2 + 2 * n + 2 * *entries, text_.count());
    }
    PlainLayout layout{
        .format = "csr-text",
        .matrix = {.first = 1, .rows = n, .cols = n, .kind = NumberBlock::Kind::csr, .base = base}};
    if (!lacks_b) layout.add(Input::Part::rhs, {text_.count() - n, n, 1});
    if (base == 1)
      notes_.push_back(name_ + ": its row pointers start at 1, so its indices are counted from 1");
    return layout;
  }

  const Communicator& comm_;
  NumberText& text_;
  const std::string& name_;
  const std::vector<LineRun>& runs_;
  InputOptions options_;
  std::vector<std::string> notes_;
};

}  // namespace

std::unique_ptr<Source> open_plain_text(Runtime& runtime, InputFile file,
                                        const InputOptions& options) {
  auto text = std::make_shared<NumberText>(runtime.comm(), std::move(file), options);
  if (auto matrix = open_if_abaqus(runtime, *text, options)) return matrix;
  PlainLayout layout = LayoutFinder(runtime.comm(), *text, options).find();
  return open_layout(runtime, std::move(text), std::move(layout), options);
}

}  // namespace foxgrid::detail
