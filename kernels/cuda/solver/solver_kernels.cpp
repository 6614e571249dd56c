#include "kernels/cuda/solver/solver_kernels.hpp"

#include "kernels/cuda/vendor/library.hpp"
#include "kernels/dense/dense_kernels.hpp"
#include "kernels/dense/library_kernels.hpp"
#include "kernels/direct/front_kernels.hpp"
#include "kernels/sparse/sparse_kernels.hpp"
#include "kernels/vector/method_kernels.hpp"
#include "kernels/vector/vector_kernels.hpp"

namespace foxgrid::detail::cuda {

template <class T>
Kernels<T> make_solver_kernels(Device& device) {
  return {make_vector_kernels<T>(),       make_method_kernels<T>(),
          make_sparse_kernels<T>(device), make_dense_kernels<T>(device),
          make_front_kernels<T>(device),  make_library_kernels<T>(device)};
}

template Kernels<float> make_solver_kernels(Device&);
template Kernels<double> make_solver_kernels(Device&);

}  // namespace foxgrid::detail::cuda
