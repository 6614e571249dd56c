#include "io/formats/plain_text/parsed_numbers.hpp"

#include "mpi/delivery.hpp"

namespace foxgrid::detail {

void ParsedNumbers::for_each_run(
    Range positions, const std::function<void(Range within, std::int64_t width)>& visit) const {
  for (const Piece& piece : pieces_) {
    std::int64_t first = piece.first;
    for (const LineRun& run : piece.runs) {
      const Range within = overlap(positions, {first, first + run.width * run.count});
      if (!within.empty()) visit(within, run.width);
      first += run.width * run.count;
    }
  }
}

void ParsedNumbers::add_round(std::span<const double> numbers, std::vector<LineRun> runs) {
  const std::int64_t first = count_ + comm_.sum_before(std::ssize(numbers));
  count_ += comm_.reduced(std::ssize(numbers), MPI_SUM);
  agree(comm_, [&] {
    pieces_.push_back({first, {numbers.begin(), numbers.end()}, std::move(runs)});
  });
}

std::optional<std::int64_t> ParsedNumbers::count_at(std::int64_t position) const {
  std::int64_t found = -1;
  for (const Piece& piece : pieces_) {
    if (!piece.positions().contains(position)) continue;
    const double value = piece.numbers[position - piece.first];
    if (is_count(value)) found = static_cast<std::int64_t>(value);
  }
  found = comm_.reduced(found, MPI_MAX);
  return found < 0 ? std::nullopt : std::optional(found);
}

std::int64_t ParsedNumbers::line_of(std::int64_t position) const {
  std::int64_t line = 0;
  for (const Piece& piece : pieces_) {
    std::int64_t within = position - piece.first;
    for (auto run = piece.runs.begin(); run != piece.runs.end() && within >= 0; ++run) {
      if (within < run->width * run->count) line = run->line + within / run->width;
      within -= run->width * run->count;
    }
  }
  return comm_.reduced(line, MPI_MAX);
}

PageList<double> ParsedNumbers::gather(std::int64_t first, const RowPartition& shares) const {
  PageList<double> own;
  agree(comm_, [&] { own.reserve(shares.of(comm_.rank()).size()); });
  for (const Piece& piece : pieces_) {
    const std::int64_t start = piece.first - first;
    const Range held = overlap({start, start + std::ssize(piece.numbers)}, {0, shares.total()});
    if (!comm_.any(!held.empty())) continue;
    Mail<double> mail;
    agree(comm_, [&] {
      const Range ranks = shares.owners(held);
      for (auto rank = static_cast<int>(ranks.first); rank < ranks.last; ++rank) {
        const Range part = overlap(held, shares.of(rank));
        if (part.empty()) continue;
        const auto from = piece.numbers.begin() + (part.first - start);
        mail.items.insert(mail.items.end(), from, from + part.size());
        mail.parcels.push_back({rank, {part.first - held.first, part.last - held.first}});
      }
    });
    mail = deliver(comm_, std::move(mail));
    own.insert(own.end(), mail.items.begin(), mail.items.end());
  }
  return own;
}

void ParsedNumbers::release(Range positions) {
  for (Piece& piece : pieces_) {
    if (piece.first >= positions.first && piece.positions().last <= positions.last) {
      piece.numbers = PageList<double>();
    }
  }
}

void ParsedNumbers::refuse_first(const std::optional<Fault>& fault) const {
  const std::int64_t position = comm_.reduced(fault ? fault->position : count_, MPI_MIN);
  if (position == count_) return;
  const std::int64_t line = line_of(position);
  agree(comm_, [&] {
    if (fault && fault->position == position)
      throw bad_input("{}, line {}: {}", name_, line, fault->cause);
  });
}

}  // namespace foxgrid::detail
