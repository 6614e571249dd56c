// The node and the component of each row of a system, as its files number them.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "cli/arguments.hpp"

namespace foxgrid::cli {

// The nodes of the coordinates.
struct NodeList {
  std::int64_t count = 0;
  // This rank's, if the file numbers its nodes. Otherwise they are numbered from 1.
  std::optional<std::vector<std::int64_t>> numbers = {};
};

// Collective. Refuses a value that is not whole, calling it `what` in its row.
std::vector<std::int64_t> whole_numbers(std::span<const double> values,
                                        const DenseMatrix<double>& table, const std::string& what);

// All is collective.
class RowLabels {
 public:
  // The input has two columns, or one of numbers such as 12.3, and as many rows as the system.
  RowLabels(const Context& context, Input input, std::string name, std::int64_t rows);

  // Two columns, on a grid of one.
  [[nodiscard]] const DenseMatrix<double>& table() const { return table_; }
  // Refuses a component that a solver cannot take, and a node that is not among `nodes`.
  [[nodiscard]] std::vector<Dof> dofs(const std::optional<NodeList>& nodes) const;

 private:
  [[nodiscard]] std::vector<std::int64_t> places_among(const NodeList& nodes) const;

  const Context& context_;
  std::string name_;
  DenseMatrix<double> table_;
  std::vector<std::int64_t> nodes_;
  std::vector<std::int64_t> components_;
};

}  // namespace foxgrid::cli
