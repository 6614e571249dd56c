#pragma once

#include <memory>
#include <string>
#include <vector>

#include "kernels/device.hpp"

namespace foxgrid::detail {

// The instruction sets that both this build and this CPU have, best first.
std::vector<std::string> available_simd();

// `simd` is one of available_simd(), or "auto" for the best.
std::unique_ptr<Device> make_cpu_device(int threads, const std::string& simd);

}  // namespace foxgrid::detail
