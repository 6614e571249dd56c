#pragma once

#include <stdexcept>
#include <string>

#include "kernels/base/portable.hpp"

namespace foxgrid {

// Bad input or a lack of resources. A collective call throws the same Error on all its ranks,
// whichever of them found the cause. Rows, columns and lines in the message count from 1.
class FOXGRID_EXPORT Error : public std::runtime_error {
 public:
  enum class Kind {
    input,    // an argument or a file is wrong
    machine,  // no such device, out of memory, a failed write
  };

  Error(Kind kind, const std::string& message) : std::runtime_error(message), kind_(kind) {}

  [[nodiscard]] Kind kind() const noexcept { return kind_; }

 private:
  Kind kind_;
};

}  // namespace foxgrid
