#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <variant>

#include "foxgrid/dense_matrix.hpp"

namespace foxgrid {
namespace detail {
struct Access;
struct OutputState;
}  // namespace detail

using Attributes = std::map<std::string, std::variant<std::int64_t, double, std::string>>;

// A file that is written under a temporary name, and takes its own only when it is whole.
class FOXGRID_EXPORT Output {
 public:
  enum class Content {
    matrix,
    vectors,  // a matrix, but HDF5 and .npy store a single column with one dimension
    text,
  };

  // Collective. Checks that the file can be written, so make it before the work. "-" is rank 0's
  // standard output. A matrix's format comes from the extension, as docs/outputs.md lists them.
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
  friend struct detail::Access;
  std::unique_ptr<detail::OutputState> state_;
};

}  // namespace foxgrid
