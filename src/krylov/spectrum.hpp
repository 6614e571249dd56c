#pragma once

#include <functional>
#include <vector>

#include "krylov/lanczos.hpp"
#include "linalg/operator.hpp"

namespace foxgrid::detail {

// Collective. Of D^-1 A, from CG on a load that depends on the row numbers alone. It stops early
// once CG has converged. A free body's zeros are left out. `inverse_diagonal` is padded, and may
// have zeros for rows to ignore.
template <class T>
Spectrum estimate_spectrum(Operator<T>& a, const std::vector<T>& inverse_diagonal, int most_steps);

// Collective. The same in two parts: the result is called once, and allocates nothing on the
// device. It borrows the arguments, and reads the operator's values only then.
template <class T>
std::function<Spectrum()> prepare_spectrum(Operator<T>& a, DeviceSpan<const T> inverse_diagonal,
                                           int most_steps);

}  // namespace foxgrid::detail
