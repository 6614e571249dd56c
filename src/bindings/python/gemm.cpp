#include "foxgrid/gemm.hpp"

#include "bindings/python/binding.hpp"

namespace foxgrid::python {
namespace {

// Returns this rank's part of the new C.
Memory multiply(const Context& context, double alpha, const Dense& a, bool transpose_a,
                const Dense& b, bool transpose_b, double beta, const Dense& c, bool same_bits) {
  const Turn turn;
  const auto run = [&]<class T>(T) {
    DenseMatrix<T> product = c.matrix<T>(context);
    gemm(static_cast<T>(alpha), a.matrix<T>(context), b.matrix<T>(context), static_cast<T>(beta),
         product, {.transpose_a = transpose_a, .transpose_b = transpose_b, .same_bits = same_bits});
    return Memory::of(product.local_values());
  };
  return a.values.item_bytes == sizeof(float) ? run(float{}) : run(double{});
}

}  // namespace

void bind_gemm(py::module_& core) { core.def("gemm", &multiply); }

}  // namespace foxgrid::python
