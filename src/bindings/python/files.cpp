#include <tuple>

#include "bindings/python/binding.hpp"
#include "foxgrid/io.hpp"

namespace foxgrid::python {
namespace {

// This rank's rows: the values of a dense matrix, or the values, columns and starts of CSR.
std::vector<Memory> own_rows(const Context& context, Input& input) {
  if (!input.is_sparse())
    return {Memory::of(input.read_dense<double>({{context.ranks(), 1}}).local_values())};
  SparseRows rows = input.read_rows();
  return {Memory::of(std::move(rows.values)), Memory::of(std::move(rows.columns)),
          Memory::of(std::move(rows.starts))};
}

// The whole matrix's rows and columns, this rank's lists, and what was assumed. `part` numbers an
// Input::Part.
using Read = std::tuple<std::int64_t, std::int64_t, std::vector<Memory>, std::vector<std::string>>;

std::optional<Read> read_file(const Context& context, const std::string& name,
                              const std::string& format, bool symmetric, std::optional<int> part) {
  const Turn turn;
  std::optional<Input> input(
      Input(context, name, {.format = format, .symmetric = symmetric, .system = part.has_value()}));
  std::vector<Memory> lists = own_rows(context, *input);
  if (part) {
    input = input->companion(static_cast<Input::Part>(*part));
    if (!input) return std::nullopt;
    lists = own_rows(context, *input);
  }
  return Read{input->rows(), input->cols(), std::move(lists), input->notes()};
}

}  // namespace

void bind_files(py::module_& core) { core.def("read", &read_file); }

}  // namespace foxgrid::python
