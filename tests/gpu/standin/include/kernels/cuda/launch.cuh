// The stand-in's twin of kernels/cuda/launch.cuh.
#pragma once

#include <type_traits>
#include <utility>

#include "gpu/standin/language.hpp"
#include "kernels/cuda/stream.hpp"

// NOLINTNEXTLINE(bugprone-macro-parentheses)
#define FOXGRID_SHARED(Type, name) Type& name = ::foxgrid::standin::shared<Type>(__COUNTER__)

#define FOXGRID_UNROLL

namespace foxgrid::standin {

template <class T>
T& shared(int key) {
  static_assert(std::is_trivially_default_constructible_v<T> && alignof(T) <= 256);
  return *static_cast<T*>(shared_object(key, sizeof(T)));
}

template <class... Parameters>
std::function<void()> with_arguments(void (*kernel)(Parameters...),
                                     std::type_identity_t<Parameters>... arguments) {
  static_assert((std::is_trivially_copyable_v<Parameters> && ...), "a GPU gets only their bytes");
  return [=] { kernel(arguments...); };
}

}  // namespace foxgrid::standin

namespace foxgrid::detail::cuda {

template <class... Parameters, class... Arguments>
void launch(void (*kernel)(Parameters...), int blocks, int threads, Stream& on,
            Arguments&&... arguments) {
  if (blocks == 0) return;
  check(standin::queue_kernel(
      blocks, threads, native(on),
      standin::with_arguments(kernel, std::forward<Arguments>(arguments)...)));
}

// As few as can be, so that blocks take several leaves in small tests too.
template <class... Parameters>
int occupancy(void (* /*kernel*/)(Parameters...), int /*threads*/, Stream& /*on*/) {
  return 1;
}

}  // namespace foxgrid::detail::cuda
