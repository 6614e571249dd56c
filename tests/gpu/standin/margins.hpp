// Poisoned bytes on both sides of an object, which show a write that strayed from it. Under
// AddressSanitizer they show a read too.
#pragma once

#include <sanitizer/asan_interface.h>

#include <algorithm>
#include <cstring>
#include <span>

#include "gpu/standin/standin.hpp"

namespace foxgrid::standin {

struct Margins {
  std::span<unsigned char> whole;
  std::span<unsigned char> object;

  // Poisons the object too.
  void lay() const {
    std::memset(whole.data(), poison, whole.size());
    ASAN_POISON_MEMORY_REGION(whole.data(), whole.size());
    ASAN_UNPOISON_MEMORY_REGION(object.data(), object.size());
  }

  // Returns whether they were untouched.
  [[nodiscard]] bool lift() const {
    ASAN_UNPOISON_MEMORY_REGION(whole.data(), whole.size());
    const auto is_poison = [](unsigned char byte) { return byte == poison; };
    return std::all_of(whole.data(), object.data(), is_poison) &&
           std::all_of(object.data() + object.size(), whole.data() + whole.size(), is_poison);
  }
};

}  // namespace foxgrid::standin
