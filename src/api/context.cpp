#include "foxgrid/context.hpp"

#include <cstdio>
#include <cstdlib>

#include "api/session.hpp"
#include "mpi/ring_bench.hpp"

namespace foxgrid {
namespace detail {

void print_fatal_error(const std::string& message) {
  fmt::print(stderr, "foxgrid: error: {}\n", message);
}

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
    agreed = ranks == 1 && !is_fatal(std::current_exception());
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
    print_fatal_error(message);
  }
  MPI_Abort(comm, machine_exit_code);
  std::abort();
}

void require_one_context(const SessionPointer& a, const SessionPointer& b) {
  agree(b->comm(), [&] {
    if (a != b) throw bad_input("objects that are used together must come from one context");
  });
}

}  // namespace detail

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
    state_ =
        std::make_shared<detail::Session>(comm,
                                          detail::RuntimeOptions{.device = options.device,
                                                                 .transport = options.transport,
                                                                 .simd = options.simd,
                                                                 .threads = options.threads,
                                                                 .gpu = options.gpu},
                                          options.on_fatal_error);
  } catch (...) {
    detail::fail(comm, options.on_fatal_error);
  }
}

int Context::rank() const { return state_->comm().rank(); }

int Context::ranks() const { return state_->comm().size(); }

Resources Context::resources() const {
  const detail::Device& device = state_->device();
  const detail::GpuFacts gpu = state_->gpu_facts();
  return {.device = device.name(),
          .transport = state_->network().name(),
          .simd = device.simd(),
          .blas = device.blas(),
          .threads = state_->threads(),
          .cores = state_->cores(),
          .gpu = gpu.index,
          .gpu_model = gpu.model,
          .memory_bytes = gpu.memory_bytes,
          .note = state_->fallback().note,
          .wastes_hardware = state_->fallback().wastes_hardware,
          .allowed_cores = state_->allowed_cores()};
}

Traffic Context::traffic() const {
  const detail::Meter& meter = state_->comm().meter();
  return {meter.bytes_sent, meter.bytes_received, meter.messages, meter.wait_seconds};
}

NetworkBenchResult bench_network(const Context& context, std::int64_t bytes, int repeats) {
  const detail::Session& session = *detail::Access::session(context);
  return session.guard([&] {
    detail::require_same(session.comm(), "the benchmark's size and repeats",
                         fmt::format("{} {}", bytes, repeats));
    if (bytes < 1 || repeats < 1) {
      throw detail::refusal("a benchmark needs at least one byte, and at least one repeat");
    }
    const detail::RingTimes times = detail::time_ring(session, bytes, repeats);
    return NetworkBenchResult{times.shift, times.broadcast, times.allreduce, times.correct};
  });
}

}  // namespace foxgrid
