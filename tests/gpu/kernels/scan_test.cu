#include "kernels/cuda/scan.cuh"

#include "gpu/kernels/models.hpp"
#include "kernels/primitives/builtin_kernels.hpp"

namespace foxgrid::test {

// Outside the unnamed namespace, where nvcc would warn that `exact` is unused.

// x -> a x + b, modulo 2^32. An odd `a` loses nothing, so every item shows in every later prefix.
struct Affine {
  std::uint32_t a = 1;
  std::uint32_t b = 0;
};

struct Compose {
  static constexpr bool exact = true;
  FOXGRID_HOST_DEVICE Affine operator()(Affine f, Affine g) const {
    return {g.a * f.a, g.a * f.b + g.b};
  }
};

static_assert(detail::is_exact<Affine, Compose>);

namespace {

Affine affine_at(std::int64_t i) {
  return {static_cast<std::uint32_t>(bits_at(i) | 1U), static_cast<std::uint32_t>(bits_at(i, 1))};
}

struct Knot {
  std::uint32_t bits;
};

// Far from associative: any other tree gives other bits, which a float sum often would not.
struct Tie {
  FOXGRID_HOST_DEVICE Knot operator()(Knot a, Knot b) const {
    const std::uint32_t mixed = a.bits * 0x9e3779b1U + b.bits * 0x85ebca6bU + 1;
    return {mixed ^ mixed >> 15U};
  }
};

// As `tile` would, if the nearest tile that knew its prefix were `done`. In a scan that is a matter
// of timing, and seldom far.
__global__ void look_back_to(int done, int tile, const Affine* totals, Affine prefix,
                             detail::cuda::Slot<Affine>* slots, Affine* found) {
  using detail::cuda::SlotState;
  if (threadIdx.x == 0) {
    for (int i = 0; i < tile; ++i) {
      slots[i].publish(i <= done ? SlotState::prefix : SlotState::total,
                       i == done ? prefix : totals[i]);
    }
  }
  __syncwarp();
  found[threadIdx.x] = detail::cuda::look_back(slots, tile, totals[tile], Compose{});
}

class GpuScan : public GpuTest {
 protected:
  template <class Item, class Value, class Op>
  using Kernel = detail::cuda::Scan<Item, Value, Op>;

  // At the borders, and over many tiles.
  template <class Shape>
  static Lengths all_lengths() {
    Lengths lengths = border_lengths(Shape::per_thread, Shape::items);
    for (const Length& length : long_lengths(Shape::items)) lengths.push_back(length);
    return lengths;
  }
};

TEST_F(GpuScan, AffineMapsComposeInOrder) {
  Kernel<Affine, Affine, Compose> kernel(device(), {3, 5}, {});
  const Lengths lengths = all_lengths<decltype(kernel)::Shape>();
  check(kernel, serial_model(generate(lengths.back().count, affine_at), Affine{3, 5}, Compose{}),
        lengths);
}

TEST_F(GpuScan, ALookBackGoesAnyDistance) {
  constexpr int tile = 100;
  const auto totals = generate(tile + 1, affine_at);
  auto on_device = uploaded(device(), totals, stream());
  auto slots = detail::zeroed<detail::cuda::Slot<Affine>>(device(), tile + 1, stream());
  detail::Buffer<Affine> found(device(), 32);
  const Affine prefix{3, 5};
  for (int done = 0; done < tile; ++done) {
    detail::cuda::launch(look_back_to, 1, 32, stream(), done, tile, on_device.span().data(), prefix,
                         slots.span().data(), found.span().data());
    const Affine expected = std::accumulate(&totals[done + 1], &totals[tile], prefix, Compose{});
    EXPECT_TRUE(same_items(as_bytes(downloaded(device(), found.span(), stream())),
                           as_bytes(std::vector(32, expected)), sizeof(Affine)))
        << "back to tile " << done;
  }
}

TEST_F(GpuScan, AnInexactOperatorFollowsTheOneTree) {
  Kernel<Knot, Knot, Tie> kernel(device(), {7}, {});
  const Lengths lengths = all_lengths<decltype(kernel)::Shape>();
  check(kernel, tree_model(generate(lengths.back().count, random_item<Knot>), Knot{7}, Tie{}),
        lengths);
}

TEST_F(GpuScan, AWiderSumReportsItsFirstOverflow) {
  using Sum = detail::Sum<std::int64_t>;
  using Shape = Kernel<std::int8_t, std::int64_t, Sum>::Shape;
  constexpr std::int64_t tile = Shape::items;
  // The sum passes the limit at `at`, comes back under it, and passes it again and again.
  for (const std::int64_t at : {std::int64_t{0}, std::int64_t{13}, tile - 1, tile, 2 * tile + 70}) {
    SCOPED_TRACE(at);
    const auto items = generate(3 * tile + 5, [&](std::int64_t i) -> std::int8_t {
      return i <= at || (i - at) % 2 == 0 ? 100 : -100;
    });
    const std::int64_t initial = INT64_MAX - 100 * at - 99;
    Kernel<std::int8_t, std::int64_t, Sum> kernel(device(), initial, {});
    ScanModel model = serial_model(items, initial, Sum{});
    model.first_overflow = at;
    check(kernel, model, {{at, tile}, {at + 1, tile}, {at + 2, tile}, {3 * tile + 5, 2 * tile}});
  }
}

}  // namespace
}  // namespace foxgrid::test
