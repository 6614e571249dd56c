// The files of a linear system: A, the loads, the guess, and what is known of the mesh.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "cli/inputs.hpp"
#include "cli/row_labels.hpp"

namespace foxgrid::cli {

// Vectors are matrices on a grid of one column, so each rank has consecutive rows. All is
// collective.
template <class T>
class SystemInput {
 public:
  // Opens the matrix and the other files, so that a mismatch shows before the long read.
  SystemInput(const Context& context, const CommonArguments& common,
              const SolveArguments& arguments, Report& report);

  [[nodiscard]] std::int64_t rows() const { return matrix_.rows(); }
  [[nodiscard]] bool is_sparse() const { return is_held_sparse(matrix_, arguments_.layout); }

  // One of these two is called, once. The members below hold after it.
  SparseMatrix<T> read_sparse();
  DenseMatrix<T> read_dense(Grid grid);

  // Where b is from. Empty if no file has one, and then b holds ones, to be multiplied by A.
  [[nodiscard]] const std::optional<std::string>& rhs() const { return rhs_; }
  [[nodiscard]] std::int64_t load_cases() const { return loads_.columns; }
  std::vector<T>& b() { return loads_.values; }
  std::vector<T>& x() { return guess_.values; }

  [[nodiscard]] Structure structure() const {
    return {.coordinates = coordinates_,
            .dimensions = dimensions_,
            .near_null_space = modes_.values,
            .modes = static_cast<int>(modes_.columns),
            .supports = supports_,
            .dofs = dofs_};
  }
  // A node and a component for each row, or null if no file has them.
  [[nodiscard]] const DenseMatrix<double>* labels() const {
    return labels_ ? &labels_->table() : nullptr;
  }
  // Over all ranks.
  [[nodiscard]] std::int64_t support_count() const { return support_count_; }

  // Says where b is from, and what was assumed.
  void describe() const;

 private:
  template <class Value>
  struct Vectors {
    std::vector<Value> values;
    std::int64_t columns = 1;
  };

  // Then the coordinates may be of any nodes, and need not follow the rows.
  [[nodiscard]] bool has_labels() const { return arguments_.dofs || matrix_.format() == "abaqus"; }
  // One row of the right length is a column.
  [[nodiscard]] bool is_row(const Input& input) const { return input.rows() == 1 && rows() != 1; }
  [[nodiscard]] std::int64_t columns_of(const Input& input) const {
    return is_row(input) ? 1 : input.cols();
  }

  Input open_vectors(const std::string& role, const std::string& name);
  void check_length(const std::string& role, const std::string& name, const Input& input) const;
  template <class Value = T>
  Vectors<Value> read_vectors(const std::string& role, Input& input);
  void read_guess();
  void read_coordinates(Input input);
  void read_near_null_space(const std::string& name);
  void read_dofs(const std::string& name);
  void use_own_labels();
  void read_supports(const std::string& name);
  void complete();

  const Context& context_;
  const SolveArguments& arguments_;
  Report& report_;
  Input matrix_;
  std::optional<std::string> rhs_;
  Vectors<T> loads_;
  std::optional<Input> guess_input_;  // until it is read
  Vectors<T> guess_;
  std::vector<double> coordinates_;
  int dimensions_ = 0;
  std::optional<NodeList> nodes_;  // of the coordinates
  std::optional<RowLabels> labels_;
  std::vector<Dof> dofs_;
  Vectors<double> modes_{{}, 0};
  std::vector<Support> supports_;
  std::int64_t support_count_ = 0;
};

}  // namespace foxgrid::cli
