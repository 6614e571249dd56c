#include "io/formats/checkpoint/checkpoint_file.hpp"

#include <bit>
#include <cstring>
#include <filesystem>

#include "io/stream/joint_files.hpp"

namespace foxgrid::detail {
namespace {

static_assert(std::endian::native == std::endian::little);

constexpr std::string_view checkpoint_magic = "foxgrid checkpt\n";

struct CheckpointStart {
  char magic[16] = {};
  std::uint64_t version = 0;
  std::uint64_t header_sum = 0;  // of the header, with this as 0
  std::uint64_t vectors_sum = 0;
  std::uint64_t fingerprint = 0;
  std::uint64_t settings_bytes = 0;
  std::uint64_t scalars = 0;
};

// The parts of a file add up to its sum, however it is cut.
std::uint64_t placed_sum(std::span<const std::byte> bytes, std::int64_t offset) {
  std::uint64_t sum = 0;
  for (std::size_t at = 0; at < bytes.size(); at += 4) {
    std::uint32_t word = 0;
    std::memcpy(&word, &bytes[at], 4);
    sum += hash_pair(offset + at, word);
  }
  return sum;
}

// Calls move(vector, offset in the file, room) for this rank's parts, and returns the sum of all.
template <class Move>
std::uint64_t move_vectors(const Communicator& comm, const CheckpointVectors& vectors,
                           std::int64_t header_bytes, const Move& move) {
  const Range own = vectors.rows.of(comm.rank());
  std::uint64_t sum = 0;
  agree(comm, [&] {
    std::vector<std::byte> room(own.size() * vectors.value_bytes);
    for (std::int64_t v = 0; v < vectors.count; ++v) {
      const std::int64_t place = (v * vectors.rows.total() + own.first) * vectors.value_bytes;
      move(v, header_bytes + place, std::span(room));
      sum += placed_sum(room, place);
    }
  });
  return comm.reduced(sum, MPI_SUM);
}

std::int64_t vector_bytes(const CheckpointVectors& vectors) {
  return vectors.count * vectors.rows.total() * vectors.value_bytes;
}

Failure damaged_checkpoint(const std::string& path, std::string_view cause) {
  return bad_input("the checkpoint {} is damaged: {}; remove it to start afresh", path, cause);
}

std::int64_t readable_size(const RangeFile& file, const std::string& path) {
  if (const std::optional<std::int64_t> size = file.size()) return *size;
  throw bad_input("cannot read the checkpoint {}; it must be a file that all ranks can see", path);
}

std::string checked_header(const std::string& path) {
  const RangeFile file(path);
  const auto size = static_cast<std::uint64_t>(readable_size(file, path));
  CheckpointStart start;
  file.read(std::as_writable_bytes(std::span(&start, 1)).first(std::min(size, sizeof start)), 0);
  if (std::string_view(start.magic, sizeof start.magic) != checkpoint_magic) {
    throw bad_input("{} is not a checkpoint of foxgrid, or its start is damaged", path);
  }
  if (start.version < 1 || start.version > checkpoint_version) {
    throw bad_input("the checkpoint {} has version {}, but this foxgrid reads versions 1 to {}",
                    path, start.version, checkpoint_version);
  }
  const std::uint64_t bytes = sizeof start + start.settings_bytes + 8 * start.scalars;
  if (std::max({start.settings_bytes, start.scalars, bytes}) > size || bytes % 8 != 0) {
    throw damaged_checkpoint(path, "it ends early");
  }
  std::string header(bytes, '\0');
  file.read(std::as_writable_bytes(std::span(header)), 0);
  header.replace(offsetof(CheckpointStart, header_sum), 8, 8, '\0');
  if (placed_sum(std::as_bytes(std::span(header)), 0) != start.header_sum) {
    throw damaged_checkpoint(path, "the checksum of its header is wrong");
  }
  return header;
}

}  // namespace

std::shared_ptr<const FileLock> lock_checkpoint(const std::string& path) {
  // Time for a job that has just been killed to disappear.
  constexpr std::chrono::seconds patience{1};
  try {
    auto lock = std::make_shared<const FileLock>(path, patience);
    const StagedFile trial(path, Staging::one_name);
    return lock;
  } catch (const LockIsBusy& busy) {
    throw bad_input(
        "the checkpoint {} is in use by another job ({}); give each job a checkpoint of its own",
        path, busy.what());
  }
}

CheckpointFile::CheckpointFile(const Communicator& comm, std::string path,
                               std::shared_ptr<const FileLock> lock)
    : comm_(comm), path_(std::move(path)), lock_(std::move(lock)) {
  agree(comm, [&] {
    if (comm.rank() == 0 && !lock_) lock_ = lock_checkpoint(path_);
  });
}

void CheckpointFile::require_lock() const {
  agree(comm_, [&] {
    if (!lock_ || lock_->is_held()) return;
    throw machine_failure(
        "cannot write {}: another job has taken the checkpoint over, or its lock was removed",
        path_);
  });
}

void CheckpointFile::write(const CheckpointHeader& header, const CheckpointVectors& vectors) {
  require_lock();
  const std::string settings = header.settings + std::string(8 - header.settings.size() % 8, '\n');
  CheckpointStart start{.version = header.version,
                        .fingerprint = header.fingerprint,
                        .settings_bytes = settings.size(),
                        .scalars = header.scalars.size()};
  checkpoint_magic.copy(start.magic, sizeof start.magic);
  std::string bytes = std::string(sizeof start, '\0') + settings;
  bytes.append(reinterpret_cast<const char*>(header.scalars.data()), 8 * header.scalars.size());

  JointFile file(
      comm_, path_,
      [&](StagedFile& staged) { staged.resize(std::ssize(bytes) + vector_bytes(vectors)); },
      Staging::one_name);
  start.vectors_sum = move_vectors(
      comm_, vectors, std::ssize(bytes), [&](std::int64_t v, std::int64_t offset, auto room) {
        vectors.part(v, room);
        file.write({reinterpret_cast<const char*>(room.data()), room.size()}, offset);
      });
  std::memcpy(bytes.data(), &start, sizeof start);
  start.header_sum = placed_sum(std::as_bytes(std::span(bytes)), 0);
  std::memcpy(bytes.data(), &start, sizeof start);
  agree(comm_, [&] {
    if (comm_.rank() == 0) file.write(bytes, 0);
  });
  require_lock();
  file.commit();
}

std::optional<CheckpointHeader> CheckpointFile::read_header() {
  std::string bytes;
  agree(comm_, [&] {
    std::error_code error;
    if (comm_.rank() != 0 || (!std::filesystem::exists(path_, error) && !error)) return;
    bytes = checked_header(path_);
  });
  comm_.broadcast(bytes, 0);
  if (bytes.empty()) return std::nullopt;
  CheckpointStart start;
  std::copy_n(bytes.data(), sizeof start, reinterpret_cast<char*>(&start));
  header_bytes_ = std::ssize(bytes);
  vectors_sum_ = start.vectors_sum;
  const std::string settings = bytes.substr(sizeof start, start.settings_bytes);
  CheckpointHeader header{start.version, settings.substr(0, settings.find('\n')), start.fingerprint,
                          std::vector<std::uint64_t>(start.scalars)};
  bytes.copy(reinterpret_cast<char*>(header.scalars.data()), std::string::npos,
             sizeof start + start.settings_bytes);
  return header;
}

void CheckpointFile::read_vectors(const CheckpointVectors& vectors) {
  std::optional<RangeFile> file;
  agree(comm_, [&] {
    const std::int64_t size = readable_size(file.emplace(path_), path_);
    const std::int64_t expected = header_bytes_ + vector_bytes(vectors);
    if (size != expected)
      throw damaged_checkpoint(path_, fmt::format("it has {} bytes instead of {}", size, expected));
  });
  const std::uint64_t sum = move_vectors(comm_, vectors, header_bytes_,
                                         [&](std::int64_t v, std::int64_t offset, auto room) {
                                           file->read(room, offset);
                                           vectors.part(v, room);
                                         });
  if (sum != vectors_sum_)
    throw AgreedFailure(damaged_checkpoint(path_, "the checksum of its vectors is wrong"));
}

}  // namespace foxgrid::detail
