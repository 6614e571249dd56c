#include "io/stream/binary_file.hpp"

#include <algorithm>

namespace foxgrid::detail {

BinaryFile::BinaryFile(const Communicator& comm, InputFile file, SizeLimit limit)
    : comm_(comm),
      object_(file.object),
      limit_(limit),
      file_(comm, std::move(file)),
      readers_(file_.is_shared() ? comm.size() : 1) {
  on_readers([&] { bytes_ = std::make_shared<RangeFile>(path()); });
}

std::string BinaryFile::bytes_at(std::int64_t offset, std::int64_t count) const {
  std::string bytes;
  bytes_->read(bytes, offset, std::clamp<std::int64_t>(size() - offset, 0, count));
  return bytes;
}

void BinaryFile::on_readers(const std::function<void()>& work) const {
  agree(comm_, [&] {
    if (comm_.rank() < readers_) work();
  });
}

std::vector<std::int64_t> BinaryFile::tally_blocks(
    const Blocks& blocks, int width,
    const std::function<void(Range items, std::int64_t* numbers)>& measure) const {
  std::vector<std::int64_t> numbers(blocks.count() * width);
  // The lowest rank has the earliest blocks, so the first fault in the file is the one reported.
  on_readers([&] {
    const Range own = even_share(blocks.count(), comm_.rank(), readers_);
    for (std::int64_t block = own.first; block < own.last; ++block) {
      measure(blocks[block], &numbers[block * width]);
    }
  });
  comm_.reduce(std::span(numbers), MPI_SUM);
  return numbers;
}

}  // namespace foxgrid::detail
