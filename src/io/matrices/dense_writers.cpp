#include <fmt/compile.h>

#include "io/arrays/item_types.hpp"
#include "io/formats/headers.hpp"
#include "io/matrices/dense_windows.hpp"
#include "io/matrices/writers.hpp"

namespace foxgrid::detail {
namespace {

// A matrix of either precision on its way to a file.
class DenseWriter {
 public:
  using Windows = std::function<void(ValueOrder, const WindowBody&)>;

  DenseWriter(const Communicator& comm, const BlockCyclic& layout, const Target& target,
              Windows windows)
      : comm_(comm),
        rows_(layout.rows.size),
        cols_(layout.cols.size),
        target_(target),
        windows_(std::move(windows)) {}

  // A float goes out as the double that it equals, since that is how the file will be read.
  void market() const {
    write_text(market_array_header("real", rows_, cols_), ValueOrder::by_columns,
               [](char* to, std::int64_t /*position*/, double value) {
                 return fmt::format_to(to, FMT_COMPILE("{}\n"), value);
               });
  }

  void table(char separator) const {
    if (rows_ == 0 || cols_ == 0) {
      throw refusal("{} cannot hold a {} x {} matrix, as a table has no header; use .mtx or .npy",
                    target_.file.path, rows_, cols_);
    }
    write_text("", ValueOrder::by_rows, [&](char* to, std::int64_t position, double value) {
      to = put_real(to, value);
      *to = (position + 1) % cols_ == 0 ? '\n' : separator;
      return to + 1;
    });
  }

  void numpy(ItemType type) const {
    const bool is_vector = target_.file.flattens_column && cols_ == 1;
    write_values(
        numpy_header(numpy_descr(type), is_vector ? std::vector{rows_} : std::vector{rows_, cols_}),
        {type});
  }

  // With every entry as CSR, which is how PETSc saves a dense matrix, and loads into any kind.
  void petsc() const {
    if (cols_ == 1) return write_values(PetscHeader::of_vector(rows_).bytes, PetscHeader::reals);
    const std::int64_t entries = rows_ * cols_;
    const PetscHeader header = PetscHeader::of_matrix(rows_, cols_, entries);
    const Encoding& integers = header.integers;
    const std::int64_t lengths_at = std::ssize(header.bytes);
    const std::int64_t columns_at = lengths_at + rows_ * integers.bytes();
    const std::int64_t values_at = columns_at + entries * integers.bytes();
    JointFile file(comm_, target_.file.path, header.bytes,
                   values_at + entries * PetscHeader::reals.bytes());
    agree(comm_, [&] {
      const Range own = even_share(rows_, comm_.rank(), comm_.size());
      for (std::int64_t row = own.first; row < own.last; row += default_window) {
        const std::vector<std::int64_t> lengths(std::min(default_window, own.last - row), cols_);
        file.write(integers(lengths), lengths_at + row * integers.bytes());
      }
    });
    windows_(ValueOrder::by_rows, [&](std::int64_t first, std::span<const double> values) {
      agree(comm_, [&] {
        std::vector<std::int64_t> columns(values.size());
        for (std::int64_t e = 0; e < std::ssize(values); ++e) columns[e] = (first + e) % cols_;
        file.write(integers(columns), columns_at + first * integers.bytes());
        file.write(PetscHeader::reals(values), values_at + first * PetscHeader::reals.bytes());
      });
    });
    file.commit();
  }

 private:
  // put(to, position, value) returns the end of what it wrote.
  template <class Put>
  void write_text(std::string_view header, ValueOrder order, const Put& put) const {
    JointText file(comm_, target_.file.path, header);
    windows_(order, [&](std::int64_t first, std::span<const double> values) {
      std::string text;
      agree(comm_, [&] {
        text.resize(values.size() * longest_number);
        char* end = text.data();
        for (const double value : values) end = put(end, first++, value);
        text.resize(end - text.data());
      });
      file.append(std::move(text));
    });
    file.commit();
  }

  void write_values(const std::string& header, Encoding encoding) const {
    const auto place = [&](std::int64_t e) { return std::ssize(header) + e * encoding.bytes(); };
    JointFile file(comm_, target_.file.path, header, place(rows_ * cols_));
    windows_(ValueOrder::by_rows, [&](std::int64_t first, std::span<const double> values) {
      agree(comm_, [&] { file.write(encoding(values), place(first)); });
    });
    file.commit();
  }

  const Communicator& comm_;
  std::int64_t rows_;
  std::int64_t cols_;
  const Target& target_;
  Windows windows_;
};

}  // namespace

template <class T>
void write_dense(Runtime& runtime, GridView<const T> matrix, const Target& target,
                 const Attributes& attributes, std::int64_t window) {
  const DenseWriter writer(runtime.comm(), matrix.layout, target,
                           [&](ValueOrder order, const WindowBody& body) {
                             for_each_window(runtime, matrix, order, window, body);
                           });
  switch (target.format) {
    case OutputFormat::table:
      return writer.table(' ');
    case OutputFormat::csv:
      return writer.table(',');
    case OutputFormat::market:
      return writer.market();
    case OutputFormat::npy:
      return writer.numpy(real_type<T>);
    case OutputFormat::petsc:
      return writer.petsc();
    case OutputFormat::npz:
      return write_sparse(runtime.comm(), sparse_of(runtime, matrix, window), target, attributes,
                          window);
    case OutputFormat::hdf5:
      return write_hdf5(runtime, matrix, target.file, attributes);
  }
}

template void write_dense(Runtime&, GridView<const float>, const Target&, const Attributes&,
                          std::int64_t);
template void write_dense(Runtime&, GridView<const double>, const Target&, const Attributes&,
                          std::int64_t);

}  // namespace foxgrid::detail
