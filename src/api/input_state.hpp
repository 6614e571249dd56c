// What lies behind Input, for the other parts of the API that read one.
#pragma once

#include <memory>
#include <string>

#include "api/session.hpp"
#include "io/matrices/source.hpp"

namespace foxgrid::detail {

struct InputState {
  Context context;
  std::string name;  // for messages
  std::unique_ptr<Source> source;
  std::int64_t vector_length = 0;
  bool is_read = false;

  // The source, for its one read.
  Source& take_source() {
    if (std::exchange(is_read, true)) throw refusal("{} has been read already", name);
    return *source;
  }
};

}  // namespace foxgrid::detail
