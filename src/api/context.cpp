#include "foxgrid/context.hpp"

#include <cstdio>
#include <cstdlib>

#include "api/session.hpp"

namespace foxgrid {
namespace detail {

void fail(MPI_Comm comm, const FatalHandler& handler) {
  constexpr int machine_exit_code = 3;
  bool agreed = false;
  try {
    throw;
  } catch (const Error&) {
    throw;
  } catch (const AgreedFailure&) {
    agreed = true;
  } catch (...) {
    int ranks = 0;
    MPI_Comm_size(comm, &ranks);
    agreed = ranks == 1;
  }
  const Failure failure = describe(std::current_exception());
  if (agreed) {
    throw Error(failure.blame() == Blame::input ? Error::Kind::input : Error::Kind::machine,
                failure.what());
  }
  int rank = 0;
  MPI_Comm_rank(comm, &rank);
  const std::string message = fmt::format("rank {}: {}", rank, failure.what());
  if (handler) {
    handler(message);
  } else {
    fmt::print(stderr, "foxgrid: error: {}\n", message);
  }
  MPI_Abort(comm, machine_exit_code);
  std::abort();
}

void require_one_context(const SessionPointer& a, const SessionPointer& b) {
  if (a != b) throw refusal("objects that are used together must come from one context");
}

}  // namespace detail

std::string version() { return FOXGRID_VERSION; }

Context::Context(MPI_Comm comm, const ContextOptions& options) {
  int started = 0;
  int finished = 0;
  MPI_Initialized(&started);
  MPI_Finalized(&finished);
  if (started == 0 || finished != 0) {
    throw Error(Error::Kind::input, "MPI is not running; call MPI_Init_thread first");
  }
  if (comm == MPI_COMM_NULL) throw Error(Error::Kind::input, "the communicator is MPI_COMM_NULL");
  try {
    state_ = std::make_shared<detail::Session>(
        comm,
        detail::RuntimeOptions{options.device, options.transport, options.simd, options.threads},
        options.on_fatal_error);
  } catch (...) {
    detail::fail(comm, options.on_fatal_error);
  }
}

int Context::rank() const { return state_->comm().rank(); }

int Context::ranks() const { return state_->comm().size(); }

Resources Context::resources() const {
  const detail::Device& device = state_->device();
  return {device.name(), state_->network().name(), device.simd(),
          device.blas(), state_->threads(),        state_->cores()};
}

Traffic Context::traffic() const {
  const detail::Meter& meter = state_->comm().meter();
  return {meter.bytes_sent, meter.bytes_received, meter.messages, meter.wait_seconds};
}

}  // namespace foxgrid
