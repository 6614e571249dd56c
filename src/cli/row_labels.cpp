#include "cli/row_labels.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

namespace foxgrid::cli {
namespace {

struct BadCell {
  std::int64_t row;  // from 1
  double value;
};

// Collective. The first of the table's rows, on any rank, that is_bad(local row). `column` has this
// rank's values.
template <class Value, class IsBad>
std::optional<BadCell> first_bad_cell(const DenseMatrix<double>& table,
                                      std::span<const Value> column, const IsBad& is_bad) {
  std::int64_t i = 0;
  while (i < table.local_rows() && !is_bad(i)) ++i;
  const std::int64_t own = i < table.local_rows() ? table.global_row(i) : table.rows();
  std::int64_t first = own;
  MPI_Allreduce(MPI_IN_PLACE, &first, 1, MPI_INT64_T, MPI_MIN, MPI_COMM_WORLD);
  if (first == table.rows()) return std::nullopt;
  double value = own == first ? static_cast<double>(column[i]) : 0;
  MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
  return BadCell{first + 1, value};
}

// Collective. Makes two columns of CalculiX's 12.3.
std::vector<double> split_at_point(const std::vector<double>& joined,
                                   const DenseMatrix<double>& table, const std::string& name) {
  const auto tenths = [&](std::int64_t i) { return 10 * (joined[i] - std::floor(joined[i])); };
  const auto has_more_digits = [&](std::int64_t i) {
    return std::abs(tenths(i) - std::round(tenths(i))) > 1e-3;
  };
  if (const auto bad = first_bad_cell<double>(table, joined, has_more_digits)) {
    refuse(fmt::format("row {} of {} is {}, but needs a node and a component, as in 12.3 or 12 3",
                       bad->row, name, bad->value));
  }
  std::vector<double> columns(2 * joined.size());
  for (std::int64_t i = 0; i < std::ssize(joined); ++i) {
    columns[i] = std::floor(joined[i]);
    columns[joined.size() + i] = std::round(tenths(i));
  }
  return columns;
}

}  // namespace

std::vector<std::int64_t> whole_numbers(std::span<const double> values,
                                        const DenseMatrix<double>& table, const std::string& what) {
  const auto is_not_whole = [&](std::int64_t i) {
    return values[i] != std::floor(values[i]) || std::abs(values[i]) > 0x1p53;
  };
  if (const auto bad = first_bad_cell(table, values, is_not_whole))
    refuse(
        fmt::format("{} is {} in row {}, but must be a whole number", what, bad->value, bad->row));
  return {values.begin(), values.end()};
}

RowLabels::RowLabels(const Context& context, Input input, std::string name, std::int64_t rows)
    : context_(context),
      name_(std::move(name)),
      table_(context, rows, 2, {.grid = {context.ranks(), 1}}) {
  if (input.rows() != rows) {
    refuse(fmt::format("size mismatch: the matrix has {} rows, but {} has {}", rows, name_,
                       input.rows()));
  }
  if (input.cols() != 1 && input.cols() != 2) {
    refuse(fmt::format("a line of {} needs a node and a component, but has {} numbers", name_,
                       input.cols()));
  }
  std::vector<double> values = input.read_dense<double>(table_.layout()).local_values();
  if (input.cols() == 1) values = split_at_point(values, table_, name_);
  table_.set_local_values(values);
  nodes_ =
      whole_numbers(std::span(values).first(values.size() / 2), table_, "the node of " + name_);
  components_ =
      whole_numbers(std::span(values).last(values.size() / 2), table_, "the component of " + name_);
}

std::vector<Dof> RowLabels::dofs(const std::optional<NodeList>& nodes) const {
  constexpr std::int64_t last_component = 32;
  const auto is_no_component = [&](std::int64_t i) {
    return components_[i] < 1 || components_[i] > last_component;
  };
  if (const auto bad = first_bad_cell<std::int64_t>(table_, components_, is_no_component)) {
    refuse(fmt::format("row {} of {} has the component {}, but components run from 1 to {}",
                       bad->row, name_, bad->value, last_component));
  }
  std::vector<std::int64_t> places = nodes_;
  if (nodes) {
    places = places_among(*nodes);
  } else {
    // The numbers need only tell the nodes apart, but some of Abaqus's are negative.
    std::int64_t lowest = 0;
    for (const std::int64_t node : nodes_) lowest = std::min(lowest, node);
    MPI_Allreduce(MPI_IN_PLACE, &lowest, 1, MPI_INT64_T, MPI_MIN, MPI_COMM_WORLD);
    for (std::int64_t& place : places) place -= lowest;
  }
  std::vector<Dof> dofs(places.size());
  for (std::size_t i = 0; i < dofs.size(); ++i)
    dofs[i] = {places[i], static_cast<int>(components_[i] - 1)};
  return dofs;
}

std::vector<std::int64_t> RowLabels::places_among(const NodeList& nodes) const {
  std::vector<std::int64_t> places = nodes_;
  if (nodes.numbers) {
    try {
      places = find_labels(context_, *nodes.numbers, nodes_);
    } catch (const Error& error) {
      throw Error(error.kind(),
                  fmt::format("among the nodes of the coordinates, {}", error.what()));
    }
  } else {
    for (std::int64_t& place : places) --place;
  }
  const auto is_missing = [&](std::int64_t i) { return places[i] < 0 || places[i] >= nodes.count; };
  if (const auto bad = first_bad_cell<std::int64_t>(table_, nodes_, is_missing)) {
    refuse(fmt::format(
        "row {} of {} is of the node {}, which is not among the {} nodes of the coordinates",
        bad->row, name_, bad->value, nodes.count));
  }
  return places;
}

}  // namespace foxgrid::cli
