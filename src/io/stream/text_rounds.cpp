#include "io/stream/text_rounds.hpp"

#include <algorithm>

#include "mpi/delivery.hpp"

namespace foxgrid::detail {

TextRounds::TextRounds(const Communicator& comm, const std::string& path,
                       std::unique_ptr<TextStream> stream, std::int64_t lines_read,
                       std::int64_t piece_bytes, std::string separators)
    : comm_(comm),
      name_(display_name(path)),
      stream_(std::move(stream)),
      separators_(std::move(separators)),
      lines_read_(lines_read),
      piece_bytes_(piece_bytes) {
  if (comm.rank() == 0) {
    unread_ = {stream_->offset(), stream_->plain_size().value_or(-1)};
    newline_ = stream_->newline();
  }
  comm.broadcast(unread_, 0);
  comm.broadcast(newline_, 0);
  start_ = unread_.first;
  if (unread_.size() < 0 || !separators_.empty()) return;
  if (comm.any(file_.emplace(path).size() != unread_.last)) {
    file_.reset();
  } else {
    stream_.reset();
  }
}

bool TextRounds::order_by_rank() {
  if (!file_) return false;
  const Range share = even_share(unread_.size(), comm_.rank(), comm_.size());
  own_ = {unread_.first + share.first, unread_.first + share.last};
  return true;
}

std::optional<TextPiece> TextRounds::next() {
  if (own_) return read_on(*own_);
  std::optional<std::string> text = file_ ? read_own_range() : deal();
  if (!text) return std::nullopt;
  const std::int64_t lines = std::count(text->begin(), text->end(), newline_);
  const std::int64_t first_line = lines_read_ + comm_.sum_before(lines) + 1;
  lines_read_ += comm_.reduced(lines, MPI_SUM);
  return TextPiece{std::move(*text), newline_, first_line};
}

std::optional<TextPiece> TextRounds::read_on(Range& own) {
  if (!comm_.any(!own.empty())) return std::nullopt;
  const Range bytes{own.first, std::min(own.last, own.first + piece_bytes_)};
  own.first = bytes.last;
  TextPiece piece{"", newline_, 1};
  agree(comm_, [&] { piece.text = lines_starting_in(bytes); });
  return piece;
}

std::optional<std::string> TextRounds::read_own_range() {
  if (unread_.empty()) return std::nullopt;
  const std::int64_t bytes = std::min(unread_.size(), piece_bytes_ * comm_.size());
  const Range own = even_share(bytes, comm_.rank(), comm_.size());
  std::string text;
  agree(comm_, [&] {
    text = lines_starting_in({unread_.first + own.first, unread_.first + own.last});
  });
  unread_.first += bytes;
  return text;
}

std::string TextRounds::lines_starting_in(Range bytes) const {
  if (bytes.empty()) return {};
  // A line starts after a newline, so the byte before the range counts. Before the first line
  // there may be a byte order mark instead.
  const bool is_first = bytes.first == start_;
  std::string text = is_first ? std::string(1, newline_) : "";
  const std::int64_t from = is_first ? bytes.first : bytes.first - 1;
  text.reserve(bytes.size() + 4096);
  file_->read(text, from, bytes.last - from);
  const std::size_t start = text.find(newline_);
  if (start >= text.size() - 1) return {};

  std::int64_t offset = bytes.last;
  std::size_t searched = text.size() - 1;
  std::size_t end = 0;
  while ((end = text.find(newline_, searched)) == std::string::npos && offset < unread_.last) {
    if (offset - bytes.last > longest_line) {
      throw bad_input("{} has a line of more than {} bytes", name_, longest_line);
    }
    searched = text.size();
    const std::int64_t more = std::min<std::int64_t>(1024, unread_.last - offset);
    file_->read(text, offset, more);
    offset += more;
  }
  if (end != std::string::npos) text.resize(end + 1);
  text.erase(0, start + 1);
  return text;
}

std::optional<std::string> TextRounds::deal() {
  Mail<char> pieces;
  agree(comm_, [&] {
    if (comm_.rank() != 0) return;
    const std::int64_t bytes = std::max<std::int64_t>(1, piece_bytes_ / comm_.size());
    for (int rank = 0; rank < comm_.size(); ++rank) {
      const std::string text =
          separators_.empty() ? stream_->lines(bytes) : stream_->words(bytes, separators_);
      if (text.empty()) break;
      const std::int64_t first = std::ssize(pieces.items);
      pieces.items.insert(pieces.items.end(), text.begin(), text.end());
      pieces.parcels.push_back({rank, {first, std::ssize(pieces.items)}});
    }
  });
  if (!comm_.any(!pieces.items.empty())) return std::nullopt;
  const Mail<char> own = deliver(comm_, std::move(pieces));
  return std::string(own.items.begin(), own.items.end());
}

}  // namespace foxgrid::detail
