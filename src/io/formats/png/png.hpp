#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <vector>

namespace foxgrid::detail {

using Colour = std::array<std::uint8_t, 3>;  // red, green and blue

struct Picture {
  std::int64_t width = 0;
  std::int64_t height = 0;
  std::vector<Colour> palette;
  std::vector<std::uint8_t> pixels = {};  // places in the palette, row after row
};

// The bytes of a PNG file.
std::string encode_png(const Picture& picture);

}  // namespace foxgrid::detail
