// An array in plain text or Matrix Market. All ranks parse it once, into a spool.
#include "io/arrays/array_source.hpp"
#include "io/arrays/number_lines.hpp"
#include "io/arrays/spool.hpp"
#include "io/formats/matrix_market/market_header.hpp"
#include "io/stream/text_rounds.hpp"
#include "io/stream/tokens.hpp"

namespace foxgrid::detail {
namespace {

// What rank 0 finds before the numbers.
struct Preamble {
  std::int64_t lines = 0;
  std::int64_t heading_line = 0;
  std::int64_t declared_count = -1;
  bool declared_real = false;
  bool has_comment = false;  // which is how NumPy writes a header
};

class TextArray final : public ArraySource {
 public:
  TextArray(const Communicator& comm, PeekedFile file, bool is_market, std::optional<ItemType> type)
      : comm_(comm), name_(display_name(file.path)), spool_(comm, sizeof(Number)) {
    NumberLines parser(name_, type);
    agree(comm, [&] {
      if (!file.stream) return;
      if (is_market) return read_market_preamble(*file.stream);
      read_to_first_numbers(*file.stream, parser);
    });
    comm.broadcast(preamble_, 0);
    comm.broadcast(note_, 0);
    spool_numbers();
    TextRounds rounds(comm, file.path, std::move(file.stream), preamble_.lines);
    while (const std::optional<TextPiece> piece = rounds.next()) {
      agree(comm, [&] {
        std::int64_t line = piece->first_line;
        for (std::string_view rest = piece->text; !rest.empty(); ++line) {
          const std::size_t length = std::min(rest.find(piece->newline), rest.size());
          parser.parse(rest.substr(0, length), line, numbers_);
          rest.remove_prefix(std::min(length + 1, rest.size()));
        }
      });
      spool_numbers();
      check_count_so_far(file.limit);
    }
    check_whole(parser);
    type_ = type ? *type : needed_type(parser.seen());
  }

  [[nodiscard]] ArrayShape shape() const override { return {type_, spool_.count()}; }
  [[nodiscard]] std::string note() const override { return note_; }

  void read(const Batch& batch, std::byte* to) override {
    agree(comm_, [&] { numbers_.resize(batch.of(comm_.rank()).size()); });
    spool_.read(batch, reinterpret_cast<std::byte*>(numbers_.data()));
    visit_type(type_, [&]<class T>(T) {
      std::transform(numbers_.begin(), numbers_.end(), reinterpret_cast<T*>(to),
                     [](const Number& number) { return number.as<T>(); });
    });
  }

 private:
  void read_market_preamble(TextStream& text) {
    const std::vector<std::string> banner =
        lower_case_words(text.peek().substr(0, text.peek().find(text.newline())));
    preamble_.declared_real = banner.size() < 4 || !banner[3].ends_with("integer");
    const MarketHeader header = read_market_header(text, name_);
    preamble_.declared_count = vector_length({header.shape.rows, header.shape.cols}, name_);
    preamble_.lines = header.lines;
  }

  void read_to_first_numbers(TextStream& text, NumberLines& parser) {
    if (text.peek().find('\0') != std::string_view::npos) {
      throw bad_input("{} is binary, and in none of the formats that can be read", name_);
    }
    while (numbers_.empty()) {
      const std::optional<std::string> line = text.line();
      if (!line) return;
      ++preamble_.lines;
      if (line->starts_with('#')) preamble_.has_comment = true;
      if (preamble_.heading_line == 0 && is_heading(content_of(*line))) {
        preamble_.heading_line = preamble_.lines;
        note_ = fmt::format("{}, line {}: {} is taken as a header", name_, preamble_.lines,
                            in_quotes(content_of(*line)));
      } else {
        parser.parse(*line, preamble_.lines, numbers_);
      }
    }
  }

  void spool_numbers() {
    spool_.append(std::as_bytes(std::span(numbers_)));
    numbers_.clear();
  }

  // Collective.
  void check_count_so_far(const SizeLimit& limit) const {
    const std::int64_t declared = preamble_.declared_count;
    if (declared >= 0 && spool_.count() > declared + SizeLimit::slack) {
      throw refusal("{}: {} values are declared, but it holds far more", name_, declared);
    }
    agree(comm_, [&] { limit.check_count(name_, static_cast<double>(spool_.count())); });
  }

  // Collective.
  [[nodiscard]] std::optional<std::int64_t> first(std::int64_t own_line) const {
    const std::int64_t line = comm_.reduced(own_line, MPI_MIN);
    return line == Sightings::never ? std::nullopt : std::optional(line);
  }

  void check_whole(const NumberLines& parser) {
    const bool has_heading = preamble_.heading_line > 0;
    if (has_heading && spool_.count() == 0) throw refusal("{}, but no numbers follow", note_);
    if (spool_.count() == 0) note_ = name_ + " holds no numbers";
    if (preamble_.declared_count >= 0 && preamble_.declared_count != spool_.count()) {
      throw refusal("{}: {} values are declared, but it holds {}", name_, preamble_.declared_count,
                    spool_.count());
    }
    const std::int64_t lines = comm_.reduced(parser.lines_with_numbers(), MPI_SUM);
    if (lines <= 1 || lines == spool_.count()) return;
    // Read row by row, a table would mix its columns.
    const Sightings& seen = parser.seen();
    std::int64_t sign_of_table = has_heading ? seen.several : seen.separated;
    if (spool_.count() == lines * comm_.reduced(parser.most_on_a_line(), MPI_MAX)) {
      sign_of_table = std::min(sign_of_table, preamble_.has_comment ? seen.several : seen.tabbed);
    }
    if (const auto wide = first(sign_of_table)) {
      throw refusal("{}, line {}: this is a table of several columns; cut out one", name_, *wide);
    }
    note_ = fmt::format("{} has {} numbers on {} lines, and is read line after line", name_,
                        spool_.count(), lines);
  }

  [[nodiscard]] ItemType needed_type(const Sightings& seen) const {
    if (preamble_.declared_real || first(seen.real)) return ItemType::f64;
    const auto past_i64 = first(seen.past_i64);
    auto misfit = first(seen.past_64_bits);
    if (!misfit && first(seen.negative)) misfit = past_i64;
    if (misfit) {
      throw refusal(
          "{}, line {}: no 64-bit integer type holds this number and the others; use --type f64 "
          "to round them",
          name_, *misfit);
    }
    return past_i64 ? ItemType::u64 : ItemType::i64;
  }

  const Communicator& comm_;
  std::string name_;
  Preamble preamble_;
  std::string note_;
  Spool spool_;
  ItemType type_ = ItemType::i64;
  std::vector<Number> numbers_;  // of one round or batch
};

}  // namespace

std::unique_ptr<ArraySource> open_text_array(const Communicator& comm, PeekedFile file,
                                             bool is_market, std::optional<ItemType> type) {
  return std::make_unique<TextArray>(comm, std::move(file), is_market, type);
}

}  // namespace foxgrid::detail
