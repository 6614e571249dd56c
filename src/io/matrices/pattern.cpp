#include "io/matrices/pattern.hpp"

#include <algorithm>
#include <cmath>

#include "io/formats/png/png.hpp"
#include "mpi/agreement.hpp"

namespace foxgrid::detail {
namespace {

constexpr std::int64_t picture_side = 768;
// A thin matrix is drawn wider than it is, or there would be nothing to see.
constexpr std::int64_t thinnest_side = 96;

// Each count as one of `levels` shades from 1 up, or as 0 if it is.
std::vector<int> shades_of(const std::vector<std::int64_t>& counts, int levels) {
  std::int64_t most = 1;
  for (const std::int64_t count : counts) most = std::max(most, count);
  std::vector<int> shades(counts.size());
  std::transform(counts.begin(), counts.end(), shades.begin(), [&](std::int64_t count) {
    const double share = static_cast<double>(count) / static_cast<double>(most);
    return static_cast<int>(std::ceil(levels * std::sqrt(share)));
  });
  return shades;
}

// White, so many blues from light to dark, and grey.
std::vector<Colour> blue_palette(int levels) {
  std::vector<Colour> palette{{255, 255, 255}};
  for (int level = 1; level <= levels; ++level) {
    const auto mix = [&](int light, int dark) {
      return static_cast<std::uint8_t>(light + (dark - light) * level / levels);
    };
    palette.push_back({mix(110, 8), mix(170, 32), mix(220, 96)});
  }
  palette.push_back({160, 160, 160});
  return palette;
}

}  // namespace

Pattern::Pattern(const Communicator& comm, std::int64_t rows, std::int64_t cols,
                 std::int64_t first_row, const Csr<double>& own) {
  if (rows == 0 || cols == 0) return;
  const std::int64_t square = ceil_div(std::max(rows, cols), picture_side);
  const std::int64_t cell_rows = std::clamp<std::int64_t>(rows / thinnest_side, 1, square);
  const std::int64_t cell_cols = std::clamp<std::int64_t>(cols / thinnest_side, 1, square);
  height_ = ceil_div(rows, cell_rows);
  width_ = ceil_div(cols, cell_cols);
  agree(comm, [&] { counts_.resize(height_ * width_); });
  for (std::int64_t i = 0; i < own.rows(); ++i) {
    std::int64_t* line = &counts_[(first_row + i) / cell_rows * width_];
    for_each_nonzero(own, i, [&](std::int64_t col, double) { ++line[col / cell_cols]; });
  }
  comm.reduce(std::span(counts_), MPI_SUM);
}

std::string Pattern::as_text() const {
  constexpr std::int64_t most_lines = 24;
  constexpr std::int64_t fewest_lines = 4;
  constexpr std::string_view marks = " .:*#";
  if (counts_.empty()) return "";
  const std::int64_t square = ceil_div(std::max(height_, width_), most_lines);
  const std::int64_t tall = std::clamp<std::int64_t>(height_ / fewest_lines, 1, square);
  const std::int64_t wide = std::clamp<std::int64_t>(width_ / fewest_lines, 1, square);
  const std::int64_t width = ceil_div(width_, wide);
  std::vector<std::int64_t> counts(ceil_div(height_, tall) * width);
  for (std::int64_t c = 0; c < std::ssize(counts_); ++c) {
    counts[c / width_ / tall * width + c % width_ / wide] += counts_[c];
  }
  const std::vector<int> shades = shades_of(counts, marks.size() - 1);
  // Two characters make a square.
  const std::string rule = fmt::format("+{}+\n", std::string(2 * width, '-'));
  std::string text = rule;
  for (std::int64_t c = 0; c < std::ssize(shades); ++c) {
    if (c % width == 0) text += '|';
    text.append(2, marks[shades[c]]);
    if ((c + 1) % width == 0) text += "|\n";
  }
  return text + rule;
}

std::string Pattern::as_png() const {
  constexpr int levels = 32;
  constexpr std::int64_t margin = 4;  // a frame, and white within it
  const auto zoom_for = [&](std::int64_t cells) {
    constexpr std::int64_t most = 32;
    const std::int64_t longer = std::max({height_, width_, std::int64_t{1}});
    const std::int64_t to_be_seen = thinnest_side / std::max<std::int64_t>(cells, 1);
    return std::min(most, std::max(picture_side / longer, to_be_seen));
  };
  const std::int64_t tall = zoom_for(height_);
  const std::int64_t wide = zoom_for(width_);
  const std::int64_t gap = std::min(tall, wide) >= 6 ? 1 : 0;  // so that entries can be counted

  Picture picture{width_ * wide + 2 * margin, height_ * tall + 2 * margin, blue_palette(levels)};
  picture.pixels.assign(picture.width * picture.height, levels + 1);
  const auto fill = [&](std::int64_t top, std::int64_t left, std::int64_t height,
                        std::int64_t width, int colour) {
    for (std::int64_t y = top; y < top + height; ++y) {
      std::fill_n(&picture.pixels[y * picture.width + left], width, colour);
    }
  };
  fill(1, 1, picture.height - 2, picture.width - 2, 0);
  const std::vector<int> shades = shades_of(counts_, levels);
  for (std::int64_t c = 0; c < std::ssize(shades); ++c) {
    fill(margin + c / width_ * tall, margin + c % width_ * wide, tall - gap, wide - gap, shades[c]);
  }
  return encode_png(picture);
}

}  // namespace foxgrid::detail
