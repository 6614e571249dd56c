#include "io/formats/plain_text/length_guard.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "mpi/agreement.hpp"

namespace foxgrid::detail {

void LengthGuard::check(NumberText& text, const LineRun& first) {
  const std::int64_t n = limit_.vector_length;
  const auto count = static_cast<double>(text.count());
  if (limit_.most_values > 0) agree(comm_, [&] { limit_.check_count(text.name(), count); });
  if (n == 0 || text.count() <= n + SizeLimit::slack) return;

  // A line is a row with a value for each load case, or else the one vector.
  const auto width = static_cast<double>(first.width);
  const bool is_one_long_line = first.width > n + SizeLimit::slack;
  if (!is_one_long_line && count <= static_cast<double>(n) * width + SizeLimit::slack) return;
  if (declares_fitting_sizes(text, first)) return;
  if (first.width == 3 && count <= 3 * most_triplets(text) + SizeLimit::slack) return;
  throw refusal("size mismatch: the matrix has {} rows, but {} has far more {}", n, text.name(),
                is_one_long_line ? "values on its first line" : "values in a column");
}

// Whether it starts as a sized matrix of the right length does, or as CSR text.
bool LengthGuard::declares_fitting_sizes(const NumberText& text, const LineRun& first) const {
  const std::optional<std::int64_t> a = text.count_at(0);
  const std::optional<std::int64_t> b = text.count_at(1);
  if (!a || !b) return false;
  if (first.width == 1 && first.count == 1 && *b <= 1) return true;
  return *a == limit_.vector_length || (*a == 1 && *b == limit_.vector_length);
}

double LengthGuard::most_triplets(NumberText& text) {
  constexpr double most_repeats = 64;  // of an entry, on average
  for (; pieces_seen_ < text.pieces().size(); ++pieces_seen_) {
    const NumberText::Piece& piece = text.pieces()[pieces_seen_];
    std::int64_t position = piece.first;
    for (const double number : piece.numbers) {
      const std::int64_t field = position++ % 3;
      if (field == 2) continue;
      last_index_[field] = is_count(number) ? std::max(last_index_[field], number)
                                            : std::numeric_limits<double>::infinity();
    }
  }
  comm_.reduce(std::span<double>(last_index_), MPI_MAX);
  const auto n = static_cast<double>(limit_.vector_length);
  if (last_index_[0] > n || std::isinf(last_index_[1])) return 0;
  return most_repeats * n * (last_index_[1] + 1);
}

}  // namespace foxgrid::detail
