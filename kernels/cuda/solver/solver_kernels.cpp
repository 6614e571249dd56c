#include "kernels/cuda/solver/solver_kernels.hpp"

#include "kernels/cuda/vendor/library.hpp"
#include "kernels/dense_kernels.hpp"
#include "kernels/library_kernels.hpp"
#include "kernels/sparse_kernels.hpp"
#include "kernels/vector_kernels.hpp"

namespace foxgrid::detail::cuda {

template <class T>
Kernels<T> make_solver_kernels(Device& device) {
  return {make_vector_kernels<T>(), make_sparse_kernels<T>(device), make_dense_kernels<T>(device),
          make_library_kernels<T>(device)};
}

template Kernels<float> make_solver_kernels(Device&);
template Kernels<double> make_solver_kernels(Device&);

}  // namespace foxgrid::detail::cuda
