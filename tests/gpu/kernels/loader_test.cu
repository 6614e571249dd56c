#include "gpu/kernels/models.hpp"
#include "kernels/cuda/launch.cuh"
#include "kernels/cuda/ptx.cuh"

// Guard bytes show a stray write. To see a stray read, and how wide the accesses are, the
// stand-in's build watches them. No other file has a loader for 32 threads.
#ifdef FOXGRID_STANDIN
namespace foxgrid::detail::cuda {

struct Traffic {
  std::uintptr_t first = UINTPTR_MAX;
  std::uintptr_t last = 0;
  int bytes = 0;
  int narrow_bytes = 0;

  void add(const void* address, int size) {
    first = std::min(first, reinterpret_cast<std::uintptr_t>(address));
    last = std::max(last, reinterpret_cast<std::uintptr_t>(address) + size);
    bytes += size;
    if (size < 16) narrow_bytes += size;
  }

  // Each byte once, and every whole word as one.
  [[nodiscard]] bool covers(const void* address, int size) const {
    const auto start = reinterpret_cast<std::uintptr_t>(address);
    const auto words = static_cast<int>((start + size) / 16 - (start + 15) / 16);
    return first == start && last == start + size && bytes == size &&
           narrow_bytes == size - 16 * std::max(words, 0);
  }
};

inline std::vector<Traffic> loads_of_block;
inline std::vector<Traffic> stores_of_block;

template <CacheHint Hint, int Size>
Word<Size> watched_load(const void* from) {
  loads_of_block[blockIdx.x].add(from, Size);
  return load_word<Hint, Size>(from);
}

template <CacheHint Hint, int Size>
void watched_store(void* to, Word<Size> word) {
  stores_of_block[blockIdx.x].add(to, Size);
  store_word<Hint, Size>(to, word);
}

}  // namespace foxgrid::detail::cuda
#define load_word watched_load
#define store_word watched_store
#endif

#include "kernels/cuda/loader.cuh"

namespace foxgrid::test {
namespace {

namespace cuda = detail::cuda;
using cuda::Arrangement;
using cuda::CacheHint;

constexpr int threads = 32;
constexpr int gap = 32;  // items of guard bytes between the blocks' outputs

// Block b copies b + 1 items to its own part of `copies`, and shows what its threads held.
template <class T, int N, Arrangement How, CacheHint Hint>
__global__ void copy_tiles(const void* from, void* copies, void* held) {
  using Loader = cuda::Loader<T, threads, N>;
  using Stage = cuda::Stage<threads, Loader::tile_bytes>;
  FOXGRID_SHARED(Stage, stage);
  const int count = static_cast<int>(blockIdx.x) + 1;
  const auto items = Loader::template load<How, Hint>(stage, static_cast<const T*>(from), count);
  static_cast<cuda::Items<T, N>*>(held)[blockIdx.x * threads + threadIdx.x] = items;
  __syncthreads();
  T* to = static_cast<T*>(copies) + blockIdx.x * (Loader::tile + gap);
  Loader::template store<How, Hint>(stage, to, count, items);
}

struct Copy {
  void (*kernel)(const void*, void*, void*);
  Arrangement how;
  int size;
  int alignment;
  int per_thread;
};

class GpuLoader : public GpuTest {
 protected:
  template <class T, int N, CacheHint Hint = CacheHint::normal>
  void check_type() {
    constexpr Arrangement blocked = Arrangement::blocked;
    constexpr Arrangement striped = Arrangement::striped;
    check_copy({copy_tiles<T, N, blocked, Hint>, blocked, sizeof(T), alignof(T), N});
    check_copy({copy_tiles<T, N, striped, Hint>, striped, sizeof(T), alignof(T), N});
  }

 private:
  // Every length, and every phase of the source and of the target.
  void check_copy(const Copy& copy) {
    const std::int64_t size = copy.size;
    const int tile = threads * copy.per_thread;
    const std::int64_t stride = (tile + gap) * size;
    const Bytes input = generate(tile * size, random_item<std::byte>);
    Bytes copies(tile * stride, Guarded::guard);
    Bytes held(size * tile * tile);
    for (int block = 0; block < tile; ++block) {
      std::memcpy(&copies[block * stride], input.data(), (block + 1) * size);
      for (int i = 0; i < tile; ++i) {
        const int striped = i % copy.per_thread * threads + i / copy.per_thread;
        const int item = copy.how == Arrangement::blocked ? i : striped;
        std::memcpy(&held[(block * tile + i) * size], &input[item <= block ? item * size : 0],
                    size);
      }
    }
    for (int phase = 0; phase < 16; phase += copy.alignment) {
      SCOPED_TRACE(testing::Message() << copy.per_thread << " items of " << size << " bytes, phase "
                                      << phase << ", arrangement " << static_cast<int>(copy.how));
      Guarded from(device(), stream(), input, phase);
      Guarded to(device(), stream(), Bytes(copies.size(), Guarded::guard),
                 (5 * phase + 3 * copy.alignment) % 16);
      Guarded seen(device(), stream(), Bytes(held.size()), 0);
#ifdef FOXGRID_STANDIN
      cuda::loads_of_block.assign(tile, {});
      cuda::stores_of_block.assign(tile, {});
#endif
      cuda::launch(copy.kernel, tile, threads, stream(), from.as<void>(), to.as<void>(),
                   seen.as<void>());
      ASSERT_TRUE(same_items(seen.read(), held, size));
      ASSERT_TRUE(same_items(to.read(), copies, size));
#ifdef FOXGRID_STANDIN
      for (int block = 0; block < tile; ++block) {
        const int bytes = (block + 1) * copy.size;
        ASSERT_TRUE(cuda::loads_of_block[block].covers(from.as<char>(), bytes)) << block;
        ASSERT_TRUE(cuda::stores_of_block[block].covers(to.as<char>() + block * stride, bytes))
            << block;
      }
#endif
    }
  }
};

TEST_F(GpuLoader, EverySizeAtEveryAddress) {
  check_type<Blob<1>, 3>();
  check_type<Blob<2>, 3, CacheHint::read_only>();
  check_type<Blob<3>, 3, CacheHint::streaming>();
  check_type<Blob<4>, 4>();
  check_type<Blob<8>, 1>();
  check_type<Blob<12>, 4>();
  check_type<Blob<16>, 2>();
  check_type<Blob<24>, 1>();
  check_type<Blob<32>, 2>();
}

TEST_F(GpuLoader, AlignedTypes) {
  check_type<std::uint8_t, 16, CacheHint::streaming>();
  check_type<std::uint16_t, 8>();
  check_type<std::uint32_t, 4, CacheHint::read_only>();
  check_type<std::uint64_t, 3>();
  check_type<Blob<12, 4>, 3>();
  check_type<Blob<24, 8>, 2>();
  check_type<Blob<32, 16>, 2>();
}

}  // namespace
}  // namespace foxgrid::test
