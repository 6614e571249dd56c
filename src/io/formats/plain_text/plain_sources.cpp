#include "io/formats/plain_text/plain_sources.hpp"

#include <algorithm>

namespace foxgrid::detail {
namespace {

class PlainSource : public EntrySource {
 public:
  PlainSource(Runtime& runtime, std::shared_ptr<NumberText> text, PlainLayout layout,
              const InputOptions& options)
      : EntrySource(runtime), text_(std::move(text)), layout_(std::move(layout)) {
    expect({text_->name(), Symmetry::general, options});
  }

  [[nodiscard]] Shape shape() const final {
    return {layout_.matrix.rows, layout_.matrix.cols, layout_.kind != PlainLayout::Kind::dense};
  }
  [[nodiscard]] std::string format() const final { return layout_.format; }
  [[nodiscard]] std::vector<std::string> notes() const final { return layout_.notes; }

  std::unique_ptr<Source> companion(Input::Part part) final {
    std::optional<NumberBlock> block;
    if (part == Input::Part::rhs) block = layout_.rhs;
    if (part == Input::Part::second) block = layout_.second;
    if (!block) return nullptr;
    return open_layout(runtime(), text_,
                       {.format = format(), .matrix = *block, .is_companion = true}, {});
  }

 protected:
  [[nodiscard]] NumberText& text() const { return *text_; }
  [[nodiscard]] const PlainLayout& layout() const { return layout_; }

 private:
  std::shared_ptr<NumberText> text_;
  PlainLayout layout_;
};

// Its entries are made where their numbers were parsed.
class PieceSource final : public PlainSource {
 public:
  using PlainSource::PlainSource;

 private:
  [[nodiscard]] std::int64_t stored_entries() const override {
    return (text().count() - layout().matrix.first) / 3;
  }

  std::optional<std::vector<Entry>> next_round() override {
    if (round_ == text().pieces().size()) return std::nullopt;
    NumberText::Piece& piece = text().pieces()[round_++];
    std::vector<Entry> entries = spare_list();
    agree(comm(),
          [&] { shape().sparse ? add_triplets(piece, entries) : add_dense(piece, entries); });
    const bool has_more = layout().rhs || layout().second;
    if (!layout().is_companion && !(has_more && piece.positions().last > layout().matrix.end())) {
      piece.numbers = PageList<double>();
    }
    return entries;
  }

  void add_dense(const NumberText::Piece& piece, std::vector<Entry>& entries) const {
    const NumberBlock block = layout().matrix;
    const Range own = overlap(piece.positions(), {block.first, block.end()});
    if (own.empty()) return;
    std::int64_t row = (own.first - block.first) / block.cols;
    std::int64_t col = (own.first - block.first) % block.cols;
    for (std::int64_t position = own.first; position < own.last; ++position) {
      entries.push_back({row, col, piece.numbers[position - piece.first]});
      if (++col == block.cols) {
        col = 0;
        ++row;
      }
    }
  }

  void add_triplets(const NumberText::Piece& piece, std::vector<Entry>& entries) const {
    const PageList<double>& numbers = piece.numbers;
    const std::int64_t base = layout().base;
    for (auto k = std::max<std::int64_t>(0, layout().matrix.first - piece.first);
         k < std::ssize(numbers); k += 3) {
      entries.push_back({static_cast<std::int64_t>(numbers[k]) - base,
                         static_cast<std::int64_t>(numbers[k + 1]) - base, numbers[k + 2]});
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
        while (static_cast<std::int64_t>(ends_[row_]) - layout().base <= entries_.first + done_)
          ++row_;
        entries.push_back({rows_.first + row_,
                           static_cast<std::int64_t>(columns_[done_]) - layout().base,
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
    const std::int64_t base = layout().base;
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
    std::optional<NumberText::Fault> fault;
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

std::unique_ptr<Source> open_layout(Runtime& runtime, std::shared_ptr<NumberText> text,
                                    PlainLayout layout, const InputOptions& options) {
  if (layout.kind == PlainLayout::Kind::csr) {
    return std::make_unique<CsrTextSource>(runtime, std::move(text), std::move(layout), options);
  }
  return std::make_unique<PieceSource>(runtime, std::move(text), std::move(layout), options);
}

}  // namespace foxgrid::detail
