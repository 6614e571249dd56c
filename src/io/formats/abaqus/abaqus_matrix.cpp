#include "io/formats/abaqus/abaqus_matrix.hpp"

#include <algorithm>
#include <cmath>

#include "io/formats/sectioned_text/text_variables.hpp"
#include "io/matrices/labels.hpp"

namespace foxgrid::detail {
namespace {

constexpr std::int64_t abaqus_fields = 5;
constexpr std::int64_t dof_limit = 128;

// A node and a dof as one number, which sorts as the pair does. Abaqus's own nodes are negative.
std::optional<std::int64_t> dof_label(const double* pair) {
  const bool is_node = std::abs(pair[0]) < 0x1p52 && is_count(std::abs(pair[0]));
  if (!is_node || !is_count(pair[1]) || pair[1] >= dof_limit) return std::nullopt;
  return static_cast<std::int64_t>(pair[0]) * dof_limit + static_cast<std::int64_t>(pair[1]);
}

// What the lines say, if they are entries.
struct LabelCensus {
  std::vector<std::int64_t> labels;           // on this rank's lines, in order and each once
  std::optional<ParsedNumbers::Fault> fault;  // this rank's first
  std::int64_t diagonal = 0;                  // these count the lines of all ranks
  std::int64_t faulty = 0;
  std::int64_t of_dof_0 = 0;
  std::int64_t real_values = 0;  // that are no small whole numbers

  // Collective.
  explicit LabelCensus(const ParsedNumbers& text) {
    agree(text.comm(), [&] {
      for (const ParsedNumbers::Piece& piece : text.pieces()) add(piece);
      sort_without_repeats(labels);
    });
    for (std::int64_t* count : {&diagonal, &faulty, &of_dof_0, &real_values})
      *count = text.comm().reduced(*count, MPI_SUM);
  }

  // Unlike a table. Multipliers have no diagonal, and a few lines may be damaged.
  [[nodiscard]] bool is_likely(std::int64_t lines, std::int64_t rows) const {
    return rows > 1 && 2 * diagonal >= rows && ceil_div(lines, rows) <= rows && real_values > 0 &&
           10 * (faulty + of_dof_0) <= lines;
  }

