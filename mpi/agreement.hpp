// Turns one rank's failure into the same failure on all ranks, so that none is left waiting.
#pragma once

#include <exception>
#include <string_view>

#include "kernels/base/failure.hpp"
#include "mpi/communicator.hpp"

namespace foxgrid::detail {

// All ranks throw it together. Any other exception that leaves a collective call is fatal.
class AgreedFailure : public Failure {
 public:
  explicit AgreedFailure(const Failure& failure) : Failure(failure) {}
};

// For bad input that every rank finds by itself, in values that all of them share.
template <class... Args>
AgreedFailure refusal(fmt::format_string<Args...> format, Args&&... args) {
  return AgreedFailure(bad_input(format, std::forward<Args>(args)...));
}

// Any exception as a Failure.
Failure describe(const std::exception_ptr& error);

bool is_fatal(const std::exception_ptr& error);

// Collective. If any rank has an error, all throw that of the lowest. A fatal one is thrown alone.
void share_error(const Communicator& comm, const std::exception_ptr& error);

// Collective. Runs `work`, which must not communicate, and shares what it throws.
template <class Work>
void agree(const Communicator& comm, const Work& work) {
  std::exception_ptr error;
  try {
    work();
  } catch (...) {
    error = std::current_exception();
  }
  share_error(comm, error);
}

// Collective. Refuses arguments that differ between the ranks, which could otherwise hang them.
// `values` is the arguments as text.
void require_same(const Communicator& comm, std::string_view what, std::string_view values);

}  // namespace foxgrid::detail
