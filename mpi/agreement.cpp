#include "mpi/agreement.hpp"

#include <array>
#include <new>
#include <stdexcept>

#include "kernels/base/fatal_failure.hpp"

namespace foxgrid::detail {

Failure describe(const std::exception_ptr& error) {
  constexpr const char* no_memory = "out of memory; use more nodes or a smaller problem";
  try {
    std::rethrow_exception(error);
  } catch (const Failure& failure) {
    return failure;
  } catch (const std::bad_alloc&) {
    return {Blame::machine, no_memory};
  } catch (const std::length_error&) {
    return {Blame::machine, no_memory};
  } catch (const std::exception& other) {
    return {Blame::machine, other.what()};
  } catch (...) {
    return {Blame::machine, "an exception of unknown type was thrown"};
  }
}

bool is_fatal(const std::exception_ptr& error) {
  try {
    std::rethrow_exception(error);
  } catch (const FatalFailure&) {
    return true;
  } catch (...) {
    return false;
  }
}

void share_error(const Communicator& comm, const std::exception_ptr& error) {
  if (error && is_fatal(error)) std::rethrow_exception(error);
  const int first = comm.reduced(error ? comm.rank() : comm.size(), MPI_MIN);
  if (first == comm.size()) return;
  Blame blame = Blame::input;
  std::string message;
  if (comm.rank() == first) {
    const Failure failure = describe(error);
    blame = failure.blame();
    message = failure.what();
    if (blame == Blame::machine && comm.size() > 1) message += fmt::format(" (rank {})", first);
  }
  comm.broadcast(blame, first);
  comm.broadcast(message, first);
  throw AgreedFailure({blame, message});
}

void require_same(const Communicator& comm, std::string_view what, std::string_view values) {
  std::uint64_t hash = 0;
  for (const char c : values) hash = hash_pair(hash, static_cast<unsigned char>(c));
  std::array<std::uint64_t, 2> bits{hash, ~hash};
  comm.reduce(std::span<std::uint64_t>(bits), MPI_BOR);
  if ((bits[0] & bits[1]) != 0) throw refusal("{} must be the same on all ranks", what);
}

}  // namespace foxgrid::detail
