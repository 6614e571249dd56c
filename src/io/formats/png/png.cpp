#include "io/formats/png/png.hpp"

#include <zlib.h>

#include <new>

#include "io/stream/joint_files.hpp"

namespace foxgrid::detail {
namespace {

std::string png_word(std::int64_t number) {
  return Encoding{ItemType::i32, std::endian::big}(std::array{number});
}

std::string png_chunk(const std::string& kind, const std::string& content) {
  const std::string body = kind + content;
  return png_word(std::ssize(content)) + body + png_word(crc_after(0, body));
}

}  // namespace

std::string encode_png(const Picture& picture) {
  std::vector<Bytef> lines;
  for (auto row = picture.pixels.begin(); row != picture.pixels.end(); row += picture.width) {
    lines.push_back(0);  // no filter
    lines.insert(lines.end(), row, row + picture.width);
  }
  uLongf size = compressBound(lines.size());
  std::string packed(size, '\0');
  if (compress(reinterpret_cast<Bytef*>(packed.data()), &size, lines.data(), lines.size()) !=
      Z_OK) {
    throw std::bad_alloc();
  }
  packed.resize(size);
  std::string palette;
  for (const Colour& colour : picture.palette) palette.append(colour.begin(), colour.end());
  // Eight bits, a palette, and the plain compression, filtering and order of lines.
  const std::string kind{8, 3, 0, 0, 0};
  std::string file = "\x89PNG\r\n\x1a\n";
  file += png_chunk("IHDR", png_word(picture.width) + png_word(picture.height) + kind);
  return file + png_chunk("PLTE", palette) + png_chunk("IDAT", packed) + png_chunk("IEND", "");
}

}  // namespace foxgrid::detail
