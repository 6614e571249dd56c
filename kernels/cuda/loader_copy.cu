#include "kernels/base/integers.hpp"
#include "kernels/cuda/builtins.hpp"
#include "kernels/cuda/loader.cuh"

namespace foxgrid::detail::cuda {
namespace {

constexpr int threads = 256;
using ByteLoader = Loader<unsigned char, threads, 64>;

__global__ void copy_tiles(const unsigned char* from, unsigned char* to, std::int64_t bytes) {
  using Room = Stage<threads, ByteLoader::tile_bytes>;
  FOXGRID_SHARED(Room, stage);
  const std::int64_t first = std::int64_t{blockIdx.x} * ByteLoader::tile;
  const int count =
      static_cast<int>(bytes - first < ByteLoader::tile ? bytes - first : ByteLoader::tile);
  const auto items =
      ByteLoader::load<Arrangement::blocked, CacheHint::streaming>(stage, from + first, count);
  __syncthreads();
  ByteLoader::store<Arrangement::blocked, CacheHint::streaming>(stage, to + first, count, items);
}

}  // namespace

void load_and_store(const void* from, void* to, std::int64_t bytes, Stream& on) {
  launch(copy_tiles, static_cast<int>(ceil_div(bytes, ByteLoader::tile)), threads, on,
         static_cast<const unsigned char*>(from), static_cast<unsigned char*>(to), bytes);
}

}  // namespace foxgrid::detail::cuda
