#include "io/stream/text_sink.hpp"

#include <strings.h>
#include <unistd.h>

namespace foxgrid::detail {

bool has_extension(std::string_view name, std::string_view extension) {
  return name.size() >= extension.size() && strncasecmp(&name[name.size() - extension.size()],
                                                        extension.data(), extension.size()) == 0;
}

TextSink::TextSink(const std::string& path) : name_(path == "-" ? "standard output" : path) {
  const int descriptor = dup(path == "-" ? STDOUT_FILENO : staged_.emplace(path).descriptor());
  if (descriptor >= 0) file_.reset(gzdopen(descriptor, has_extension(path, ".gz") ? "wb" : "wbT"));
  if (!file_) throw write_failure(name_);
}

void TextSink::write(std::string_view text) {
  if (gzfwrite(text.data(), 1, text.size(), file_.get()) != text.size()) throw write_failure(name_);
}

void TextSink::finish() {
  if (gzclose(file_.release()) != Z_OK || (staged_ && fsync(staged_->descriptor()) != 0)) {
    throw write_failure(name_);
  }
}

void TextSink::commit() {
  if (file_) finish();
  if (staged_) staged_->commit();
}

}  // namespace foxgrid::detail
