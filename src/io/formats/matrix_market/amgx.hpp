// AMGX's Matrix Market, in which the diagonal, b and a guess may follow the entries.
#pragma once

#include "io/formats/matrix_market/market_header.hpp"

namespace foxgrid::detail {

// Collective. The stream stands after the header.
std::unique_ptr<Source> open_amgx(Runtime& runtime, InputFile file, const MarketHeader& header,
                                  const InputOptions& options);

}  // namespace foxgrid::detail
