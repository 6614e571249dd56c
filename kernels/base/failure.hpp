// Errors as the inner layers throw them. The public API turns them into foxgrid::Error.
#pragma once

#include <fmt/core.h>

#include <cstdint>
#include <limits>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>

namespace foxgrid::detail {

enum class Blame : std::int32_t { input, machine };

// Known to one rank only, until agree() shares it.
class Failure : public std::runtime_error {
 public:
  Failure(Blame blame, const std::string& message) : std::runtime_error(message), blame_(blame) {}
  [[nodiscard]] Blame blame() const { return blame_; }

 private:
  Blame blame_;
};

template <class... Args>
Failure bad_input(fmt::format_string<Args...> format, Args&&... args) {
  return {Blame::input, fmt::format(format, std::forward<Args>(args)...)};
}

template <class... Args>
Failure machine_failure(fmt::format_string<Args...> format, Args&&... args) {
  return {Blame::machine, fmt::format(format, std::forward<Args>(args)...)};
}

// `what` names the things counted, such as "rows on one rank".
template <class To, class From>
To narrow(From count, std::string_view what) {
  if (!std::in_range<To>(count)) {
    throw bad_input("{} {} are more than the limit of {}; use more ranks", count, what,
                    std::numeric_limits<To>::max());
  }
  return static_cast<To>(count);
}

}  // namespace foxgrid::detail
