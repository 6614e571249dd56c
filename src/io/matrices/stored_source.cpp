// Reads a stored matrix in pieces of equally many entries, which the readers take in turn. The
// pieces do not depend on the ranks, so neither does the fault that is found first.
//
// To find the line of a piece's first entry, the readers first share out the pointers, check them,
// and tell each other how many entries each block of lines has.
#include "io/matrices/stored_source.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "kernels/base/large_lists.hpp"

namespace foxgrid::detail {
namespace {

class StoredSource final : public EntrySource {
 public:
  StoredSource(Runtime& runtime, std::string format, std::shared_ptr<const BinaryFile> file,
               Contents contents, InputOptions options)
      : EntrySource(runtime),
        format_(std::move(format)),
        file_(std::move(file)),
        contents_(std::move(contents)),
        options_(std::move(options)) {
    file_->on_readers([&] {
      matrix_ = contents_.matrix();
      check_arrays(matrix_);
      facts_ = {{matrix_.rows, matrix_.cols, matrix_.kind != Kind::dense},
                matrix_.kind,
                matrix_.symmetry,
                matrix_.by_rows,
                matrix_.by_rows ? matrix_.rows : matrix_.cols,
                matrix_.kind == Kind::dense ? matrix_.values.count : matrix_.minors.count};
    });
    comm().broadcast(facts_, 0);
    for (std::string* text : {&matrix_.name, &matrix_.note, &contents_.note})
      comm().broadcast(*text, 0);
    if (facts_.kind == Kind::pointers || facts_.kind == Kind::lengths) find_block_starts();
    expect({matrix_.name, facts_.symmetry, options_});
  }

  [[nodiscard]] Shape shape() const override { return facts_.shape; }
  [[nodiscard]] std::string format() const override { return format_; }
  [[nodiscard]] std::vector<std::string> notes() const override {
    std::vector<std::string> notes{contents_.note, matrix_.note};
    std::erase(notes, "");
    return notes;
  }

  std::unique_ptr<Source> companion(Input::Part part) override {
    if (!comm().any(contents_.parts.contains(part))) return nullptr;
    const auto open = [&] {
      StoredMatrix other = contents_.parts.at(part)();
      if (part != Input::Part::second && other.rows == 1 && shape().rows != 1) {
        std::swap(other.rows, other.cols);
        other.by_rows = !other.by_rows;
      }
      return other;
    };
    InputOptions options = options_;
    options.symmetric = false;
    return open_stored(runtime(), format_, file_, {open}, options);
  }

 private:
  using Kind = StoredMatrix::Kind;
  static constexpr std::int64_t piece_entries = 1 << 17;
  static constexpr std::int64_t piece_lines = 1 << 13;

  // What all ranks know.
  struct Facts {
    Shape shape;
    Kind kind = Kind::dense;
    Symmetry symmetry = Symmetry::general;
    bool by_rows = true;
    std::int64_t lines = 0;
    std::int64_t entries = 0;
  };

  [[nodiscard]] std::int64_t stored_entries() const override { return facts_.entries; }

  std::optional<std::vector<Entry>> next_round() override {
    if (entries_read_ == facts_.entries) return std::nullopt;
    const std::int64_t end =
        std::min(facts_.entries, entries_read_ + piece_entries * file_->readers());
    const Range own = Batch{{entries_read_, end}, piece_entries}.of(comm().rank());
    entries_read_ = end;
    std::vector<Entry> entries = spare_list();
    file_->on_readers([&] {
      if (!own.empty()) read_piece(own, entries);
    });
    return entries;
  }

