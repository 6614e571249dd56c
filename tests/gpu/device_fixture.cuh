// A CUDA Device with a stream, and small kernels, for the tests of the Device and of the stand-in.
#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <vector>

#include "kernels/buffer.hpp"
#include "kernels/cuda/cuda_device.hpp"
#include "kernels/cuda/launch.cuh"
#include "kernels/cuda/ptx.cuh"

namespace foxgrid::detail::cuda {
namespace {

using testing::Each;
using testing::HasSubstr;
using Words = std::vector<unsigned>;

__global__ void add(unsigned* words, unsigned amount) {
  words[blockIdx.x * blockDim.x + threadIdx.x] += amount;
}

class DeviceFixture : public testing::Test {
 protected:
  static constexpr int count = 256;

  void queue_add(unsigned amount, Stream& stream) {
    launch(add, 4, count / 4, stream, data, amount);
  }
  Words read(Stream& stream) { return downloaded(*device, words.span(), stream); }

  // Adds 1 on one stream, and reads on another.
  Words hand_over(bool waits) {
    queue_add(1, *on);
    on->record(*event);
    if (waits) other->wait(*event);
    return read(*other);
  }

  // The message of the machine Failure that `call` throws.
  static std::string failure_of(const std::function<void()>& call) {
    try {
      call();
    } catch (const Failure& failure) {
      return failure.blame() == Blame::machine ? failure.what() : "the input was blamed";
    }
    return "nothing was thrown";
  }

  std::unique_ptr<Device> device = make_cuda_device(0);
  std::unique_ptr<Stream> on = device->make_stream();
  std::unique_ptr<Stream> other = device->make_stream();
  std::unique_ptr<Event> event = device->make_event();
  Buffer<unsigned> words = uploaded(*device, Words(count), *on);
  unsigned* data = words.span().data();
};

}  // namespace
}  // namespace foxgrid::detail::cuda
