#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <variant>

#include "foxgrid/dense_matrix.hpp"
#include "foxgrid/sparse_matrix.hpp"

namespace foxgrid {
namespace detail {
struct InputState;
struct OutputState;
}  // namespace detail

struct InputOptions {
  std::string format = "auto";  // or "mtx"
  bool symmetric = false;       // mirror a file that holds one triangle without saying so
  bool finite = false;          // refuse NaN and Inf, naming the line
  bool system = false;          // a table of n + 1 rows and n columns is A, and then b
};

// A matrix that has been opened, and can be read once. All calls that read are collective.
class Input {
 public:
  // What a file may hold besides its first matrix. `second` is the B that follows A.
  enum class Part { rhs, guess, coordinates, second };

  // Collective. `name` is a file, "-" for rank 0's standard input, or a generator ("gen:...").
  Input(const Context& context, const std::string& name, const InputOptions& options = {});
  Input(Input&& other) noexcept;
  Input& operator=(Input&& other) noexcept;
  ~Input();

  [[nodiscard]] std::int64_t rows() const;
  [[nodiscard]] std::int64_t cols() const;
  // How it is stored. Either kind can be read as the other.
  [[nodiscard]] bool is_sparse() const;

  template <class T>
  [[nodiscard]] SparseMatrix<T> read_sparse();
  template <class T>
  [[nodiscard]] DenseMatrix<T> read_dense(const Layout& layout = {});

 private:
  std::unique_ptr<detail::InputState> state_;
};

using Attributes = std::map<std::string, std::variant<std::int64_t, double, std::string>>;

// A file that is written under a temporary name, and takes its own only when it is whole.
class Output {
 public:
  enum class Content {
    matrix,
    vectors,  // a matrix, but HDF5 stores a single column with one dimension
    text,
  };

  // Collective. Checks that the file can be written, so make it before the work. "-" is rank 0's
  // standard output. A matrix's format comes from the extension: .h5, .hdf5, .mtx or .mtx.gz.
  // "FILE.h5:/path" names a dataset, and keeps the file's other objects.
  Output(const Context& context, const std::string& name, Content content = Content::matrix);
  Output(Output&& other) noexcept;
  Output& operator=(Output&& other) noexcept;
  ~Output();

  // Collective. HDF5 uses `dataset`, unless the name had a path, and stores rank 0's attributes.
  template <class T>
  void write(const DenseMatrix<T>& matrix, const std::string& dataset,
             const Attributes& attributes = {});
  // Collective. Writes rank 0's text.
  void write(std::string_view text);

 private:
  std::unique_ptr<detail::OutputState> state_;
};

}  // namespace foxgrid
