#include "io/stream/process_tag.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <charconv>
#include <csignal>
#include <filesystem>
#include <fstream>
#include <optional>
#include <vector>

#include "io/stream/tokens.hpp"
#include "kernels/base/integers.hpp"

namespace foxgrid::detail {
namespace {

std::string first_line_of(const std::string& path) {
  std::string line;
  std::ifstream file(path);
  std::getline(file, line);
  return line;
}

// Equal wherever a process id means the same process, which two containers on one host do not
// share. Empty if that cannot be told.
std::optional<std::string> machine_tag() {
  std::error_code error;
  const std::string boot = first_line_of("/proc/sys/kernel/random/boot_id");
  const std::string pids = std::filesystem::read_symlink("/proc/self/ns/pid", error);
  if (boot.empty() || error) return std::nullopt;
  std::uint64_t hash = 0;
  for (const unsigned char c : boot + pids + host_name()) hash = hash_pair(hash, c);
  return fmt::format("{:016x}", hash);
}

struct ProcessStatus {
  bool is_zombie = false;
  std::string start;  // which tells it from an earlier process with its id
};

// The fields are those of proc(5). The second is the program's name, which may hold anything.
std::optional<ProcessStatus> status_of(pid_t pid) {
  constexpr std::size_t state_field = 3;
  constexpr std::size_t start_field = 22;
  const std::string line = first_line_of(fmt::format("/proc/{}/stat", pid));
  const std::vector<std::string> fields = lower_case_words(line.substr(line.rfind(')') + 1));
  if (fields.size() <= start_field - state_field) return std::nullopt;
  return ProcessStatus{fields[0] == "z", fields[start_field - state_field]};
}

}  // namespace

std::string own_process_tag() {
  const std::optional<ProcessStatus> status = status_of(getpid());
  if (!status) return fmt::format("0-{}-0", getpid());
  return fmt::format("{}-{}-{}", machine_tag().value_or("0"), getpid(), status->start);
}

Liveness liveness_of(std::string_view tag) {
  const std::vector<std::string_view> parts = split_at(take_word(tag), '-');
  if (parts.size() < 3 || machine_tag() != parts[0]) return Liveness::unknown;
  pid_t pid = 0;
  std::from_chars(parts[1].data(), parts[1].data() + parts[1].size(), pid);
  if (pid <= 0) return Liveness::unknown;
  if (const std::optional<ProcessStatus> status = status_of(pid)) {
    return status->is_zombie || status->start != parts[2] ? Liveness::gone : Liveness::running;
  }
  // /proc may hide the processes of other users. Signal 0 only asks whether there is one.
  return kill(pid, 0) != 0 && errno == ESRCH ? Liveness::gone : Liveness::unknown;
}

std::string host_name() {
  std::array<char, 256> name{};
  gethostname(name.data(), name.size() - 1);
  return name.data();
}

}  // namespace foxgrid::detail
