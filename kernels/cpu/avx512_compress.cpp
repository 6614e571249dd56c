// MoveKernels::compress by AVX-512's own instruction, which Highway 1.0 has no target for at every
// size of item.
#include "kernels/cpu/leaf_kernels.hpp"

#ifdef __x86_64__
#include <immintrin.h>
#endif

namespace foxgrid::detail::cpu {

#ifdef __x86_64__
namespace {

template <int Bytes>
[[gnu::target("avx512f,avx512bw,avx512vbmi2,popcnt")]] std::int64_t compress_by_instruction(
    const void* items, const std::uint8_t* groups, std::int64_t count, std::uint8_t group, void* to,
    std::int64_t ahead) {
  constexpr int width = 64 / Bytes;
  const auto* in = static_cast<const char*>(items);
  auto* out = static_cast<char*>(to);
  for (std::int64_t i = 0; i < count; i += 64) {
    const std::uint64_t inside = count - i >= 64 ? ~std::uint64_t{0} : (1ULL << (count - i)) - 1;
    const std::uint64_t wanted =
        _mm512_mask_cmpeq_epi8_mask(inside, _mm512_maskz_loadu_epi8(inside, groups + i),
                                    _mm512_set1_epi8(static_cast<char>(group)));
    for (int part = 0; part < 64; part += width, in += 64) {
      prefetch_lines(in + ahead, 64);
      const std::uint64_t bits = wanted >> part & ~std::uint64_t{0} >> (64 - width);
      // Loading the wanted items alone stays inside the input.
      __m512i packed;
      if constexpr (Bytes == 1) {
        packed = _mm512_maskz_compress_epi8(bits, _mm512_maskz_loadu_epi8(bits, in));
      } else if constexpr (Bytes == 2) {
        packed = _mm512_maskz_compress_epi16(bits, _mm512_maskz_loadu_epi16(bits, in));
      } else if constexpr (Bytes == 4) {
        packed = _mm512_maskz_compress_epi32(bits, _mm512_maskz_loadu_epi32(bits, in));
      } else {
        packed = _mm512_maskz_compress_epi64(bits, _mm512_maskz_loadu_epi64(bits, in));
      }
      _mm512_storeu_si512(out, packed);
      out += std::int64_t{Bytes} * __builtin_popcountll(bits);
    }
  }
  return (out - static_cast<char*>(to)) / Bytes;
}

}  // namespace
#endif

MoveKernels move_kernels(const std::string& simd) {
  MoveKernels moves = simd_kernels(simd).moves;
#ifdef __x86_64__
  if (simd == "avx512" && __builtin_cpu_supports("avx512vbmi2")) {
    moves.compress = {compress_by_instruction<1>, compress_by_instruction<2>,
                      compress_by_instruction<4>, compress_by_instruction<8>};
  }
#endif
  return moves;
}

}  // namespace foxgrid::detail::cpu
