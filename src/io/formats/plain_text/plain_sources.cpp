#include "io/formats/plain_text/plain_sources.hpp"

#include <algorithm>

namespace foxgrid::detail {
namespace {

class PlainSource : public EntrySource {
 public:
  PlainSource(Runtime& runtime, std::shared_ptr<ParsedNumbers> text, PlainLayout layout,
              const InputOptions& options)
      : EntrySource(runtime),
        text_(std::move(text)),
        layout_(std::move(layout)),
        finite_(options.finite) {
    expect({text_->name(), layout_.matrix.symmetry, options});
  }

  [[nodiscard]] Shape shape() const final {
    return {layout_.matrix.rows, layout_.matrix.cols, layout_.matrix.is_sparse()};
  }
  [[nodiscard]] std::string format() const final { return layout_.format; }
  [[nodiscard]] std::vector<std::string> notes() const final { return layout_.notes; }

  std::unique_ptr<Source> companion(Input::Part part) final {
    const auto found = layout_.companions.find(part);
    if (found == layout_.companions.end()) return nullptr;
    return open_layout(runtime(), text_,
                       {.format = format(), .matrix = found->second(), .is_companion = true},
                       {.finite = finite_});
  }

 protected:
  [[nodiscard]] ParsedNumbers& text() const { return *text_; }
  [[nodiscard]] const PlainLayout& layout() const { return layout_; }

 private:
  std::shared_ptr<ParsedNumbers> text_;
  PlainLayout layout_;
  bool finite_;
};

// Its entries are made where their numbers were parsed.
class PieceSource final : public PlainSource {
 public:
  using PlainSource::PlainSource;

 private:
  [[nodiscard]] std::int64_t stored_entries() const override {
    return layout().matrix.entries + (layout().diagonal ? layout().diagonal->entries : 0);
  }

  std::optional<std::vector<Entry>> next_round() override {
    if (round_ == text().pieces().size()) return std::nullopt;
    ParsedNumbers::Piece& piece = text().pieces()[round_++];
    std::vector<Entry> entries = spare_list();
    agree(comm(), [&] {
      add_entries(layout().matrix, piece, entries);
      if (layout().diagonal) add_entries(*layout().diagonal, piece, entries);
    });
    const bool has_only_matrix =
        piece.first >= layout().matrix.first && piece.positions().last <= layout().matrix.end();
    if (!layout().is_companion && (layout().companions.empty() || has_only_matrix)) {
      piece.numbers = PageList<double>();
    }
    return entries;
  }

  static void add_entries(const NumberBlock& block, const ParsedNumbers::Piece& piece,
                          std::vector<Entry>& entries) {
    const Range own = overlap(piece.positions(), {block.first, block.end()});
    if (own.empty()) return;
    const auto numbers = std::span(piece.numbers).subspan(own.first - piece.first, own.size());
    if (block.kind == NumberBlock::Kind::triplets) return add_triplets(block, numbers, entries);
    add_values(block, own.first - block.first, numbers, entries);
  }

  // `before` counts the block's values that come before these.
  static void add_values(const NumberBlock& block, std::int64_t before,
                         std::span<const double> values, std::vector<Entry>& entries) {
    const bool by_columns = block.kind == NumberBlock::Kind::by_columns;
    const bool is_diagonal = block.kind == NumberBlock::Kind::diagonal;
    const std::int64_t length = is_diagonal ? block.side : by_columns ? block.rows : block.cols;
    std::int64_t major = before / length;
    std::int64_t minor = before % length;
    for (const double value : values) {
      const std::int64_t across = is_diagonal ? major - major % length + minor : minor;
      entries.push_back(by_columns ? Entry{across, major, value} : Entry{major, across, value});
      if (++minor == length) {
        minor = 0;
        ++major;
      }
    }
  }

  static void add_triplets(const NumberBlock& block, std::span<const double> numbers,
                           std::vector<Entry>& entries) {
    for (std::size_t k = 0; k < numbers.size(); k += 3) {
      if (block.skips_lower && numbers[k] > numbers[k + 1]) continue;
      entries.push_back({static_cast<std::int64_t>(numbers[k]) - block.base,
                         static_cast<std::int64_t>(numbers[k + 1]) - block.base, numbers[k + 2]});
    }
  }

