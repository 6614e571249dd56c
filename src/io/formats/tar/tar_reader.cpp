#include "io/formats/tar/tar_reader.hpp"

#include <archive_entry.h>

#include <filesystem>
#include <map>

#include "io/stream/archive_reader.hpp"
#include "io/stream/tokens.hpp"

namespace foxgrid::detail {
namespace {

// One pass through an archive, on rank 0. The matrix is read as it goes by; other members that may
// be wanted are put aside in a temporary file.
class TarWalk : public std::enable_shared_from_this<TarWalk> {
 public:
  explicit TarWalk(InputFile file)
      : file_(std::move(file)),
        archive_(
            file_.name + ": the archive",
            [](archive* reader) { archive_read_support_format_tar(reader); },
            [this] { return file_.stream->bytes(piece_bytes); }) {}

  InputFile matrix() {
    if (const std::optional<std::string> path = walk(true)) {
      return member(*path,
                    [walk = shared_from_this()](std::span<char> to) { return walk->read(to); });
    }
    std::vector<std::string> found;
    for (const auto& [path, bytes] : aside_) {
      if (!is_companion(path)) found.push_back(path);
    }
    if (found.size() != 1) {
      throw bad_input(
          "{} has no NAME/NAME.mtx or .rb, and {} other matrices; unpack it and name one",
          file_.name, found.size());
    }
    stem_ = std::filesystem::path(found[0]).stem();
    return from_aside(found[0]);
  }

  // Goes to the end, where gzip checks what it has handed out.
  void finish() {
    if (!is_at_end_) walk(false);
  }

  std::optional<InputFile> companion(const std::string& suffix) {
    finish();
    for (const auto& [path, bytes] : aside_) {
      if (std::filesystem::path(path).stem() == stem_ + suffix) return from_aside(path);
    }
    return std::nullopt;
  }

 private:
  static constexpr std::int64_t piece_bytes = ArchiveReader::piece_bytes;

  static bool is_companion(const std::filesystem::path& path) {
    const std::string stem = path.stem();
    return stem.ends_with("_b") || stem.ends_with("_coord");
  }

  std::int64_t read(std::span<char> to) { return is_at_end_ ? 0 : archive_.read(to); }

  // Returns the matrix's path, with the archive at its start, if that is sought and found.
  std::optional<std::string> walk(bool seeks_matrix) {
    while (archive_entry* entry = archive_.next()) {
      const char* name = archive_entry_pathname(entry);
      if (name == nullptr || archive_entry_filetype(entry) != AE_IFREG) continue;
      const std::filesystem::path path = name;
      if (path.extension() != ".mtx" && path.extension() != ".rb") continue;
      if (path.filename().string().starts_with("._")) continue;  // macOS keeps attributes there
      if (seeks_matrix && path.stem() == path.parent_path().filename()) {
        stem_ = path.stem();
        return path;
      }
      if (seeks_matrix || is_companion(path)) put_aside(path);
    }
    is_at_end_ = true;
    while (!file_.stream->bytes(piece_bytes).empty()) continue;
    return std::nullopt;
  }

  void put_aside(const std::string& path) {
    if (!spool_) spool_.emplace(RangeFile::Temporary{});
    const std::int64_t first = spooled_;
    std::vector<char> piece(piece_bytes);
    for (std::int64_t got = 0; (got = read(piece)) > 0; spooled_ += got) {
      spool_->write(std::as_bytes(std::span(piece).first(got)), spooled_);
    }
    aside_[path] = {first, spooled_};
  }

  InputFile from_aside(const std::string& path) {
    return member(path,
                  [walk = shared_from_this(), rest = aside_[path]](std::span<char> to) mutable {
                    const std::int64_t count = std::min(rest.size(), std::ssize(to));
                    walk->spool_->read(std::as_writable_bytes(to.first(count)), rest.first);
                    rest.first += count;
                    return count;
                  });
  }

  [[nodiscard]] InputFile member(const std::string& path, ByteStream::Supply bytes) const {
    const std::string name = fmt::format(
        "{} in {}", in_quotes(std::filesystem::path(path).filename().string()), file_.name);
    return {name, "", std::make_unique<TextStream>(name, ByteStream(std::move(bytes)))};
  }

  InputFile file_;
  ArchiveReader archive_;
  bool is_at_end_ = false;
  std::string stem_;  // the matrix's
  std::optional<RangeFile> spool_;
  std::int64_t spooled_ = 0;
  std::map<std::string, Range> aside_;
};

class ArchiveSource final : public Source {
 public:
  ArchiveSource(Runtime& runtime, InputFile file, const InputOptions& options)
      : runtime_(runtime), finite_(options.finite) {
    matrix_ = open_member(options, [&] {
      walk_ = std::make_shared<TarWalk>(std::move(file));
      return walk_->matrix();
    });
  }

  [[nodiscard]] Shape shape() const override { return matrix_->shape(); }
  [[nodiscard]] std::string format() const override { return "tar"; }
  [[nodiscard]] std::vector<std::string> notes() const override { return matrix_->notes(); }

  [[nodiscard]] std::optional<std::int64_t> most_entries() const override {
    return matrix_->most_entries();
  }

  std::optional<std::int64_t> find_empty_row() override { return matrix_->find_empty_row(); }

  Csr<double> read_rows(const RowPartition& rows) override {
    Csr<double> csr = matrix_->read_rows(rows);
    finish();
    return csr;
  }

  void read_block(const BlockCyclic& layout, const ColumnSink& sink) override {
    matrix_->read_block(layout, sink);
    finish();
  }

  std::unique_ptr<Source> companion(Input::Part part) override {
    std::unique_ptr<Source> source = matrix_->companion(part);
    if (source || (part != Input::Part::rhs && part != Input::Part::coordinates)) return source;
    return open_member({.finite = finite_}, [&] {
      return walk_->companion(part == Input::Part::rhs ? "_b" : "_coord");
    });
  }

 private:
  // `find` runs on rank 0.
  std::unique_ptr<Source> open_member(const InputOptions& options,
                                      const std::function<std::optional<InputFile>()>& find) {
    const Communicator& comm = runtime_.comm();
    InputFile member;
    agree(comm, [&] {
      if (comm.rank() != 0) return;
      member = find().value_or(InputFile{});
      if (member.stream && is_tar(member.stream->peek()))
        throw bad_input("{} is an archive itself", member.name);
    });
    comm.broadcast(member.name, 0);
    return member.name.empty() ? nullptr : open_file(runtime_, std::move(member), options);
  }

  void finish() {
    agree(runtime_.comm(), [&] {
      if (walk_) walk_->finish();
    });
  }

  Runtime& runtime_;
  bool finite_;
  std::shared_ptr<TarWalk> walk_;  // on rank 0
  std::unique_ptr<Source> matrix_;
};

}  // namespace

std::unique_ptr<Source> open_archive(Runtime& runtime, InputFile file,
                                     const InputOptions& options) {
  return std::make_unique<ArchiveSource>(runtime, std::move(file), options);
}

}  // namespace foxgrid::detail
