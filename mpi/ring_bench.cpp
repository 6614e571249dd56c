#include "mpi/ring_bench.hpp"

#include <algorithm>
#include <array>

#include "kernels/buffer.hpp"

namespace foxgrid::detail {
namespace {

std::vector<std::byte> message_of_rank(int rank, std::int64_t bytes) {
  std::vector<std::byte> message(bytes);
  for (std::int64_t i = 0; i < bytes; ++i) message[i] = static_cast<std::byte>(scramble(i) + rank);
  return message;
}

// A sample is a burst of transfers, since one short one is over within the clock's own delay. The
// first sample warms up.
double median_seconds(const Runtime& runtime, std::int64_t bytes, int repeats,
                      const std::function<void()>& transfer) {
  const auto burst = std::clamp<std::int64_t>((std::int64_t{1} << 22) / bytes, 1, 16);
  std::vector<double> samples;
  for (int round = -1; round < repeats; ++round) {
    runtime.comm().barrier();
    const double seconds = runtime.device().seconds_of(runtime.compute(), [&] {
      for (std::int64_t i = 0; i < burst; ++i) transfer();
    });
    if (round >= 0) samples.push_back(seconds / static_cast<double>(burst));
  }
  runtime.comm().reduce(std::span(samples), MPI_MAX);
  std::sort(samples.begin(), samples.end());
  return samples[samples.size() / 2];
}

}  // namespace

RingTimes time_ring(const Runtime& runtime, std::int64_t bytes, int repeats) {
  const Communicator& comm = runtime.comm();
  if (comm.size() == 1) return {};
  Device& device = runtime.device();
  Stream& on = runtime.compute();
  Transport& transport = runtime.transport();
  const std::string what = fmt::format("a message of {} bytes", bytes);
  runtime.require_device_memory(2 * static_cast<double>(bytes), what);
  runtime.require_memory((runtime.device_is_host() ? 4 : 2) * static_cast<double>(bytes), what);
  Buffer<std::byte> out;
  Buffer<std::byte> in;
  Buffer<ExactSum> sum;
  agree(comm, [&] {
    out = uploaded(device, message_of_rank(comm.rank(), bytes), on);
    in = zeroed<std::byte>(device, bytes, on);
    sum = zeroed<ExactSum>(device, 1, on);
  });

  const int before = (comm.rank() + comm.size() - 1) % comm.size();
  const std::array sends{Send{(comm.rank() + 1) % comm.size(), out.span()}};
  const std::array receives{Receive{before, in.span()}};
  RingTimes times;
  times.shift =
      median_seconds(runtime, bytes, repeats, [&] { transport.exchange(sends, receives, on); });
  times.broadcast =
      median_seconds(runtime, bytes, repeats, [&] { transport.broadcast(out.span(), 0, on); });
  times.allreduce =
      median_seconds(runtime, 1, repeats, [&] { transport.allreduce(sum.span(), on); });

  std::vector<ExactSum> share(1, ExactSum{});
  share[0].add(comm.rank() + 1.0);
  upload(device, share, sum.span(), on);
  transport.allreduce(sum.span(), on);
  bool correct =
      downloaded(device, sum.span(), on)[0].value() == comm.size() * (comm.size() + 1.0) / 2;
  agree(comm, [&] {
    correct = correct && downloaded(device, in.span(), on) == message_of_rank(before, bytes);
    correct = correct && downloaded(device, out.span(), on) == message_of_rank(0, bytes);
  });
  times.correct = !comm.any(!correct);
  return times;
}

}  // namespace foxgrid::detail
