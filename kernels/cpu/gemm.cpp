#include "kernels/cpu/gemm.hpp"

#include <unistd.h>

#include <algorithm>
#include <cassert>

#include "kernels/cpu/team.hpp"

namespace foxgrid::detail::cpu {
namespace {

// The length of the fewest equal blocks, in whole units, that cover `count` and are at most `most`.
std::int64_t even_block(std::int64_t count, std::int64_t most, std::int64_t unit) {
  const std::int64_t units = std::max<std::int64_t>(ceil_div(count, unit), 1);
  return ceil_div(units, ceil_div(units, most / unit)) * unit;
}

Range share_of_tiles(std::int64_t count, std::int64_t tile, int part, int parts) {
  const Range tiles = even_share(ceil_div(count, tile), part, parts);
  return overlap({tiles.first * tile, tiles.last * tile}, {0, count});
}

// The rows of the threads' grid. Each thread packs its own rows of A and columns of B, so that none
// waits for another, and the squarest parts of C pack least.
int thread_rows(std::int64_t rows, std::int64_t cols, int threads) {
  const auto packed = [&](int p) { return ceil_div(rows, p) + ceil_div(cols, threads / p); };
  int best = 1;
  for (int p = 2; p <= threads; ++p) {
    if (threads % p == 0 && packed(p) < packed(best)) best = p;
  }
  return best;
}

}  // namespace

GemmCaches GemmCaches::of_this_cpu() {
  // The C library knows no sizes on most Arm CPUs.
  const auto bytes = [](int name, std::int64_t usual) {
    const std::int64_t known = sysconf(name);
    return known > 0 ? known : usual;
  };
  return {bytes(_SC_LEVEL1_DCACHE_SIZE, 32 << 10), bytes(_SC_LEVEL2_CACHE_SIZE, 512 << 10)};
}

template <class T>
BlockedGemm<T>::BlockedGemm(const GemmKernels<T>& kernels, GemmCaches caches) : kernels_(kernels) {
  constexpr std::int64_t value_bytes = sizeof(T);
  constexpr std::int64_t line = 64 / value_bytes;
  // A micro-panel of B takes half of the L1 cache, and a block of A half of the L2 cache.
  most_depth_ = std::max<std::int64_t>(caches.l1_bytes / 2 / value_bytes / kernels.tile_cols, 1);
  a_size_ =
      round_up(std::max(caches.l2_bytes / 2 / value_bytes, most_depth_ * kernels.tile_rows), line);
  // A panel of B is prefetched from wherever it is. It is as wide as it takes to pay for packing A.
  constexpr std::int64_t panel_cols = 2048;
  b_size_ = most_depth_ * panel_cols;
}

template <class T>
void BlockedGemm<T>::multiply(const GemmCall<T>& call, const Team& team,
                              DeviceSpan<T> workspace) const {
  assert(workspace.size() >= team.threads() * workspace_size());
  if (call.c.empty() || (call.only_scales() && call.beta == 1)) return;
  const std::int64_t m = call.c.rows();
  const std::int64_t n = call.c.cols();
  // A value takes as long to move as this many multiplies take.
  constexpr std::int64_t multiplies_per_value = 32;
  const std::int64_t values = m * n + m * n * call.depth() / multiplies_per_value;
  team.run(values * std::int64_t{sizeof(T)}, [&](int thread, int threads) {
    const int p = thread_rows(m, n, threads);
    multiply_part(call, share_of_tiles(m, kernels_.tile_rows, thread % p, p),
                  share_of_tiles(n, kernels_.tile_cols, thread / p, threads / p),
                  workspace.data() + thread * workspace_size(), thread == 0 ? &team : nullptr);
  });
}

template <class T>
void BlockedGemm<T>::multiply_part(const GemmCall<T>& call, Range rows, Range cols, T* workspace,
                                   const Team* polled) const {
  constexpr std::int64_t multiplies_per_poll = std::int64_t{1} << 25;
  const auto a = GemmOperand<T>::a_of(call);
  const auto b = GemmOperand<T>::b_of(call);
  const std::int64_t depth = call.only_scales() ? 0 : call.depth();
  const std::int64_t kc = even_block(depth, most_depth_, 1);
  const std::int64_t mc = even_block(rows.size(), a_size_ / kc, kernels_.tile_rows);
  const std::int64_t nc = even_block(cols.size(), b_size_ / kc, kernels_.tile_cols);
  // B is packed a strip at a time, just before its first use, which then finds it in the cache.
  const std::int64_t strip = std::int64_t{8} * kernels_.tile_cols;
  const bool b_is_used_again = rows.size() > mc;
  T* packed_a = workspace;
  std::int64_t since_poll = multiplies_per_poll;

  const auto multiply_block = [&](Range is, Range js, Range ks) {
    kernels_.pack_a(a.from(is.first, ks.first), is.size(), ks.size(), call.alpha, packed_a);
    for (std::int64_t j = js.first; j < js.last; j += strip) {
      if (polled != nullptr && since_poll >= multiplies_per_poll) {
        polled->poll();
        since_poll = 0;
      }
      const std::int64_t width = std::min(strip, js.last - j);
      T* packed_b = workspace + a_size_ + (b_is_used_again ? (j - js.first) * ks.size() : 0);
      if (is.first == rows.first)
        kernels_.pack_b(b.from(j, ks.first), width, ks.size(), 1, packed_b);
      kernels_.multiply_packed(ks.size(), packed_a, packed_b, ks.first == 0 ? call.beta : T{1},
                               call.c.columns(j, width).row_range(is.first, is.size()));
      since_poll += is.size() * width * ks.size();
    }
  };
  for (std::int64_t j = cols.first; j < cols.last; j += nc) {
    // Without any k, one pass still scales C.
    for (std::int64_t k = 0; k == 0 || k < depth; k += kc) {
      for (std::int64_t i = rows.first; i < rows.last; i += mc) {
        multiply_block(overlap({i, i + mc}, rows), overlap({j, j + nc}, cols),
                       overlap({k, k + kc}, {0, depth}));
      }
    }
  }
}

template class BlockedGemm<float>;
template class BlockedGemm<double>;

}  // namespace foxgrid::detail::cpu
