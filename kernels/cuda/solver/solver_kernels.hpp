// The parts that the CUDA device's solver kernels are put together from. Each borrows the device.
#pragma once

#include <memory>

#include "kernels/device.hpp"

namespace foxgrid::detail::cuda {

template <class T>
Kernels<T> make_solver_kernels(Device& device);

template <class T>
std::unique_ptr<VectorKernels<T>> make_vector_kernels();
template <class T>
std::unique_ptr<MethodKernels<T>> make_method_kernels();
template <class T>
std::unique_ptr<SparseKernels<T>> make_sparse_kernels(Device& device);
template <class T>
std::unique_ptr<DenseKernels<T>> make_dense_kernels(Device& device);
template <class T>
std::unique_ptr<FrontKernels<T>> make_front_kernels(Device& device);
std::unique_ptr<SetupKernels> make_setup_kernels(Device& device);

}  // namespace foxgrid::detail::cuda
