// Highway includes this file once for each target. Only targets with fused multiply-add and a
// fixed vector length are built, and the portable one, which calls std::fma.
#define HWY_COMPILE_ALL_ATTAINABLE
#define HWY_DISABLED_TARGETS ~(HWY_AVX3 | HWY_AVX2 | HWY_NEON | HWY_EMU128 | HWY_SCALAR)

#include "kernels/cpu/leaf_kernels.hpp"

#include <bit>
#include <cmath>
#include <cstring>
#include <vector>

#include "kernels/base/failure.hpp"
#include "kernels/base/leaves.hpp"
#include "kernels/cpu/cpu_device.hpp"
#include "kernels/direct/pivoting.hpp"
#include "kernels/direct/substitution.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/leaf_kernels.cpp"
#include <hwy/foreach_target.h>

#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace foxgrid::detail::cpu::HWY_NAMESPACE {

#include "kernels/cpu/simd_arithmetic.inc"

#include "kernels/cpu/simd_dense.inc"
#include "kernels/cpu/simd_gemm.inc"
#include "kernels/cpu/simd_move.inc"
#include "kernels/cpu/simd_sparse.inc"
#include "kernels/cpu/simd_vector.inc"

#include "kernels/cpu/simd_fronts.inc"
#include "kernels/cpu/simd_steps.inc"

template <class T>
constexpr LeafKernels<T> leaf_kernels{dot<T>,
                                      update_residual<T>,
                                      update_direction<T>,
                                      correct<T>,
                                      axpy<T>,
                                      update<T>,
                                      row_steps<T>(static_cast<RowStep*>(nullptr)),
                                      basis_dots<T>,
                                      add_combination<T>,
                                      sliced_product<T>,
                                      panel_product<T>,
                                      add_partials<T>,
                                      HWY_TARGET == HWY_AVX3,
                                      gemm_kernels<T>,
                                      front_loops<T>};

extern const SimdKernels kernels;
constexpr SimdKernels kernels{leaf_kernels<float>, leaf_kernels<double>, moves};

}  // namespace foxgrid::detail::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace foxgrid::detail {
namespace {

struct Target {
  std::string name;
  const cpu::SimdKernels* kernels;
};

std::vector<Target> usable_targets() {
  std::vector<Target> targets;
  [[maybe_unused]] const auto supported = hwy::SupportedTargets();
#if HWY_TARGETS & HWY_AVX3
  if ((supported & HWY_AVX3) != 0) targets.push_back({"avx512", &cpu::N_AVX3::kernels});
#endif
#if HWY_TARGETS & HWY_AVX2
  if ((supported & HWY_AVX2) != 0) targets.push_back({"avx2", &cpu::N_AVX2::kernels});
#endif
#if HWY_TARGETS & HWY_NEON
  if ((supported & HWY_NEON) != 0) targets.push_back({"neon", &cpu::N_NEON::kernels});
#endif
#if HWY_TARGETS & HWY_EMU128
  targets.push_back({"portable", &cpu::N_EMU128::kernels});
#elif HWY_TARGETS & HWY_SCALAR
  targets.push_back({"portable", &cpu::N_SCALAR::kernels});
#endif
  return targets;
}

}  // namespace

std::vector<std::string> available_simd() {
  std::vector<std::string> names;
  for (const Target& target : usable_targets()) names.push_back(target.name);
  return names;
}

const cpu::SimdKernels& cpu::simd_kernels(const std::string& simd) {
  std::string choices = "auto";
  for (const Target& target : usable_targets()) {
    if (target.name == simd) return *target.kernels;
    choices += ", " + target.name;
  }
  throw machine_failure("this CPU has no instruction set '{}'; the choices are {}", simd, choices);
}

}  // namespace foxgrid::detail
#endif
