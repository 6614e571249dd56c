#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "foxgrid/dense_matrix.hpp"
#include "foxgrid/sparse_matrix.hpp"

namespace foxgrid {
namespace detail {
struct InputState;
}  // namespace detail

struct InputOptions {
  std::string format = "auto";  // found from the content, or a name from docs/files.md
  bool symmetric = false;       // mirror a file that holds one triangle without saying so
  bool finite = false;          // refuse NaN and Inf, naming the line
  bool system = false;          // a table of n + 1 rows and n columns is A, and then b
  // The format to take for a plain text that could be two things, which is otherwise refused.
  std::string if_in_doubt = {};
  // Says that the file holds vectors of this length. Each must then fit the precision by itself,
  // and a file whose vectors are far longer may be refused before its end.
  std::int64_t vector_length = 0;
  // If it is positive, a file with far more values than this may be refused before its end.
  std::int64_t most_values = 0;
};

// One rank's rows as CSR, with global columns that rise along each row. All count from 0.
struct SparseRows {
  std::vector<std::int64_t> starts;
  std::vector<std::int64_t> columns;
  std::vector<double> values;
};

// A matrix that has been opened, and can be read once. All calls that read are collective.
class FOXGRID_EXPORT Input {
 public:
  // What a file may hold besides its first matrix. `second` is the B that follows A.
  // `labels` has a row for each of the matrix: its node, and for a system the component, from 1.
  enum class Part { rhs, guess, coordinates, second, labels };

  // Collective. `name` is a file, "FILE.h5:/path", "-" for rank 0's standard input, or a generator
  // ("gen:...").
  Input(const Context& context, const std::string& name, const InputOptions& options = {});
  Input(Input&& other) noexcept;
  Input& operator=(Input&& other) noexcept;
  ~Input();

  [[nodiscard]] std::int64_t rows() const;
  [[nodiscard]] std::int64_t cols() const;
  // How it is stored. Either kind can be read as the other.
  [[nodiscard]] bool is_sparse() const;
  // As in InputOptions, or "generator".
  [[nodiscard]] std::string format() const;
  // What was assumed about the file, a sentence each, for the user to see.
  [[nodiscard]] std::vector<std::string> notes() const;

  // Collective. For before the read of a system's matrix. Refuses a sparse file with so few entries
  // that more than `spare_rows` of its rows must be empty, without taking memory for those rows.
  void require_enough_entries(std::int64_t spare_rows = 0);

  template <class T>
  [[nodiscard]] SparseMatrix<T> read_sparse();
  template <class T>
  [[nodiscard]] DenseMatrix<T> read_dense(const Layout& layout = {});
  // For the caller's own use, and of any shape. A rank gets the rows that it would have of a dense
  // matrix on a grid of one column.
  [[nodiscard]] SparseRows read_rows();

  // Collective. Another part of the same file, if it has one. Ask once for each, after the read,
  // since a stream has b after A. A vector has one column.
  [[nodiscard]] std::optional<Input> companion(Part part);

 private:
  friend struct detail::Access;
  explicit Input(std::unique_ptr<detail::InputState> state);

  std::unique_ptr<detail::InputState> state_;
};

// Collective. The ranks' `labels` make one list in turn, in which none may repeat. Returns the
// index there of each wanted label, or -1. It turns the nodes that a file names into those of a
// Dof.
FOXGRID_EXPORT std::vector<std::int64_t> find_labels(const Context& context,
                                                     std::span<const std::int64_t> labels,
                                                     std::span<const std::int64_t> wanted);

}  // namespace foxgrid
