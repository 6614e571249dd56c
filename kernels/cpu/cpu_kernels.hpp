// The parts that the CPU device is put together from.
#pragma once

#include <memory>
#include <string>

#include "kernels/cpu/leaf_kernels.hpp"
#include "kernels/cpu/team.hpp"
#include "kernels/dense/dense_kernels.hpp"
#include "kernels/dense/library_kernels.hpp"
#include "kernels/sparse/sparse_kernels.hpp"
#include "kernels/vector/method_kernels.hpp"
#include "kernels/vector/vector_kernels.hpp"

namespace foxgrid::detail::cpu {

// Each borrows its arguments. A kernel synchronizes its stream, then runs inline.
template <class T>
std::unique_ptr<VectorKernels<T>> make_vector_kernels(const Team& team, const LeafKernels<T>& leaf);
template <class T>
std::unique_ptr<MethodKernels<T>> make_method_kernels(const Team& team, const LeafKernels<T>& leaf);
template <class T>
std::unique_ptr<SparseKernels<T>> make_sparse_kernels(Device& device, const Team& team,
                                                      const LeafKernels<T>& leaf);
template <class T>
std::unique_ptr<DenseKernels<T>> make_dense_kernels(Device& device, const Team& team,
                                                    const LeafKernels<T>& leaf);
template <class T>
std::unique_ptr<FrontKernels<T>> make_front_kernels(Device& device, const Team& team,
                                                    const LeafKernels<T>& leaf);

template <class T>
std::unique_ptr<LibraryKernels<T>> make_library_kernels(Device& device, const Team& team);
template <class T>
std::unique_ptr<Conversions<T>> make_conversions(Device& device, const Team& team);

std::unique_ptr<SetupKernels> make_setup_kernels(Device& device);

std::unique_ptr<ScanKernel> builtin_scan(Device& device, ItemType type, BuiltinOp op);
std::unique_ptr<PartitionKernel> builtin_partition(Device& device, ItemType type,
                                                   const BuiltinRule& rule);

}  // namespace foxgrid::detail::cpu
