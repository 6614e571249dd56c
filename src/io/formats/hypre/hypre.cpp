// hypre's IJ files. Each rank of the run wrote a part, NAME.00000, NAME.00001 and so on. A part
// starts with the first and last of its rows, and for a matrix those of its columns. Then come
// lines of "row column value", or of "row value".
#include <algorithm>
#include <filesystem>

#include "io/formats/sectioned_text/sections.hpp"
#include "io/formats/sectioned_text/text_variables.hpp"
#include "io/formats/text_readers.hpp"
#include "io/stream/tokens.hpp"
#include "mpi/whole_list.hpp"

namespace foxgrid::detail {
namespace {

// A name of the form STEM.00007, perhaps with the extension of a compressor.
struct PartName {
  static constexpr std::size_t digits = 5;

  std::string stem;
  std::string ending;
  std::int64_t number = 0;

  static std::optional<PartName> of(const std::string& name) {
    std::string_view rest = name;
    for (const std::string_view packed : {".gz", ".bz2", ".xz", ".zst"}) {
      if (rest.ends_with(packed)) rest.remove_suffix(packed.size());
    }
    const std::size_t dot = rest.find_last_not_of("0123456789");
    if (dot == std::string_view::npos || rest[dot] != '.' || rest.size() != dot + 1 + digits)
      return std::nullopt;
    return PartName{name.substr(0, dot), name.substr(rest.size()),
                    to_integer(rest.substr(dot + 1)).value_or(0)};
  }

  [[nodiscard]] std::string sibling(std::int64_t other) const {
    return fmt::format("{}.{:0{}}{}", stem, other, digits, ending);
  }

  // One more than the highest number in the folder, so that a part in between is missed.
  [[nodiscard]] std::int64_t count() const {
    const std::filesystem::path path = std::filesystem::absolute(sibling(number));
    const std::string own_stem = stem.substr(stem.rfind('/') + 1);
    std::int64_t highest = number;
    std::error_code error;
    for (const auto& entry : std::filesystem::directory_iterator(path.parent_path(), error)) {
      const std::optional<PartName> other = of(entry.path().filename());
      if (other && other->stem == own_stem && other->ending == ending)
        highest = std::max(highest, other->number);
    }
    return highest + 1;
  }
};

struct PartHeader {
  Range rows;
  Range cols;
  bool is_vector = false;
  std::int64_t lines = 0;  // that it takes in the file

  static std::optional<PartHeader> of(std::string_view line) {
    constexpr std::int64_t largest = std::int64_t{1} << 52;
    std::vector<std::int64_t> ends;
    for (auto word = take_word(line); !word.empty(); word = take_word(line)) {
      const std::optional<std::int64_t> end = to_integer(word);
      if (!end || *end < -largest || *end > largest || ends.size() == 4) return std::nullopt;
      ends.push_back(*end);
    }
    if (ends.size() != 2 && ends.size() != 4) return std::nullopt;
    const PartHeader header{
        {ends[0], ends[1] + 1}, {ends[ends.size() - 2], ends.back() + 1}, ends.size() == 2};
    if (header.rows.size() < 0 || header.cols.size() < 0) return std::nullopt;
    return header;
  }
};

PartHeader read_part_header(const InputFile& file) {
  std::int64_t lines = 1;
  std::optional<std::string> line = file.stream->line();
  for (; line && without_blanks(*line).empty(); ++lines) line = file.stream->line();
  std::optional<PartHeader> header = PartHeader::of(line.value_or(""));
  if (!header) {
    throw bad_input(
        "{}, line {}: a part in hypre's IJ format starts with its first and last row, and for a "
        "matrix its first and last column",
        file.name, lines);
  }
  header->lines = lines;
  return *header;
}

// Every call is collective.
class HypreParts {
 public:
  HypreParts(const Communicator& comm, InputFile file) : comm_(comm), given_(std::move(file)) {
    agree(comm, [&] {
      if (comm.rank() == 0) read_headers();
    });
    share_from_first_rank(comm, headers_);
    rows_ = {headers_.front().rows.first, headers_.back().rows.last};
    cols_ = {headers_.front().cols.first, headers_.back().cols.last};
  }

  // As triplets that count from 0.
  PlainLayout read(ParsedNumbers& to) {
    for (std::int64_t part = 0; part < std::ssize(headers_); ++part) {
      const PartHeader& header = headers_[part];
      InputFile file = headers_.size() == 1 ? std::move(given_) : InputFile{name_of(part), "", {}};
      agree(comm_, [&] {
        if (comm_.rank() == 0 && !file.stream) file = open_part(part).first;
      });
      const std::string name = file.name;
      const auto parse = [&](std::string_view line, std::vector<double>& numbers) {
        parse_entry(header, line, numbers);
      };
      const Section body = read_sections(std::move(file), header.lines, {nullptr, parse}, to)[0];
      body.require_no_fault();
      if (header.is_vector && body.numbers.size() != 3 * header.rows.size()) {
        throw refusal("{}: {} values are declared, but {} follow", name, header.rows.size(),
                      body.numbers.size() / 3);
      }
    }
    PlainLayout layout{"hypre",
                       {0, rows_.size(), headers_[0].is_vector ? 1 : cols_.size(),
                        NumberBlock::Kind::triplets, to.count() / 3}};
    if (headers_.size() > 1) {
      layout.notes.push_back(fmt::format("{} is one of {} parts, from {} on, and all are read",
                                         to.name(), headers_.size(), name_of(0)));
    }
    return layout;
  }

