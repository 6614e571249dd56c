// The kernels that check_machine_code.sh reads: each size of builtin item, and each kind of rule.
#include "kernels/cuda/partition.cuh"
#include "kernels/cuda/scan.cuh"
#include "kernels/primitives/builtin_kernels.hpp"

namespace foxgrid::detail::cuda {

struct Odd {
  unsigned char bytes[3];
};

template class Scan<std::uint8_t, std::uint8_t, Extreme<std::uint8_t, true>>;
template class Scan<std::int16_t, std::int64_t, Sum<std::int64_t>>;
template class Scan<float, float, Sum<float>>;
template class Scan<std::int64_t, std::int64_t, Sum<std::int64_t>>;
template class Partition<std::uint8_t, IfRule<1, InInterval<std::uint8_t>>>;
template class Partition<std::uint16_t, UniqueRule<Equal>>;
template class Partition<Odd, FlagRule<2>>;
template class Partition<std::uint32_t, IfRule<2, InInterval<std::uint32_t>>>;
template class Partition<double, ThreeWayRule<InInterval<double>, InInterval<double>>>;

}  // namespace foxgrid::detail::cuda
