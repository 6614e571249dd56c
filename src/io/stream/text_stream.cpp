#include "io/stream/text_stream.hpp"

#include <algorithm>
#include <utility>

#include "io/stream/tokens.hpp"
#include "kernels/base/failure.hpp"

namespace foxgrid::detail {

TextStream::TextStream(std::string name, ByteStream bytes)
    : name_(std::move(name)), bytes_(std::move(bytes)) {
  refill();
  if (buffer_.starts_with("\xef\xbb\xbf")) {
    start_ = 3;
    offset_ = 3;
  } else if (buffer_.starts_with("\xff\xfe") || buffer_.starts_with("\xfe\xff")) {
    utf16_low_byte_ = buffer_[0] == '\xff' ? 0 : 1;
    narrow_utf16(0);
    start_ = 1;
  }
  const std::size_t end = buffer_.find_first_of("\r\n");
  const std::size_t next = buffer_.find_first_not_of('\r', end);
  if (next != std::string::npos && next > end && buffer_[next] != '\n') newline_ = '\r';
}

bool TextStream::refill() {
  constexpr std::int64_t chunk = 1 << 18;
  buffer_.erase(0, std::exchange(start_, 0));
  const std::size_t before = buffer_.size();
  const bool more = bytes_.read(buffer_, chunk) > 0;
  if (utf16_low_byte_) narrow_utf16(before);
  return more;
}

void TextStream::narrow_utf16(std::size_t from) {
  std::size_t kept = from;
  for (std::size_t i = from; i + 1 < buffer_.size(); i += 2) {
    const bool ascii = buffer_[i + 1 - *utf16_low_byte_] == 0;
    buffer_[kept++] = ascii ? buffer_[i + *utf16_low_byte_] : '?';
  }
  buffer_.resize(kept);
}

std::string TextStream::lines(std::int64_t bytes) {
  std::size_t searched = bytes - 1;
  std::size_t end = 0;
  while ((end = peek().find(newline_, searched)) == std::string_view::npos) {
    searched = std::max(searched, peek().size());
    if (std::ssize(peek()) > bytes + longest_line) {
      throw bad_input("{} has a line of more than {} bytes", name_, longest_line);
    }
    if (!refill()) break;
  }
  std::string text(end == std::string_view::npos ? peek() : peek().substr(0, end + 1));
  start_ += text.size();
  offset_ += std::ssize(text);
  count_filler(text);
  return text;
}

// Looks only at the two ends of a piece, as one is too short to hold a whole run over the limit.
void TextStream::count_filler(std::string_view lines) {
  const auto is_filler = [](std::string_view line) {
    const auto* mark = std::find_if(line.begin(), line.end(),
                                    [](char c) { return !is_blank(c) && c != ',' && c != ';'; });
    return mark == line.end() || *mark == '%' || *mark == '#';
  };
  const auto add = [&](std::string_view line) {
    filler_bytes_ += std::ssize(line);
    if (++filler_lines_ <= most_filler_lines && filler_bytes_ <= most_filler_bytes) return;
    throw bad_input(
        "{} has more than {} lines or {} MiB of blank lines and comments in a row; remove them",
        name_, most_filler_lines, most_filler_bytes >> 20);
  };
  while (!lines.empty()) {
    const std::string_view line =
        lines.substr(0, std::min(lines.find(newline_), lines.size() - 1) + 1);
    if (!is_filler(line)) break;
    add(line);
    lines.remove_prefix(line.size());
  }
  if (lines.empty()) return;
  filler_lines_ = filler_bytes_ = 0;
  while (lines.size() > 1) {
    const std::string_view line = lines.substr(lines.rfind(newline_, lines.size() - 2) + 1);
    if (!is_filler(line)) break;
    add(line);
    lines.remove_suffix(line.size());
  }
}

std::string TextStream::words(std::int64_t bytes, std::string_view separators) {
  while (std::ssize(peek()) < bytes + long_line && refill()) continue;
  const std::string_view text = peek().substr(0, bytes + long_line);
  const std::size_t line_start = text.rfind(newline_) + 1;
  // Right after a number's separator, so that an empty cell is never the last of its piece.
  const std::size_t number_end =
      text.find_last_not_of(std::string(separators) + " \t", text.find_last_of(separators));
  const std::size_t cut = text.find_first_of(separators, number_end) + 1;
  const bool must_cut = std::ssize(text) == bytes + long_line && std::cmp_less(line_start, bytes);
  if (!must_cut || cut <= line_start || text.find_first_of("#%", line_start) < cut)
    return lines(bytes);
  return this->bytes(static_cast<std::int64_t>(cut));
}

std::string TextStream::bytes(std::int64_t count) {
  while (std::ssize(peek()) < count && refill()) continue;
  std::string taken(peek().substr(0, count));
  start_ += taken.size();
  offset_ += std::ssize(taken);
  return taken;
}

std::optional<std::string> TextStream::line() {
  std::string text = lines(1);
  if (text.empty()) return std::nullopt;
  if (text.back() == newline_) text.pop_back();
  return text;
}

}  // namespace foxgrid::detail