  std::optional<Csr<double>> read_own_rows(Range rows) override {
    const bool has_rows =
        facts_.by_rows && (facts_.kind == Kind::pointers || facts_.kind == Kind::lengths);
    if (!has_rows || file_->readers() < comm().size()) return std::nullopt;
    Csr<double> csr;
    agree(comm(), [&] {
      reserve_large(csr.starts, rows.size() + 1);
      in_pieces(rows, [&](Range piece) {
        for (const std::int64_t length : lengths_of(piece))
          csr.starts.push_back(csr.starts.back() + length);
      });
    });
    const std::int64_t first = comm().sum_before(csr.starts.back());
    const Range entries{first, first + csr.starts.back()};
    const bool is_sound = all_succeed([&] {
      reserve_large(csr.columns, entries.size());
      bool fit = true;
      in_pieces(entries, [&](Range piece) {
        std::vector<std::int64_t> columns = matrix_.minors.integers(piece);
        const auto base = static_cast<std::uint64_t>(matrix_.base);
        const auto count = static_cast<std::uint64_t>(matrix_.cols);
        for (std::int64_t& column : columns) {
          const std::uint64_t from_zero = static_cast<std::uint64_t>(column) - base;
          fit &= from_zero < count;
          column = static_cast<std::int64_t>(from_zero);
        }
        csr.columns.insert(csr.columns.end(), columns.begin(), columns.end());
      });
      return fit && read_values(entries, csr.values);
    });
    return is_sound ? std::optional(std::move(csr)) : std::nullopt;
  }

  std::optional<std::vector<double>> read_own_values(Range rows) override {
    if (facts_.kind != Kind::dense || file_->readers() < comm().size()) return std::nullopt;
    std::vector<double> values;
    if (!all_succeed([&] { return read_values(rows, values); })) return std::nullopt;
    return values;
  }

  // Returns whether they are as finite as they must be.
  bool read_values(Range entries, std::vector<double>& to) const {
    reserve_large(to, entries.size());
    if (!matrix_.values.reals) to.assign(entries.size(), 1);
    bool finite = true;
    in_pieces(matrix_.values.reals ? entries : Range{}, [&](Range piece) {
      const std::vector<double> values = matrix_.values.reals(piece);
      for (const double value : values) finite &= std::isfinite(value);
      to.insert(to.end(), values.begin(), values.end());
    });
    return finite || !options_.finite;
  }

  // Collective. A fault in the file counts as no success.
  template <class Read>
  [[nodiscard]] bool all_succeed(const Read& read) const {
    bool has_succeeded = false;
    agree(comm(), [&] {
      try {
        has_succeeded = read();
      } catch (const Failure& failure) {
        if (failure.blame() != Blame::input) throw;
      }
    });
    return !comm().any(!has_succeeded);
  }

  template <class Body>
  static void in_pieces(Range items, const Body& body) {
    for (std::int64_t first = items.first; first < items.last; first += piece_entries)
      body(Range{first, std::min(items.last, first + piece_entries)});
  }

  // An entry's row and col are its major and minor line until the last step.
  void read_piece(Range piece, std::vector<Entry>& entries) const {
    entries.assign(piece.size(), {.value = 1});
    if (facts_.kind == Kind::dense) {
      const std::int64_t length = facts_.entries / facts_.lines;
      Entry next{piece.first / length, piece.first % length};
      for (Entry& entry : entries) {
        entry = next;
        if (++next.col == length) next = {next.row + 1, 0};
      }
    } else {
      if (facts_.kind == Kind::coordinates) {
        read_indices(matrix_.majors, matrix_.by_rows, piece, entries, &Entry::row);
      } else {
        expand_lines(piece, entries);
      }
      read_indices(matrix_.minors, !matrix_.by_rows, piece, entries, &Entry::col);
    }
    if (matrix_.values.reals) {
      const std::vector<double> values = matrix_.values.reals(piece);
      for (std::size_t i = 0; i < entries.size(); ++i) entries[i].value = values[i];
    }
    if (!matrix_.by_rows) {
      for (Entry& entry : entries) std::swap(entry.row, entry.col);
    }
  }

  void read_indices(const Numbers& numbers, bool of_rows, Range piece, std::vector<Entry>& entries,
                    std::int64_t Entry::*field) const {
    const std::int64_t count = of_rows ? matrix_.rows : matrix_.cols;
    const std::vector<std::int64_t> indices = numbers.integers(piece);
    for (std::int64_t i = 0; i < piece.size(); ++i) {
      const std::int64_t index = indices[i];
      if (index < matrix_.base) {
        fail(numbers, piece.first + i,
             fmt::format("{} index {}, but indices start at {}", axis(of_rows), index,
                         matrix_.base));
      }
      if (index - matrix_.base >= count) {
        fail(numbers, piece.first + i,
             fmt::format("{0} index {1} is beyond the {2} {0}s, which count from {3}",
                         axis(of_rows), index, count, matrix_.base));
      }
      entries[i].*field = index - matrix_.base;
    }
  }

