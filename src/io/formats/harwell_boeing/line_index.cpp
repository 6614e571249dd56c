#include "io/formats/harwell_boeing/line_index.hpp"

#include <algorithm>

namespace foxgrid::detail {

LineIndex::LineIndex(const BinaryFile& file, std::int64_t first, std::int64_t lines_before,
                     char newline)
    : file_(file),
      first_(first),
      newline_(newline),
      blocks_(Blocks::of(file.size() - first, 1 << 16)),
      lines_before_{lines_before} {
  const std::vector<std::int64_t> counts =
      file.tally_blocks(blocks_, 2, [&](Range bytes, std::int64_t* found) {
        found[1] = scan(bytes, 0, [&](const Card&) { ++found[0]; });
      });
  for (std::size_t i = 0; i < counts.size(); i += 2) {
    cards_before_.push_back(cards_before_.back() + counts[i]);
    lines_before_.push_back(lines_before_.back() + counts[i + 1]);
  }
}

void LineIndex::visit(Range wanted, const std::function<void(const Card&)>& take) const {
  std::int64_t block = std::upper_bound(cards_before_.begin(), cards_before_.end(), wanted.first) -
                       cards_before_.begin() - 1;
  for (; block < blocks_.count() && cards_before_[block] < wanted.last; ++block) {
    std::int64_t index = cards_before_[block];
    scan(blocks_[block], lines_before_[block], [&](const Card& card) {
      if (wanted.contains(index++)) take(card);
    });
  }
}

std::int64_t LineIndex::scan(Range bytes, std::int64_t lines_before,
                             const std::function<void(const Card&)>& take) const {
  constexpr std::size_t longest_card = 4096;
  // A line starts after a newline, so the byte before the range counts.
  const std::int64_t offset = first_ + bytes.first - 1;
  const std::string buffer = file_.bytes_at(offset, bytes.size() + std::int64_t{longest_card} + 2);
  const std::string_view text = buffer;
  std::int64_t line = lines_before;
  for (std::size_t before = text.find(newline_); before < static_cast<std::size_t>(bytes.size());) {
    const std::size_t end = text.find(newline_, before + 1);
    const std::string_view whole = text.substr(before + 1, end - before - 1);
    if (whole.size() > longest_card) {
      throw bad_input("{}, byte {}: the line is longer than {} bytes", file_.name(),
                      offset + before + 1, longest_card);
    }
    const Card card{whole.substr(0, whole.find_last_not_of(" \t\r\x1a") + 1), ++line,
                    end != std::string_view::npos};
    if (!card.text.empty()) take(card);
    before = end;
  }
  return line - lines_before;
}

}  // namespace foxgrid::detail
