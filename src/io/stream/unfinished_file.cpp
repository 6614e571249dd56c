#include "io/stream/unfinished_file.hpp"

#include <unistd.h>

#include <array>
#include <atomic>
#include <climits>
#include <filesystem>

namespace foxgrid::detail {
namespace {

struct UnfinishedSlot {
  // A slot that a handler has seen is never used again, so its path cannot change under it.
  enum State { vacant, filling, listed, removed };

  bool change(State from, State to) { return state.compare_exchange_strong(from, to); }

  std::atomic<State> state{vacant};
  std::array<char, PATH_MAX> path{};
};

// A signal handler can reach nothing but a global, and may neither lock nor allocate. A job has a
// handful of unfinished files at a time.
std::array<UnfinishedSlot, 32> unfinished_slots;

}  // namespace

UnfinishedFile::UnfinishedFile(const std::string& path) {
  std::error_code error;
  const std::string whole = std::filesystem::absolute(path, error);
  if (path.empty() || error || whole.size() >= PATH_MAX) return;
  for (int i = 0; i < std::ssize(unfinished_slots); ++i) {
    UnfinishedSlot& slot = unfinished_slots[i];
    if (!slot.change(UnfinishedSlot::vacant, UnfinishedSlot::filling)) continue;
    slot.path[whole.copy(slot.path.data(), whole.size())] = '\0';
    slot.state = UnfinishedSlot::listed;
    slot_ = i;
    return;
  }
}

UnfinishedFile::~UnfinishedFile() {
  if (slot_ >= 0) unfinished_slots[slot_].change(UnfinishedSlot::listed, UnfinishedSlot::vacant);
}

void UnfinishedFile::remove_all() noexcept {
  for (UnfinishedSlot& slot : unfinished_slots) {
    slot.change(UnfinishedSlot::listed, UnfinishedSlot::removed);
    // Another thread's handler may have marked it, and be ended by this one before it gets further.
    if (slot.state == UnfinishedSlot::removed) unlink(slot.path.data());
  }
}

}  // namespace foxgrid::detail