 private:
  // These three are not collective.
  [[nodiscard]] std::string name_of(std::int64_t part) const { return name_->sibling(part); }

  [[nodiscard]] std::pair<InputFile, PartHeader> open_part(std::int64_t part) const {
    InputFile file{name_of(part), "", std::make_unique<TextStream>(name_of(part))};
    const PartHeader header = read_part_header(file);
    return {std::move(file), header};
  }

  void read_headers() {
    const std::int64_t parts = name_ ? name_->count() : 1;
    if (parts == 1) return headers_.push_back(read_part_header(given_));
    for (std::int64_t part = 0; part < parts; ++part) {
      const PartHeader header = open_part(part).second;
      if (part > 0 && (header.rows.first != headers_.back().rows.last ||
                       header.cols.first != headers_.back().cols.last ||
                       header.is_vector != headers_.back().is_vector)) {
        throw bad_input("{} does not go on where {} ends; remove it if it is left from another run",
                        name_of(part), name_of(part - 1));
      }
      headers_.push_back(header);
    }
  }

  // Nor is this.
  void parse_entry(const PartHeader& header, std::string_view line,
                   std::vector<double>& numbers) const {
    const std::size_t first = numbers.size();
    parse_reals(line, numbers);
    const std::size_t count = numbers.size() - first;
    if (count == 0) return;
    if (count != (header.is_vector ? 2 : 3)) {
      throw bad_input("a line holds {}, but this has {} numbers",
                      header.is_vector ? "a row and a value" : "a row, a column and a value",
                      count);
    }
    const auto from_zero = [](double& index, Range allowed, Range all, std::string_view axis,
                              std::string_view advice) {
      const double offset = index - static_cast<double>(allowed.first);
      if (!is_count(offset) || offset >= static_cast<double>(allowed.size())) {
        throw bad_input("{} index {}, but the indices run from {} to {}{}", axis, index,
                        allowed.first, allowed.last - 1, advice);
      }
      index -= static_cast<double>(all.first);
    };
    from_zero(numbers[first], header.rows, rows_, "row", " in this part");
    if (header.is_vector) {
      numbers.insert(numbers.end() - 1, 0);
    } else {
      from_zero(numbers[first + 1], cols_, cols_, "column",
                "; all parts, NAME.00000 and so on, must lie in one folder");
    }
  }

  const Communicator& comm_;
  InputFile given_;
  std::optional<PartName> name_ = PartName::of(given_.name);
  std::vector<PartHeader> headers_;
  Range rows_;
  Range cols_;
};

}  // namespace

bool is_hypre_text(std::string_view start, const std::string& name) {
  const std::vector<std::string_view> lines = opening_lines(start);
  const std::optional<PartHeader> header = PartHeader::of(lines.empty() ? "" : lines[0]);
  if (!header) return false;
  // Under another name it is a matrix's only part, or a vector with hypre's digits.
  const bool is_part = PartName::of(name).has_value();
  const bool is_whole =
      header->rows.first == header->cols.first && header->rows.last == header->cols.last;
  if (!is_part && (!is_whole || lines.size() < 3 || lines[0].find('.') != std::string_view::npos))
    return false;
  for (std::int64_t k = 1; k < std::min<std::int64_t>(3, std::ssize(lines)); ++k) {
    const std::vector<std::string> words = lower_case_words(lines[k].substr(0, 256));
    const std::optional<std::int64_t> row = to_integer(words[0]);
    if (words.size() != (header->is_vector ? 2 : 3) || !row || !header->rows.contains(*row))
      return false;
    if (!header->is_vector) continue;
    constexpr std::size_t decimals = 14;
    const std::size_t point = words[1].find('.');
    const bool has_hypres_digits =
        point != std::string::npos && words[1].find('e') == point + 1 + decimals;
    if (*row != header->rows.first + k - 1 || (!is_part && !has_hypres_digits)) return false;
  }
  return true;
}

std::unique_ptr<Source> open_hypre(Runtime& runtime, InputFile file, const InputOptions& options) {
  const auto text = std::make_shared<ParsedNumbers>(runtime.comm(), file.name);
  PlainLayout layout = HypreParts(runtime.comm(), std::move(file)).read(*text);
  return open_layout(runtime, text, std::move(layout), options);
}

}  // namespace foxgrid::detail
