// Tells lines of `i j value` from a table of three columns.
#include <algorithm>
#include <bit>
#include <cmath>

#include "io/formats/plain_text/plain_sources.hpp"

namespace foxgrid::detail {
namespace {

// What the lines from some position on say, if they are triplets. The same on all ranks.
struct Census {
  std::int64_t lines = 0;
  std::int64_t not_indices = 0;  // these all count lines
  std::int64_t fractions = 0;
  std::int64_t zeros = 0;
  std::int64_t diagonal = 0;
  std::int64_t below = 0;
  std::int64_t from_zero = 0;
  std::int64_t last_row = 0;
  std::int64_t last_col = 0;
  std::uint64_t rows_seen = 0;  // a bit for each of the first 64
  std::uint64_t cols_seen = 0;
  std::optional<NumberText::Fault> fault;  // this rank's first

  [[nodiscard]] std::int64_t base() const { return from_zero > 0 ? 0 : 1; }
  [[nodiscard]] std::int64_t rows() const { return last_row + 1 - base(); }
  [[nodiscard]] std::int64_t cols() const { return last_col + 1 - base(); }
  [[nodiscard]] bool is_triangular() const {
    return lines > diagonal && (below == 0 || below == lines - diagonal);
  }

  void add(const double* line, std::int64_t position) {
    ++lines;
    if (!is_count(line[0]) || !is_count(line[1])) {
      if (not_indices++ > 0) return;
      const bool is_row = !is_count(line[0]);
      fault = {position, fmt::format("{} is not a {} index", line[is_row ? 0 : 1],
                                     is_row ? "row" : "column")};
      return;
    }
    const auto row = static_cast<std::int64_t>(line[0]);
    const auto col = static_cast<std::int64_t>(line[1]);
    fractions += is_count(std::abs(line[2])) ? 0 : 1;
    zeros += line[2] == 0 ? 1 : 0;
    diagonal += row == col ? 1 : 0;
    below += row > col ? 1 : 0;
    from_zero += row == 0 || col == 0 ? 1 : 0;
    last_row = std::max(last_row, row);
    last_col = std::max(last_col, col);
    rows_seen |= row < 64 ? std::uint64_t{1} << row : 0;
    cols_seen |= col < 64 ? std::uint64_t{1} << col : 0;
  }
};

Census take_census(const Communicator& comm, NumberText& text, std::int64_t first) {
  Census census;
  std::optional<NumberText::Fault> cut;
  for (const NumberText::Piece& piece : text.pieces()) {
    if (piece.first % 3 != 0 || piece.numbers.size() % 3 != 0) {
      if (!cut)
        cut = {std::min(piece.first, text.count() - 1), "the line is too long for three numbers"};
      continue;
    }
    for (auto at = std::max(first, piece.first); at < piece.positions().last; at += 3) {
      census.add(&piece.numbers[at - piece.first], at);
    }
  }
  text.refuse_first(cut);
  for (std::int64_t* count : {&census.lines, &census.not_indices, &census.fractions, &census.zeros,
                              &census.diagonal, &census.below, &census.from_zero}) {
    *count = comm.reduced(*count, MPI_SUM);
  }
  for (std::int64_t* last : {&census.last_row, &census.last_col})
    *last = comm.reduced(*last, MPI_MAX);
  for (std::uint64_t* seen : {&census.rows_seen, &census.cols_seen})
    *seen = comm.reduced(*seen, MPI_BOR);
  return census;
}

enum class Verdict { table, either, triplets };

// `is_bare` says that the indices are written as whole numbers.
Verdict weigh(const Census& census, bool is_bare) {
  const double fill = static_cast<double>(census.lines) /
                      (static_cast<double>(census.rows()) * static_cast<double>(census.cols()));
  if (census.lines == 1 || (census.fractions == 0 && fill > 2)) return Verdict::table;
  // A table of up to four lines may be a whole system.
  if (census.lines <= 4) {
    const bool has_no_gap = std::popcount(census.rows_seen) == census.rows() &&
                            std::popcount(census.cols_seen) == census.cols();
    const bool is_likely = census.zeros == 0 && (census.fractions > 0 || has_no_gap);
    return is_bare && is_likely ? Verdict::either : Verdict::table;
  }
  const bool has_diagonal = census.rows() == census.cols() && census.diagonal >= census.rows();
  if (census.fractions > 0 && is_bare) return Verdict::triplets;
  if (has_diagonal && fill <= 1) return Verdict::triplets;
  const bool has_empty_rows = census.lines < std::max(census.rows(), census.cols());
  if (census.fractions == 0 && (has_empty_rows || !is_bare)) return Verdict::table;
  return Verdict::either;
}

}  // namespace

std::optional<PlainLayout> as_triplets(const Communicator& comm, NumberText& text,
                                       const InputOptions& options,
                                       std::vector<std::string>& notes) {
  const std::string& name = text.name();
  const bool is_forced = options.format == "triplets";
  const Census all = take_census(comm, text, 0);
  if (all.not_indices > 0) {
    const bool is_damaged = text.dialect().starts_bare && all.not_indices * 10 <= all.lines;
    if (!is_forced &&
        (!is_damaged || options.if_in_doubt == "table" || options.vector_length == all.lines)) {
      return std::nullopt;
    }
    std::optional<NumberText::Fault> fault = all.fault;
    if (fault && !is_forced) fault->cause += "; if these are not triplets, use --format table";
    text.refuse_first(fault);
  }

  PlainLayout layout{
      .format = "triplets",
      .matrix = {0, all.rows(), all.cols(), NumberBlock::Kind::triplets, all.lines, all.base()}};
  // The first line may give the sizes, as it does in a Matrix Market file.
  const Census rest = take_census(comm, text, 3);
  const std::int64_t rows = text.count_at(0).value_or(0);
  const std::int64_t cols = text.count_at(1).value_or(0);
  const std::int64_t declared = text.count_at(2).value_or(0);
  const bool could_be_sizes =
      rest.lines > 0 && declared > 0 && rows >= rest.rows() && cols >= rest.cols();
  const bool has_sizes = could_be_sizes && declared == rest.lines;

  Verdict verdict = weigh(has_sizes && rest.lines > 4 ? rest : all, text.dialect().starts_bare);
  if (has_sizes && verdict == Verdict::table && text.dialect().starts_bare)
    verdict = Verdict::either;
  if (!is_forced && options.vector_length == all.lines &&
      (all.last_col > 1 || all.rows() != all.lines))
    return std::nullopt;
  const bool is_asked = is_forced || options.if_in_doubt == "triplets";
  if (!is_asked && (verdict == Verdict::table || options.if_in_doubt == "table")) {
    if (options.if_in_doubt != "table")
      notes.push_back(name + " is not taken as `i j value`; for that use --format triplets");
    return std::nullopt;
  }
  if (!is_asked && verdict == Verdict::either) {
    throw refusal("{} could be `i j value` triplets or a table of 3 columns; {}", name,
                  options.vector_length > 0 ? "save it as Matrix Market, or with decimal points"
                  : options.system && all.lines == 4
                      ? "say which with --format triplets or --format system"
                      : "say which with --format triplets or --format table");
  }
  if (!is_asked && could_be_sizes && !has_sizes) {
    throw refusal(
        "{}, line {}: this looks like sizes and a count of {} entries, but {} follow; if it is an "
        "entry, use --format triplets",
        name, text.line_of(0), declared, rest.lines);
  }

  const bool is_near = 2 * rows >= rest.rows() && 2 * cols >= rest.cols();
  if (!is_asked && !could_be_sizes && declared == rest.lines && is_near) {
    throw refusal(
        "{}, line {}: this looks like sizes of {} x {}, but the indices run from {} to row {} and "
        "column {}; if it is an entry, use --format triplets",
        name, text.line_of(0), rows, cols, rest.base(), rest.last_row, rest.last_col);
  }

  NumberBlock& matrix = layout.matrix;
  if (has_sizes) {
    matrix = {3, rows, cols, NumberBlock::Kind::triplets, rest.lines, all.base()};
  } else if (options.symmetric) {
    matrix.rows = matrix.cols = std::max(all.rows(), all.cols());
  }
  notes.push_back(fmt::format(
      "{} is taken as `i j value` triplets, counted from {}, and as {} x {} from its {}", name,
      matrix.base, matrix.rows, matrix.cols, has_sizes ? "first line" : "largest indices"));
  // Nothing in these files says that they are symmetric.
  const bool is_of_calculix = name.ends_with(".sti") || name.ends_with(".mas");
  if (is_of_calculix && !options.symmetric && all.below == 0 && matrix.rows == matrix.cols) {
    matrix.symmetry = Symmetry::symmetric;
    notes.push_back(name + " has one triangle, as CalculiX writes it, so that is mirrored");
  } else if (!options.symmetric && options.vector_length == 0 && matrix.rows == matrix.cols &&
             (has_sizes ? rest : all).is_triangular()) {
    notes.back() += "; it has only one triangle, which --symmetric would mirror";
  }
  return layout;
}

}  // namespace foxgrid::detail
