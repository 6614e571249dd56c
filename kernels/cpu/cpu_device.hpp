#pragma once

#include <memory>
#include <string>
#include <vector>

#include "kernels/device.hpp"

namespace foxgrid::detail {

// The instruction sets that both this build and this CPU have, best first.
std::vector<std::string> available_simd();

// `simd` is one of available_simd(), or "auto" for the best. Threads that `give_way` rest while
// other programs hold the cores.
std::unique_ptr<Device> make_cpu_device(int threads, const std::string& simd,
                                        bool give_way = false);

}  // namespace foxgrid::detail
