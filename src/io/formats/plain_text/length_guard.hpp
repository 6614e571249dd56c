#pragma once

#include <array>

#include "io/formats/plain_text/number_text.hpp"
#include "io/stream/size_limit.hpp"

namespace foxgrid::detail {

// Stops the reading of a text without a banner once no layout could make it fit its use. Such a
// text declares no size, so all there is to go by is the numbers so far.
class LengthGuard {
 public:
  LengthGuard(const Communicator& comm, SizeLimit limit) : comm_(comm), limit_(limit) {}

  // Collective. For after each round. `first` is the text's first run of lines, as far as it goes.
  void check(NumberText& text, const LineRun& first);

 private:
  [[nodiscard]] bool declares_fitting_sizes(const NumberText& text, const LineRun& first) const;
  [[nodiscard]] double most_triplets(NumberText& text);

  const Communicator& comm_;
  SizeLimit limit_;
  // The largest row and column index, if the lines are triplets. Infinite if they cannot be.
  std::array<double, 2> last_index_{};
  std::size_t pieces_seen_ = 0;
};

}  // namespace foxgrid::detail
