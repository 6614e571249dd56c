#include "gpu/standin/memory.hpp"

#include <fmt/core.h>
#include <sys/mman.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <mutex>
#include <vector>

#include "gpu/standin/emulator.hpp"
#include "gpu/standin/margins.hpp"
#include "kernels/base/integers.hpp"

namespace foxgrid::standin {
namespace {

// Never accessible, before and after each allocation's pages.
constexpr std::int64_t guard_bytes = 1 << 20;

std::vector<Margins> allocations;
std::size_t allocated_bytes = 0;
int accesses = 0;
// Protection costs time for each page, so an allocation is opened only when it is first touched.
std::vector<Margins> opened;
std::mutex opening;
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

void protect(const Margins& allocation, int access) {
  if (mprotect(allocation.whole.data(), allocation.whole.size(), access) != 0) {
    fail("mprotect failed");
  }
}

// Any other fault happens again on return, and goes to the earlier handler.
void on_fault(int /*signal*/, siginfo_t* fault, void* /*context*/) {
  const Margins* near = allocation_near(fault->si_addr);
  if (accesses > 0 && near != nullptr &&
      offset_in(near->whole, fault->si_addr) < near->whole.size()) {
    protect(*near, PROT_READ | PROT_WRITE);
    const std::scoped_lock lock(opening);  // a BLAS may have threads
    return opened.push_back(*near);
  }
  if (in_kernel()) report_out_of_bounds(fault->si_addr);
  if (near != nullptr) fail("the host touched device memory");
  sigaction(SIGSEGV, &earlier_handler, nullptr);
}

int watch_faults() {
  struct sigaction handler {};
  handler.sa_sigaction = on_fault;
  handler.sa_flags = SA_SIGINFO | SA_ONSTACK;
  return sigaction(SIGSEGV, &handler, &earlier_handler);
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
  protect(allocation, PROT_NONE);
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
  ++releases;
  std::erase_if(opened, [&](const Margins& open) { return open.object.data() == memory; });
  munmap(with_guards(*allocation).data(), with_guards(*allocation).size());
  allocations.erase(allocations.begin() + (allocation - allocations.data()));
  return true;
}

std::size_t free_bytes() {
  return std::max<std::size_t>(machine().memory_bytes, allocated_bytes) - allocated_bytes;
}

bool is_device_memory(const void* address, std::size_t bytes) {
  const Margins* near = allocation_near(address);
  return near != nullptr && KnownArray{near->object, releases}.holds(address, bytes);
}

void check_aligned(const void* address, std::size_t bytes) {
  if ((reinterpret_cast<std::uintptr_t>(address) & (bytes - 1)) != 0) {
    fail(fmt::format("a misaligned access of {} bytes at {}", bytes, address));
  }
}

KnownArray check_global(const void* address, std::size_t bytes) {
  check_aligned(address, bytes);
  if (!is_device_memory(address, bytes)) report_out_of_bounds(address);
  return {allocation_near(address)->object, releases};
}

DeviceAccess::DeviceAccess() { ++accesses; }

DeviceAccess::~DeviceAccess() {
  if (--accesses > 0) return;
  for (const Margins& allocation : opened) protect(allocation, PROT_NONE);
  opened.clear();
}

}  // namespace foxgrid::standin
