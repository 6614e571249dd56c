#include "io/stream/archive_reader.hpp"

#include "kernels/base/failure.hpp"

namespace foxgrid::detail {

ArchiveReader::ArchiveReader(std::string subject, void (*support)(archive*),
                             std::function<std::string()> next_piece)
    : subject_(std::move(subject)), next_piece_(std::move(next_piece)) {
  if (!archive_) throw std::bad_alloc();
  support(archive_.get());
  check(archive_read_open(archive_.get(), this, nullptr, supply, nullptr));
}

archive_entry* ArchiveReader::next() {
  archive_entry* entry = nullptr;
  const int code = archive_read_next_header(archive_.get(), &entry);
  check(code);
  return code == ARCHIVE_EOF ? nullptr : entry;
}

std::int64_t ArchiveReader::read(std::span<char> to) {
  const la_ssize_t got = archive_read_data(archive_.get(), to.data(), to.size());
  check(got == ARCHIVE_WARN ? ARCHIVE_FATAL : got);
  return got;
}

// An exception must not pass through libarchive.
la_ssize_t ArchiveReader::supply(archive* /*reader*/, void* self, const void** data) {
  ArchiveReader& reader = *static_cast<ArchiveReader*>(self);
  try {
    reader.piece_ = reader.next_piece_();
  } catch (...) {
    reader.error_ = std::current_exception();
    return ARCHIVE_FATAL;
  }
  *data = reader.piece_.data();
  return std::ssize(reader.piece_);
}

void ArchiveReader::check(std::int64_t code) const {
  if (error_) std::rethrow_exception(error_);
  if (code >= 0 || code == ARCHIVE_WARN) return;
  const char* cause = archive_error_string(archive_.get());
  throw bad_input("{} ends early or is damaged ({}); copy it again", subject_,
                  cause != nullptr ? cause : "no cause is known");
}

ByteStream decompressed(ByteStream packed, const std::string& name, std::string_view compressor) {
  const auto support = [](archive* reader) {
    archive_read_support_filter_bzip2(reader);
    archive_read_support_filter_xz(reader);
    archive_read_support_filter_zstd(reader);
    archive_read_support_format_raw(reader);
    archive_read_support_format_empty(reader);
  };
  const auto next_piece = [source = std::make_shared<ByteStream>(std::move(packed))] {
    std::string piece;
    source->read(piece, ArchiveReader::piece_bytes);
    return piece;
  };
  const auto reader = std::make_shared<ArchiveReader>(
      fmt::format("{}: the {} stream", name, compressor), support, next_piece);
  const bool is_empty = reader->next() == nullptr;
  return ByteStream(
      [reader, is_empty](std::span<char> to) { return is_empty ? 0 : reader->read(to); });
}

}  // namespace foxgrid::detail
