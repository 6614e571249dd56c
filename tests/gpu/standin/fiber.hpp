// Stacks that hand the processor straight to one another, and tell AddressSanitizer so.
#pragma once

#include <boost/context/fiber.hpp>
#include <boost/context/protected_fixedsize_stack.hpp>
#include <cstddef>
#include <utility>

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/common_interface_defs.h>
#endif

namespace foxgrid::standin {

// Never destroy one that has a stack of its own: that would unwind it.
class Fiber {
 public:
  // The host thread's own stack.
  Fiber() = default;

  // `entry` never returns. Stacks with different numbers begin in different sets of the cache.
  Fiber(void (*entry)(), std::size_t number) {
    namespace context = boost::context;
    context::protected_fixedsize_stack allocator(std::size_t{256} << 10);
    const context::stack_context stack = allocator.allocate();
    char* const top = static_cast<char*>(stack.sp);
    const std::size_t unused = number % 16 * 256;
    bottom_ = top - stack.size;
    bytes_ = stack.size;
    suspended_ = context::fiber(std::allocator_arg,
                                context::preallocated(top - unused, stack.size - unused, stack),
                                allocator, [this, entry](context::fiber&& from) {
                                  arrive(std::move(from));
                                  entry();
                                  return context::fiber();
                                });
  }

  Fiber(const Fiber&) = delete;
  Fiber& operator=(const Fiber&) = delete;

  // Called on this fiber. Returns when another switches back.
  void switch_to(Fiber& next) {
    next.caller_ = this;
#ifdef __SANITIZE_ADDRESS__
    __sanitizer_start_switch_fiber(&fake_stack_, next.bottom_, next.bytes_);
#endif
    arrive(std::move(next.suspended_).resume());
  }

 private:
  void arrive(boost::context::fiber&& from) {
#ifdef __SANITIZE_ADDRESS__
    __sanitizer_finish_switch_fiber(fake_stack_, &caller_->bottom_, &caller_->bytes_);
#endif
    caller_->suspended_.swap(from);
  }

  boost::context::fiber suspended_;
  Fiber* caller_ = nullptr;
  const void* bottom_ = nullptr;
  std::size_t bytes_ = 0;
  [[maybe_unused]] void* fake_stack_ = nullptr;
};

}  // namespace foxgrid::standin
