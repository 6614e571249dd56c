#pragma once

#include <zlib.h>

#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "io/stream/staged_file.hpp"

namespace foxgrid::detail {

// One rank's text, to a staged file or to standard output ("-"). A name in .gz is compressed.
class TextSink {
 public:
  explicit TextSink(const std::string& path);

  // Empty for standard output.
  [[nodiscard]] std::string staged_path() const { return staged_ ? staged_->path() : ""; }

  void write(std::string_view text);
  // Ends the text, so that a commit has only the renaming left.
  void finish();
  void commit();

 private:
  std::string name_;
  std::optional<StagedFile> staged_;
  std::unique_ptr<gzFile_s, int (*)(gzFile)> file_{nullptr, gzclose};
};

// Whether a name ends so, in any letter case.
bool has_extension(std::string_view name, std::string_view extension);

}  // namespace foxgrid::detail
