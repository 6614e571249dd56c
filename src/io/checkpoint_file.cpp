#include "io/checkpoint_file.hpp"

#include <bit>
#include <cstring>
#include <filesystem>

#include "io/file_lock.hpp"
#include "io/write/joint_files.hpp"

namespace foxgrid::detail {
namespace {

static_assert(std::endian::native == std::endian::little);

constexpr std::string_view checkpoint_magic = "foxgrid checkpt\n";
constexpr std::uint64_t checkpoint_version = 1;

struct CheckpointStart {
  char magic[16] = {};
  std::uint64_t version = checkpoint_version;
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
std::uint64_t move_vectors(const CheckpointFile& file, std::int64_t header_bytes,
                           const Move& move) {
  const Range own = file.rows.of(file.comm.rank());
  std::uint64_t sum = 0;
  agree(file.comm, [&] {
    std::vector<std::byte> room(own.size() * file.value_bytes);
    for (std::int64_t v = 0; v < file.vectors; ++v) {
      const std::int64_t place = (v * file.rows.total() + own.first) * file.value_bytes;
      move(v, header_bytes + place, std::span(room));
      sum += placed_sum(room, place);
    }
  });
  return file.comm.reduced(sum, MPI_SUM);
}

std::int64_t vector_bytes(const CheckpointFile& file) {
  return file.vectors * file.rows.total() * file.value_bytes;
}

std::string padded_settings(const CheckpointFile& file) {
  return file.settings + std::string(8 - file.settings.size() % 8, '\n');
}

Failure damaged_checkpoint(const std::string& path, std::string_view cause) {
  return bad_input("the checkpoint {} is damaged: {}; remove it to start afresh", path, cause);
}

std::int64_t readable_size(const RangeFile& file, const std::string& path) {
  if (const std::optional<std::int64_t> size = file.size()) return *size;
  throw bad_input("cannot read the checkpoint {}; it must be a file that all ranks can see", path);
}

std::string checked_header(const CheckpointFile& expected) {
  const std::string& path = expected.path;
  const RangeFile file(path);
  const auto size = static_cast<std::uint64_t>(readable_size(file, path));
  CheckpointStart start;
  file.read(std::as_writable_bytes(std::span(&start, 1)).first(std::min(size, sizeof start)), 0);
  if (std::string_view(start.magic, sizeof start.magic) != checkpoint_magic) {
    throw bad_input("{} is not a checkpoint of foxgrid, or its start is damaged", path);
  }
  if (start.version != checkpoint_version) {
    throw bad_input("the checkpoint {} has version {}, but this foxgrid reads version {}", path,
                    start.version, checkpoint_version);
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
  const std::string settings = header.substr(sizeof start, start.settings_bytes);
  if (settings != padded_settings(expected)) {
    throw bad_input("the checkpoint {} is of another run: it has {}, but this one has {}", path,
                    settings.substr(0, settings.find('\n')), expected.settings);
  }
  if (start.fingerprint != expected.fingerprint) {
    throw bad_input(
        "the checkpoint {} is of another system: the matrix, the right-hand side, the supports or "
        "the coordinates differ",
        path);
  }
  if (size != bytes + vector_bytes(expected)) {
    throw damaged_checkpoint(
        path, fmt::format("it has {} bytes instead of {}", size, bytes + vector_bytes(expected)));
  }
  return header;
}

std::shared_ptr<const FileLock> lock_checkpoint(const std::string& path) {
  // Time for a job that has just been killed to disappear.
  constexpr std::chrono::seconds patience{1};
  try {
    return std::make_shared<const FileLock>(path, patience);
  } catch (const LockIsBusy& busy) {
    throw bad_input(
        "the checkpoint {} is in use by another job ({}); give each job a checkpoint of its own",
        path, busy.what());
  }
}

// Collective.
void require_lock(const CheckpointFile& file) {
  agree(file.comm, [&] {
    if (!file.lock || file.lock->is_held()) return;
    throw machine_failure(
        "cannot write {}: another job has taken the checkpoint over, or its lock was removed",
        file.path);
  });
}

}  // namespace

void check_checkpoint_path(const std::string& path) {
  const std::shared_ptr<const FileLock> lock = lock_checkpoint(path);
  const StagedFile trial(path, Staging::one_name);
}

std::shared_ptr<const FileLock> claim_checkpoint(const Communicator& comm,
                                                 const std::string& path) {
  std::shared_ptr<const FileLock> lock;
  agree(comm, [&] {
    if (comm.rank() == 0) lock = lock_checkpoint(path);
  });
  return lock;
}

void CheckpointFile::write(const std::vector<std::uint64_t>& scalars, const Part& fill) const {
  require_lock(*this);
  std::string header = std::string(sizeof(CheckpointStart), '\0') + padded_settings(*this);
  CheckpointStart start{.fingerprint = fingerprint,
                        .settings_bytes = header.size() - sizeof(CheckpointStart),
                        .scalars = scalars.size()};
  checkpoint_magic.copy(start.magic, sizeof start.magic);
  header.append(reinterpret_cast<const char*>(scalars.data()), 8 * scalars.size());

  JointFile file(
      comm, path,
      [&](StagedFile& staged) { staged.resize(std::ssize(header) + vector_bytes(*this)); },
      Staging::one_name);
  start.vectors_sum =
      move_vectors(*this, std::ssize(header), [&](std::int64_t v, std::int64_t offset, auto room) {
        fill(v, room);
        file.write({reinterpret_cast<const char*>(room.data()), room.size()}, offset);
      });
  std::memcpy(header.data(), &start, sizeof start);
  start.header_sum = placed_sum(std::as_bytes(std::span(header)), 0);
  std::memcpy(header.data(), &start, sizeof start);
  agree(comm, [&] {
    if (comm.rank() == 0) file.write(header, 0);
  });
  require_lock(*this);
  file.commit();
}

std::optional<std::vector<std::uint64_t>> CheckpointFile::read(const Part& take) const {
  std::string header;
  agree(comm, [&] {
    std::error_code error;
    if (comm.rank() != 0 || (!std::filesystem::exists(path, error) && !error)) return;
    header = checked_header(*this);
  });
  comm.broadcast(header, 0);
  if (header.empty()) return std::nullopt;
  CheckpointStart start;
  std::copy_n(header.data(), sizeof start, reinterpret_cast<char*>(&start));

  std::optional<RangeFile> file;
  agree(comm, [&] { readable_size(file.emplace(path), path); });
  const std::uint64_t sum =
      move_vectors(*this, std::ssize(header), [&](std::int64_t v, std::int64_t offset, auto room) {
        file->read(room, offset);
        take(v, room);
      });
  if (sum != start.vectors_sum) {
    throw AgreedFailure(damaged_checkpoint(path, "the checksum of its vectors is wrong"));
  }
  std::vector<std::uint64_t> scalars(start.scalars);
  header.copy(reinterpret_cast<char*>(scalars.data()), std::string::npos,
              sizeof start + start.settings_bytes);
  return scalars;
}

}  // namespace foxgrid::detail
