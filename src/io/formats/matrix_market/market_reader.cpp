// A Matrix Market file, parsed on all ranks.
#include <algorithm>

#include "io/formats/matrix_market/amgx.hpp"
#include "io/formats/matrix_market/market_lines.hpp"
#include "io/formats/text_readers.hpp"
#include "io/matrices/row_collector.hpp"

namespace foxgrid::detail {
namespace {

class MarketReader final : public EntrySource {
 public:
  MarketReader(Runtime& runtime, InputFile file, const MarketHeader& header,
               const InputOptions& options)
      : EntrySource(runtime), name_(file.name), header_(header) {
    expect({name_, header_.symmetry, options, true});
    constexpr std::int64_t piece_bytes = std::int64_t{1} << 20;
    rounds_.emplace(comm(), name_, std::move(file.stream), header_.lines, piece_bytes);
  }

  [[nodiscard]] Shape shape() const override { return header_.shape; }
  [[nodiscard]] std::string format() const override { return "mtx"; }

 private:
  [[nodiscard]] std::int64_t stored_entries() const override { return header_.entries; }

  // An array's values need the count of those before them.
  bool accept_order_by_rank() override {
    by_rank_ = header_.shape.sparse && rounds_->order_by_rank();
    if (by_rank_) {
      const double copies = header_.symmetry == Symmetry::general ? 1 : 2;
      runtime().require_memory(copies * RowCollector::bytes_per_entry *
                                   static_cast<double>(header_.entries) / comm().size(),
                               fmt::format("reading the {} entries of {}", header_.entries, name_));
    }
    return by_rank_;
  }

  std::optional<std::vector<Entry>> next_round() override {
    const bool more = by_rank_ ? read_own_round() : read_round();
    if (!more) return std::nullopt;
    return std::move(parsed_.entries);
  }

  // Lines and entries have no numbers yet in this order, so a fault is left to read_round().
  bool read_own_round() {
    try {
      if (const std::optional<TextPiece> piece = rounds_->next()) {
        agree(comm(), [&] {
          parse(*piece);
          screen(parsed_.entries, parsed_.lines);
        });
        entries_read_ += std::ssize(parsed_.entries);
        return true;
      }
      if (comm().reduced(entries_read_, MPI_SUM) == header_.entries && !has_both_triangles()) {
        return false;
      }
    } catch (const AgreedFailure& failure) {
      if (failure.blame() != Blame::input) throw;
    }
    rounds_->start_again();
    forget_screened();
    entries_read_ = 0;
    while (read_round()) continue;
    require_one_triangle();
    throw refusal("{} changed while it was being read", name_);
  }

  // Of several faults it throws the first in the file, however that is cut into pieces.
  bool read_round() {
    const std::optional<TextPiece> piece = rounds_->next();
    if (!piece) {
      if (entries_read_ >= header_.entries) return false;
      throw refusal("{}: the file ends early, after {} of {} entries", name_, entries_read_,
                    header_.entries);
    }
    std::exception_ptr bad_line;
    try {
      parse(*piece);
    } catch (...) {
      bad_line = std::current_exception();
    }
    const std::int64_t count = std::ssize(parsed_.lines);
    const std::int64_t before = entries_read_ + comm().sum_before(count);
    entries_read_ += comm().reduced(count, MPI_SUM);
    agree(comm(), [&] {
      const std::int64_t declared = std::clamp<std::int64_t>(header_.entries - before, 0, count);
      parsed_.entries.resize(declared);
      if (!header_.shape.sparse) place_in_array(before);
      screen(parsed_.entries, parsed_.lines);
      if (declared < count) {
        throw bad_input("{}, line {}: there are more entries than the {} declared", name_,
                        parsed_.lines[declared], header_.entries);
      }
      if (bad_line) std::rethrow_exception(bad_line);
    });
    return true;
  }

  void parse(const TextPiece& piece) {
    parsed_.entries = spare_list();
    parsed_.lines.clear();
    parse_market_lines(piece, header_, name_, parsed_);
  }

  // An array goes down its columns. A symmetric one starts each at the diagonal, a skew one below.
  void place_in_array(std::int64_t position) {
    const auto top = [&](std::int64_t col) {
      if (header_.symmetry == Symmetry::general) return std::int64_t{0};
      return col + (header_.symmetry == Symmetry::skew ? 1 : 0);
    };
    for (Entry& entry : parsed_.entries) {
      while (position - column_start_ >= header_.shape.rows - top(column_)) {
        column_start_ += header_.shape.rows - top(column_++);
      }
      entry.row = top(column_) + position++ - column_start_;
      entry.col = column_;
    }
  }

  std::string name_;
  MarketHeader header_;
  std::optional<TextRounds> rounds_;
  bool by_rank_ = false;
  MarketLines parsed_;
  std::int64_t entries_read_ = 0;  // by this rank alone, in the order by rank
  std::int64_t column_ = 0;        // of an array
  std::int64_t column_start_ = 0;  // the position of that column's first value
};

}  // namespace

std::unique_ptr<Source> open_matrix_market(Runtime& runtime, InputFile file,
                                           const InputOptions& options) {
  MarketHeader header;
  agree(runtime.comm(), [&] {
    if (runtime.comm().rank() != 0) return;
    header = read_market_header(*file.stream, file.name);
    const std::optional<std::int64_t> size = file.stream->most_bytes();
    if (size && header.entries > *size) {
      throw bad_input("{}, line {}: {} entries are declared, more than the file holds", file.name,
                      header.lines, header.entries);
    }
  });
  runtime.comm().broadcast(header, 0);
  if (header.amgx.change_layout()) return open_amgx(runtime, std::move(file), header, options);
  return std::make_unique<MarketReader>(runtime, std::move(file), header, options);
}

}  // namespace foxgrid::detail