  void expand_lines(Range piece, std::vector<Entry>& entries) const {
    const std::int64_t block =
        std::upper_bound(block_starts_.begin(), block_starts_.end(), piece.first) -
        block_starts_.begin() - 1;
    std::int64_t start = block_starts_[block];
    for (std::int64_t line = blocks_[block].first; start < piece.last && line < facts_.lines;) {
      for (const std::int64_t length :
           lengths_of({line, std::min(line + piece_lines, facts_.lines)})) {
        const Range part = overlap({start, start + length}, piece);
        for (std::int64_t i = part.first; i < part.last; ++i) entries[i - piece.first].row = line;
        start += length;
        ++line;
      }
    }
  }

  void find_block_starts() {
    blocks_ = Blocks::of(facts_.lines, piece_lines);
    block_starts_ = file_->tally_blocks(blocks_, 1, [&](Range lines, std::int64_t* sum) {
      for (std::int64_t line = lines.first; line < lines.last; line += piece_lines) {
        const std::vector<std::int64_t> lengths =
            lengths_of({line, std::min(line + piece_lines, lines.last)});
        *sum = std::min(std::accumulate(lengths.begin(), lengths.end(), *sum),
                        largest_stored_count + 1);
      }
    });
    std::int64_t total = 0;
    for (std::int64_t& start : block_starts_) total += std::exchange(start, total);
    file_->on_readers([&] {
      if (total == facts_.entries) return;
      throw bad_input("{}: the {} {} account for {} entries, but there are {}", matrix_.name,
                      axis(matrix_.by_rows), facts_.kind == Kind::lengths ? "lengths" : "pointers",
                      total, facts_.entries);
    });
  }

  // Each is between 0 and the number of entries.
  [[nodiscard]] std::vector<std::int64_t> lengths_of(Range lines) const {
    const bool pointers = facts_.kind == Kind::pointers;
    const int least = pointers ? matrix_.base : 0;
    std::vector<std::int64_t> numbers =
        matrix_.majors.integers({lines.first, lines.last + (pointers ? 1 : 0)});
    for (std::int64_t i = 0; i < std::ssize(numbers); ++i) {
      const auto refuse = [&](std::string_view cause, std::int64_t other) {
        fail(matrix_.majors, lines.first + i,
             fmt::format("{} {} {} {}", axis(matrix_.by_rows), pointers ? "pointer" : "length",
                         numbers[i], fmt::format(fmt::runtime(cause), other)));
      };
      if (pointers && lines.first + i == 0 && numbers[i] != least)
        refuse("is the first, but pointers start at {}", least);
      if (pointers && i > 0 && numbers[i] < numbers[i - 1])
        refuse("decreases from {}", numbers[i - 1]);
      if (numbers[i] < least) refuse("is below {}", least);
      if (numbers[i] - least > facts_.entries) refuse("is beyond the {} entries", facts_.entries);
    }
    if (!pointers) return numbers;
    std::adjacent_difference(numbers.begin(), numbers.end(), numbers.begin());
    numbers.erase(numbers.begin());
    return numbers;
  }

  static std::string_view axis(bool of_rows) { return of_rows ? "row" : "column"; }

  [[noreturn]] void fail(const Numbers& numbers, std::int64_t item,
                         const std::string& cause) const {
    throw bad_input("{}, {}: {}", matrix_.name, numbers.place(item), cause);
  }

  std::string format_;
  std::shared_ptr<const BinaryFile> file_;
  Contents contents_;
  InputOptions options_;
  StoredMatrix matrix_;  // on the readers
  Facts facts_;
  Blocks blocks_;                           // of the major lines
  std::vector<std::int64_t> block_starts_;  // the entries before each
  std::int64_t entries_read_ = 0;
};

}  // namespace

std::unique_ptr<Source> open_stored(Runtime& runtime, const std::string& format,
                                    std::shared_ptr<const BinaryFile> file, Contents contents,
                                    const InputOptions& options) {
  return std::make_unique<StoredSource>(runtime, format, std::move(file), std::move(contents),
                                        options);
}

}  // namespace foxgrid::detail
