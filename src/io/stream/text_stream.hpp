#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "io/stream/byte_stream.hpp"

namespace foxgrid::detail {

// Keeps a file that is not text from filling the memory.
inline constexpr std::int64_t longest_line = std::int64_t{64} << 20;

// A line that is shorter than this is never cut.
inline constexpr std::int64_t long_line = std::int64_t{64} << 10;

// The most blank lines and comments that may follow one another. A small gzip can hold billions.
inline constexpr std::int64_t most_filler_lines = std::int64_t{1} << 23;
inline constexpr std::int64_t most_filler_bytes = 2 * longest_line;

// One rank's way through a text, in whole lines. A byte order mark is dropped, and UTF-16 becomes
// ASCII. Lines end in LF, or in CR if the first one does; a CR before an LF stays in the line.
class TextStream {
 public:
  explicit TextStream(const std::string& path)
      : TextStream(display_name(path), ByteStream::open(path)) {}
  TextStream(std::string name, ByteStream bytes);

  // Some of what comes next.
  [[nodiscard]] std::string_view peek() const { return std::string_view(buffer_).substr(start_); }
  // Makes that more than two long lines, or all that is left.
  void look_ahead() {
    while (std::ssize(peek()) <= 2 * long_line && refill()) continue;
  }
  // Without its end. Empty at the end of the text.
  std::optional<std::string> line();
  // At least `bytes` of whole lines, or what is left.
  std::string lines(std::int64_t bytes);
  // The same, but a very long line may be cut after one of the `separators`, outside a comment.
  std::string words(std::int64_t bytes, std::string_view separators);
  // So many bytes, or what is left, for content that has turned out to be binary.
  std::string bytes(std::int64_t count);

  [[nodiscard]] char newline() const { return newline_; }
  // The bytes taken so far, and the file's size if those are offsets in it.
  [[nodiscard]] std::int64_t offset() const { return offset_; }
  [[nodiscard]] std::optional<std::int64_t> plain_size() const {
    return utf16_low_byte_ ? std::nullopt : bytes_.plain_size();
  }

  [[nodiscard]] std::optional<std::int64_t> most_bytes() const { return bytes_.most_bytes(); }

 private:
  bool refill();
  void narrow_utf16(std::size_t from);
  void count_filler(std::string_view lines);

  std::string name_;
  ByteStream bytes_;
  std::string buffer_;
  std::size_t start_ = 0;
  std::int64_t offset_ = 0;
  char newline_ = '\n';
  // Of the blank lines and comments since the last other line.
  std::int64_t filler_lines_ = 0;
  std::int64_t filler_bytes_ = 0;
  std::optional<int> utf16_low_byte_;
};

}  // namespace foxgrid::detail
