#include "io/formats/numpy/zip_archive.hpp"

#include <archive_entry.h>

namespace foxgrid::detail {

ZipArchive::ZipArchive(const BinaryFile& file) : file_(file) {
  if (!archive_) throw std::bad_alloc();
  // This reader starts from the directory at the end, and so refuses a file that was cut short.
  archive_read_support_format_zip_seekable(archive_.get());
  if (archive_read_open_filename(archive_.get(), file.path().c_str(), 1 << 16) != ARCHIVE_OK) {
    throw bad_input("{} is not a .npz file, or it ends early", file.name());
  }
}

std::optional<std::string> ZipArchive::next() {
  archive_entry* entry = nullptr;
  const int result = archive_read_next_header(archive_.get(), &entry);
  if (result == ARCHIVE_EOF) return std::nullopt;
  if (result < ARCHIVE_WARN) fail();
  const std::int64_t offset = archive_filter_bytes(archive_.get(), 0);
  const std::int64_t size = archive_entry_size(entry);
  stored_at_.reset();
  if (std::string_view(archive_format_name(archive_.get())).ends_with("(uncompressed)") &&
      archive_entry_is_encrypted(entry) == 0 && size >= 0 && size <= file_.size() - offset) {
    stored_at_ = {offset, offset + size};
  }
  const char* name = archive_entry_pathname(entry);
  return name != nullptr ? name : "";
}

std::string ZipArchive::read(std::int64_t count) {
  std::string bytes(count, '\0');
  const std::int64_t got = archive_read_data(archive_.get(), bytes.data(), count);
  if (got < 0) fail();
  bytes.resize(got);
  return bytes;
}

void ZipArchive::fail() const {
  const char* reported = archive_error_string(archive_.get());
  const std::string_view cause = reported != nullptr ? reported : "no cause is given";
  throw bad_input("{}: the ZIP archive is damaged ({}); copy it again", file_.name(),
                  cause.substr(0, cause.find('\n')));
}

}  // namespace foxgrid::detail
