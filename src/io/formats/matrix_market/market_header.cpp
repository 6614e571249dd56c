#include "io/formats/matrix_market/market_header.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "io/stream/tokens.hpp"

namespace foxgrid::detail {
namespace {

using Words = std::vector<std::string>;

bool is_banner(const Words& words) {
  return !words.empty() && (words[0] == "%%matrixmarket" || words[0] == "%matrixmarket");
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

// AMGX was once called NVAMG, and still writes that.
void parse_comment(const Words& words, AmgxKeywords& amgx) {
  if (words[0] != "%%amgx" && words[0] != "%%nvamg") return;
  for (const std::string& word : words) {
    amgx.block_size = to_integer(word).value_or(amgx.block_size);
    amgx.base0 = amgx.base0 || word == "base0";
    amgx.diagonal = amgx.diagonal || word == "diagonal";
    amgx.rhs = amgx.rhs || word == "rhs";
    amgx.solution = amgx.solution || word == "solution";
  }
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

bool has_market_banner(std::string_view start) {
  while (!start.empty()) {
    const std::size_t length = std::min(start.find_first_of("\r\n"), start.size() - 1);
    const Words words = lower_case_words(start.substr(0, std::min<std::size_t>(length + 1, 256)));
    start.remove_prefix(length + 1);
    const auto names_banner = [](const std::string& word) {
      return word.find("%matrixmarket") != std::string::npos;
    };
    if (std::any_of(words.begin(), words.end(), names_banner)) return true;
    if (!words.empty() && to_real(words[0])) return false;
    // Read as a table, such a file would lose its symmetry.
    const auto kind = std::find(words.begin(), words.end(), "matrix");
    if (words.end() - kind == 4 && (kind[1] == "coordinate" || kind[1] == "array") &&
        (kind[2] == "real" || kind[2] == "integer" || kind[2] == "pattern" ||
         kind[2] == "complex")) {
      return true;
    }
  }
  return false;
}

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

  const auto is_comment = [](const std::string& word) { return word[0] == '%' || word[0] == '#'; };

  Words words = next_words();
  if (words.empty()) throw bad_input("{}: the file is empty", name);
  while (!words.empty() && !is_banner(words) && is_comment(words[0])) {
    words = next_words();
  }
  if (!is_banner(words)) {
    throw bad_input(
        "{} is not a Matrix Market file: it does not start with %%MatrixMarket and a plain blank",
        name);
  }
  MarketHeader header = parse_banner(words, where());
  do {
    words = next_words();
    if (words.empty()) throw bad_input("{}: the file ends before its size line", name);
    parse_comment(words, header.amgx);
  } while (is_comment(words[0]));
  words.erase(std::find_if(words.begin(), words.end(), is_comment), words.end());
  parse_sizes(words, where(), header);
  header.lines = lines;
  return header;
}

}  // namespace foxgrid::detail