 private:
  void add(const ParsedNumbers::Piece& piece) {
    std::vector<std::int64_t> seen;
    for (std::int64_t k = 0; k + abaqus_fields <= std::ssize(piece.numbers); k += abaqus_fields) {
      const std::optional<std::int64_t> row = dof_label(&piece.numbers[k]);
      const std::optional<std::int64_t> col = dof_label(&piece.numbers[k + 2]);
      if (row && col) {
        seen.insert(seen.end(), {*row, *col});
        diagonal += row == col ? 1 : 0;
        of_dof_0 += *row % dof_limit == 0 ? 1 : 0;
        const double size = std::abs(piece.numbers[k + 4]);
        real_values += is_count(size) && size < dof_limit ? 0 : 1;
      } else if (faulty++ == 0) {
        const double* pair = &piece.numbers[row ? k + 2 : k];
        fault = {piece.first + k,
                 fmt::format("{} and {} are not a node and a degree of freedom", pair[0], pair[1])};
      }
    }
    sort_without_repeats(seen);
    labels.insert(labels.end(), seen.begin(), seen.end());
  }
};

// Collective. Moves the entries to `to` as triplets. `rows` has the row of each of the labels.
void number_entries(ParsedNumbers& text, const std::vector<std::int64_t>& labels,
                    const std::vector<std::int64_t>& rows, ParsedNumbers& to) {
  const auto row_of = [&](const double* pair) {
    const auto found = std::lower_bound(labels.begin(), labels.end(), dof_label(pair).value_or(0));
    return static_cast<double>(rows[found - labels.begin()]);
  };
  std::vector<double> triplets;
  for (ParsedNumbers::Piece& piece : text.pieces()) {
    triplets.clear();
    agree(text.comm(), [&] {
      for (std::size_t k = 0; k < piece.numbers.size(); k += abaqus_fields) {
        const double* line = &piece.numbers[k];
        triplets.insert(triplets.end(), {row_of(line), row_of(line + 2), line[4]});
      }
    });
    piece.numbers = PageList<double>();
    to.add_round(triplets);
  }
}

// Calls visit(row, col) with references to the indices of each of this rank's triplets.
template <class Visit>
void for_each_place(ParsedNumbers& triplets, const Visit& visit) {
  for (ParsedNumbers::Piece& piece : triplets.pieces()) {
    for (std::size_t k = 0; k < piece.numbers.size(); k += 3)
      visit(piece.numbers[k], piece.numbers[k + 1]);
  }
}

// Collective. Whether no entry is stored together with its mirror image. Abaqus's triangle need not
// be one in the order of the labels.
bool stores_half(ParsedNumbers& triplets, std::int64_t n) {
  const Communicator& comm = triplets.comm();
  bool has_upper = false;
  bool has_lower = false;
  for_each_place(triplets, [&](double row, double col) {
    has_upper = has_upper || row < col;
    has_lower = has_lower || row > col;
  });
  has_upper = comm.any(has_upper);
  if (!comm.any(has_lower) || !has_upper) return true;

  const auto count_places = [&](bool is_folded) {
    std::vector<std::int64_t> places;
    agree(comm, [&] {
      for_each_place(triplets, [&](double row, double col) {
        if (is_folded && row < col) std::swap(row, col);
        places.push_back(static_cast<std::int64_t>(static_cast<std::uint64_t>(row) * n +
                                                   static_cast<std::uint64_t>(col)));
      });
    });
    return comm.reduced(std::ssize(distinct_labels(comm, std::move(places))), MPI_SUM);
  };
  const std::int64_t folded = count_places(true);
  return count_places(false) == folded;
}

// Collective. Appends a row for each label: its node and its dof.
NumberBlock add_labels(const std::vector<std::int64_t>& labels, ParsedNumbers& to) {
  std::vector<double> pairs;
  agree(to.comm(), [&] {
    for (const std::int64_t label : labels) {
      const std::int64_t dof = (label % dof_limit + dof_limit) % dof_limit;
      const std::int64_t node = (label - dof) / dof_limit;
      pairs.insert(pairs.end(), {static_cast<double>(node), static_cast<double>(dof)});
    }
  });
  const std::int64_t first = to.count();
  to.add_round(pairs);
  return {first, (to.count() - first) / 2, 2};
}

}  // namespace

std::unique_ptr<Source> open_if_abaqus(Runtime& runtime, NumberText& text,
                                       const InputOptions& options) {
  const Communicator& comm = runtime.comm();
  const std::int64_t lines = text.count() / abaqus_fields;
  const bool is_named = options.format == "abaqus";
  // Up to six lines of five numbers are a square matrix, perhaps with b.
  const bool is_possible = options.format == "auto" && options.if_in_doubt != "table" &&
                           options.vector_length == 0 && lines > abaqus_fields + 1 &&
                           text.outline().size() == 1 && text.outline()[0].width == abaqus_fields;
  if (!is_named && !is_possible) return nullptr;
  require_line_width(text, {0, text.count()}, abaqus_fields);
  const LabelCensus census(text);
  const std::vector<std::int64_t> distinct = distinct_labels(comm, census.labels);
  const std::int64_t n = comm.reduced(std::ssize(distinct), MPI_SUM);
  if (!is_named && !census.is_likely(lines, n)) return nullptr;
  text.refuse_first(census.fault);
  if (!is_named) text.require_one_object("abaqus");

  const std::vector<std::int64_t> labels = sorted_labels(comm, distinct);
  const auto numbers = std::make_shared<ParsedNumbers>(comm, text.name());
  number_entries(text, census.labels, indices_of_labels(comm, labels, census.labels), *numbers);
  PlainLayout layout{.format = "abaqus",
                     .matrix = {0, n, n, NumberBlock::Kind::triplets, lines},
                     .notes = text.notes()};
  const bool is_half = stores_half(*numbers, n);
  if (is_half) {
    layout.matrix.symmetry = Symmetry::symmetric;
    for_each_place(*numbers, [](double& row, double& col) {
      if (row < col) std::swap(row, col);
    });
  }
  layout.add(Input::Part::labels, add_labels(labels, *numbers));
  layout.notes.push_back(
      fmt::format("{} is taken as Abaqus's `node, dof, node, dof, value`, with {} rows in the "
                  "order of node and dof{}",
                  text.name(), n, is_half ? ", and its one triangle is mirrored" : ""));
  return open_layout(runtime, numbers, std::move(layout), options);
}

}  // namespace foxgrid::detail
