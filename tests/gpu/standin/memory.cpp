#include "gpu/standin/memory.hpp"

#include <fmt/core.h>
#include <sys/mman.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <vector>

#include "gpu/standin/emulator.hpp"
#include "gpu/standin/margins.hpp"
#include "kernels/integers.hpp"

namespace foxgrid::standin {
namespace {

// Never accessible, before and after each allocation's pages.
constexpr std::int64_t guard_bytes = 1 << 20;

std::vector<Margins> allocations;
std::size_t allocated_bytes = 0;
int accesses = 0;
// Kernels ask about every load, and take turns among a few arrays.
std::array<std::span<unsigned char>, 8> recent;
std::size_t oldest_recent = 0;
struct sigaction earlier_handler;

// Wraps around for an address before `bytes`.
std::size_t offset_in(std::span<unsigned char> bytes, const void* address) {
  return reinterpret_cast<std::uintptr_t>(address) - reinterpret_cast<std::uintptr_t>(bytes.data());
}

std::span<unsigned char> with_guards(const Margins& allocation) {
  return {allocation.whole.data() - guard_bytes, allocation.whole.size() + 2 * guard_bytes};
}

const Margins* allocation_near(const void* address) {
  for (const Margins& allocation : allocations) {
    const std::span<unsigned char> mapping = with_guards(allocation);
    if (offset_in(mapping, address) < mapping.size()) return &allocation;
  }
  return nullptr;
}

[[noreturn]] void report_out_of_bounds(const void* address) {
  const Margins* near = allocation_near(address);
  if (near == nullptr) fail(fmt::format("an access to {}, which is not device memory", address));
  fail(fmt::format("an access out of bounds, at byte {} of an allocation of {}",
                   static_cast<std::int64_t>(offset_in(near->object, address)),
                   near->object.size()));
}

// Any other fault happens again on return, and goes to the earlier handler.
void on_fault(int /*signal*/, siginfo_t* fault, void* /*context*/) {
  if (in_kernel()) report_out_of_bounds(fault->si_addr);
  if (allocation_near(fault->si_addr) != nullptr) fail("the host touched device memory");
  sigaction(SIGSEGV, &earlier_handler, nullptr);
}

int watch_faults() {
  struct sigaction handler {};
  handler.sa_sigaction = on_fault;
  handler.sa_flags = SA_SIGINFO | SA_ONSTACK;
  return sigaction(SIGSEGV, &handler, &earlier_handler);
}

void protect(const Margins& allocation, int access) {
  if (mprotect(allocation.whole.data(), allocation.whole.size(), access) != 0) {
    fail("mprotect failed");
  }
}

}  // namespace

void* allocate(std::size_t bytes) {
  [[maybe_unused]] static const int watching = watch_faults();
  if (bytes > free_bytes()) return nullptr;
  const std::size_t padded = detail::round_up(static_cast<std::int64_t>(bytes), 256);
  const std::size_t paged = detail::round_up(static_cast<std::int64_t>(bytes), getpagesize());
  void* mapping =
      mmap(nullptr, paged + 2 * guard_bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapping == MAP_FAILED) return nullptr;
  // The end lies as near the guard as the alignment allows.
  unsigned char* pages = static_cast<unsigned char*>(mapping) + guard_bytes;
  const Margins allocation{{pages, paged}, {pages + paged - padded, bytes}};
  madvise(pages, paged, MADV_HUGEPAGE);
  protect(allocation, PROT_READ | PROT_WRITE);
  allocation.lay();
  if (accesses == 0) protect(allocation, PROT_NONE);
  allocations.push_back(allocation);
  allocated_bytes += bytes;
  return allocation.object.data();
}

bool release(void* memory) {
  const Margins* allocation = allocation_near(memory);
  if (allocation == nullptr || allocation->object.data() != memory) return false;
  protect(*allocation, PROT_READ);
  if (!allocation->lift()) {
    fail(fmt::format("a write out of bounds, beside an allocation of {} bytes",
                     allocation->object.size()));
  }
  allocated_bytes -= allocation->object.size();
  recent = {};
  munmap(with_guards(*allocation).data(), with_guards(*allocation).size());
  allocations.erase(allocations.begin() + (allocation - allocations.data()));
  return true;
}

std::size_t free_bytes() {
  return std::max<std::size_t>(machine().memory_bytes, allocated_bytes) - allocated_bytes;
}

bool is_device_memory(const void* address, std::size_t bytes) {
  const auto holds = [&](std::span<unsigned char> object) {
    const std::size_t offset = offset_in(object, address);
    return offset < object.size() && bytes <= object.size() - offset;
  };
  if (std::any_of(recent.begin(), recent.end(), holds)) return true;
  const auto found =
      std::find_if(allocations.begin(), allocations.end(),
                   [&](const Margins& allocation) { return holds(allocation.object); });
  if (found == allocations.end()) return false;
  recent[oldest_recent++ % recent.size()] = found->object;
  return true;
}

void check_aligned(const void* address, std::size_t bytes) {
  if ((reinterpret_cast<std::uintptr_t>(address) & (bytes - 1)) != 0) {
    fail(fmt::format("a misaligned access of {} bytes at {}", bytes, address));
  }
}

void check_global(const void* address, std::size_t bytes) {
  check_aligned(address, bytes);
  if (!is_device_memory(address, bytes)) report_out_of_bounds(address);
}

DeviceAccess::DeviceAccess() {
  if (accesses++ > 0) return;
  for (const Margins& allocation : allocations) protect(allocation, PROT_READ | PROT_WRITE);
}

DeviceAccess::~DeviceAccess() {
  if (--accesses > 0) return;
  for (const Margins& allocation : allocations) protect(allocation, PROT_NONE);
}

}  // namespace foxgrid::standin