  std::size_t round_ = 0;
};

// A row's pointer, columns and values were parsed on different ranks, so they are first brought
// together.
class CsrTextSource final : public PlainSource {
 public:
  using PlainSource::PlainSource;

 private:
  // Each has an index and a value.
  [[nodiscard]] std::int64_t stored_entries() const override { return text().count() / 2; }

  std::optional<std::vector<Entry>> next_round() override {
    if (!std::exchange(is_gathered_, true)) gather();
    if (!comm().any(done_ < std::ssize(values_))) {
      for (PageList<double>* list : {&ends_, &columns_, &values_}) *list = PageList<double>();
      return std::nullopt;
    }
    constexpr std::int64_t round_entries = 1 << 17;
    const std::int64_t last = std::min(done_ + round_entries, std::ssize(values_));
    std::vector<Entry> entries = spare_list();
    agree(comm(), [&] {
      for (; done_ < last; ++done_) {
        while (static_cast<std::int64_t>(ends_[row_]) - layout().matrix.base <=
               entries_.first + done_)
          ++row_;
        entries.push_back({rows_.first + row_,
                           static_cast<std::int64_t>(columns_[done_]) - layout().matrix.base,
                           values_[done_]});
      }
    });
    return entries;
  }

  void gather() {
    const std::int64_t n = layout().matrix.rows;
    const std::int64_t pointers = layout().matrix.first;
    rows_ = even_share(n, comm().rank(), comm().size());
    const RowPartition rows = RowPartition::gather(comm(), rows_.size());
    const PageList<double> starts = text().gather(pointers, rows);
    ends_ = text().gather(pointers + 1, rows);
    require_all(ends_, pointers + 1 + rows_.first, [&](std::size_t k) -> std::string {
      if (!is_count(ends_[k])) return fmt::format("{} is not a row pointer", ends_[k]);
      if (ends_[k] >= starts[k]) return "";
      return fmt::format("the row pointers decrease, from {} to {}", starts[k], ends_[k]);
    });

    const auto own = starts.empty() ? 0 : static_cast<std::int64_t>(ends_.back() - starts[0]);
    const RowPartition entries = RowPartition::gather(comm(), own);
    entries_ = entries.of(comm().rank());
    const std::int64_t columns = pointers + n + 1;
    const std::int64_t values = columns + entries.total();
    columns_ = text().gather(columns, entries);
    text().release({0, values});
    const std::int64_t base = layout().matrix.base;
    require_all(columns_, columns + entries_.first, [&](std::size_t k) -> std::string {
      const double index = columns_[k] - static_cast<double>(base);
      if (is_count(index) && index < static_cast<double>(n)) return "";
      return fmt::format("column index {}, but the indices run from {} to {}", columns_[k], base,
                         base + n - 1);
    });
    values_ = text().gather(values, entries);
    text().release({0, values + entries.total()});
  }

  // `objection` gives an empty text for a number that is fine.
  template <class Objection>
  void require_all(const PageList<double>& numbers, std::int64_t first,
                   const Objection& objection) const {
    std::optional<ParsedNumbers::Fault> fault;
    for (std::size_t k = 0; k < numbers.size() && !fault; ++k) {
      std::string cause = objection(k);
      if (!cause.empty()) fault = {first + static_cast<std::int64_t>(k), std::move(cause)};
    }
    text().refuse_first(fault);
  }

  bool is_gathered_ = false;
  Range rows_;
  Range entries_;
  PageList<double> ends_;  // of this rank's rows
  PageList<double> columns_;
  PageList<double> values_;
  std::int64_t row_ = 0;
  std::int64_t done_ = 0;
};

}  // namespace

std::unique_ptr<Source> open_layout(Runtime& runtime, std::shared_ptr<ParsedNumbers> text,
                                    PlainLayout layout, const InputOptions& options) {
  if (layout.matrix.kind == NumberBlock::Kind::csr) {
    return std::make_unique<CsrTextSource>(runtime, std::move(text), std::move(layout), options);
  }
  return std::make_unique<PieceSource>(runtime, std::move(text), std::move(layout), options);
}

}  // namespace foxgrid::detail
