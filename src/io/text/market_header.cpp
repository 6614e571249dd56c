#include "io/text/market_header.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "io/tokens.hpp"

namespace foxgrid::detail {
namespace {

using Words = std::vector<std::string>;

[[noreturn]] void refuse_other_content(const std::string& name, const Words& first_line) {
  static constexpr std::array<std::pair<std::string_view, std::string_view>, 6> known{{
      {"<!doctype", "an HTML page, not a matrix; download the file itself"},
      {"<html", "an HTML page, not a matrix; download the file itself"},
      {"version https://git-lfs", "a Git LFS pointer, not the data; run git lfs pull"},
      {"\x89hdf", "an HDF5 file; only Matrix Market files can be read"},
      {"\x93numpy", "a NumPy file; only Matrix Market files can be read"},
      {"matlab ", "a MATLAB file; only Matrix Market files can be read"},
  }};
  std::string start;
  for (const std::string& word : first_line) start += word + ' ';
  for (const auto& [prefix, what] : known) {
    if (start.starts_with(prefix)) throw bad_input("{} is {}", name, what);
  }
  throw bad_input("{} is not a Matrix Market file: it does not start with %%MatrixMarket", name);
}

MarketHeader parse_banner(const Words& words, const std::string& where) {
  if (words.size() != 5) {
    throw bad_input(
        "{}: the banner must have five words, as in "
        "'%%MatrixMarket matrix coordinate real general'",
        where);
  }
  const auto choose = [&](int position, std::initializer_list<std::string_view> choices) {
    const auto* found = std::find(choices.begin(), choices.end(), words[position]);
    if (found != choices.end()) return found - choices.begin();
    std::string list;
    for (const std::string_view choice : choices)
      list.append(list.empty() ? "" : ", ").append(choice);
    throw bad_input("{}: the banner has {} where it needs one of: {}", where,
                    in_quotes(words[position]), list);
  };
  if (words[3] == "complex") throw bad_input("{}: complex values are not supported", where);
  choose(1, {"matrix"});
  MarketHeader header;
  header.shape.sparse = choose(2, {"coordinate", "array"}) == 0;
  header.pattern = choose(3, {"pattern", "real", "double", "integer", "unsigned-integer"}) == 0;
  constexpr std::array kinds{Symmetry::general, Symmetry::symmetric, Symmetry::symmetric,
                             Symmetry::skew};
  header.symmetry = kinds[choose(4, {"general", "symmetric", "hermitian", "skew-symmetric"})];
  if (header.pattern && !header.shape.sparse) {
    throw bad_input("{}: an array cannot be a pattern", where);
  }
  return header;
}

void parse_sizes(const Words& words, const std::string& where, MarketHeader& header) {
  Shape& shape = header.shape;
  if (words.size() != (shape.sparse ? 3 : 2)) {
    throw bad_input("{}: the size line needs {}, but has {} values", where,
                    shape.sparse ? "rows, columns and entries" : "rows and columns", words.size());
  }
  const auto count = [&](int position) {
    constexpr std::int64_t most = std::int64_t{1} << 56;
    const std::optional<std::int64_t> value = to_integer(words[position]);
    if (value && *value >= 0 && *value <= most) return *value;
    throw bad_input("{}: {} is not a possible size", where, in_quotes(words[position]));
  };
  shape.rows = count(0);
  shape.cols = count(1);
  if (header.symmetry != Symmetry::general && shape.rows != shape.cols) {
    throw bad_input("{}: a symmetric matrix must be square, but this is {} x {}", where, shape.rows,
                    shape.cols);
  }
  if (shape.sparse) {
    header.entries = count(2);
    return;
  }
  if (static_cast<double>(shape.rows) * static_cast<double>(shape.cols) > 0x1p56) {
    throw bad_input("{}: {} x {} values are more than a file holds", where, shape.rows, shape.cols);
  }
  header.entries = shape.rows * shape.cols;
  if (header.symmetry == Symmetry::symmetric) header.entries = (header.entries + shape.rows) / 2;
  if (header.symmetry == Symmetry::skew) header.entries = (header.entries - shape.rows) / 2;
}

}  // namespace

MarketHeader read_market_header(TextStream& text, const std::string& name) {
  std::int64_t lines = 0;
  const auto next_words = [&]() -> Words {
    while (const std::optional<std::string> line = text.line()) {
      ++lines;
      if (Words words = lower_case_words(*line); !words.empty()) return words;
    }
    return {};
  };
  const auto where = [&] { return fmt::format("{}, line {}", name, lines); };

  Words words = next_words();
  if (words.empty()) throw bad_input("{}: the file is empty", name);
  if (words[0] != "%%matrixmarket" && words[0] != "%matrixmarket")
    refuse_other_content(name, words);
  MarketHeader header = parse_banner(words, where());
  do {
    words = next_words();
    if (words.empty()) throw bad_input("{}: the file ends before its size line", name);
  } while (words[0].starts_with('%'));
  parse_sizes(words, where(), header);
  header.lines = lines;
  return header;
}

}  // namespace foxgrid::detail
