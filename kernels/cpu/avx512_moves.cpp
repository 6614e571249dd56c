// MoveKernels by AVX-512's instructions that compress a vector and that pick from two, which
// Highway 1.0 does not have for every size of item.
#include <cstring>

#include "kernels/cpu/leaf_kernels.hpp"

#ifdef __x86_64__
#include <immintrin.h>

#define FOXGRID_AVX512 gnu::target("avx512f,avx512bw,avx512vbmi,avx512vbmi2,popcnt")
#endif

namespace foxgrid::detail::cpu {

#ifdef __x86_64__
namespace {

// Packs the items of a line that `bits` names, and returns the end of them.
template <int Bytes>
[[FOXGRID_AVX512, gnu::always_inline]] inline char* pack_line(__m512i line, std::uint64_t bits,
                                                              char* out) {
  if constexpr (Bytes == 1) {
    line = _mm512_mask_compress_epi8(line, bits, line);
  } else if constexpr (Bytes == 2) {
    line = _mm512_mask_compress_epi16(line, bits, line);
  } else if constexpr (Bytes == 4) {
    line = _mm512_mask_compress_epi32(line, bits, line);
  } else {
    line = _mm512_mask_compress_epi64(line, bits, line);
  }
  _mm512_storeu_si512(out, line);
  return out + std::int64_t{Bytes} * __builtin_popcountll(bits);
}

template <int Bytes>
[[FOXGRID_AVX512]] std::int64_t compress_by_instruction(const void* items,
                                                        const std::uint8_t* groups,
                                                        std::int64_t count, std::uint8_t group,
                                                        void* to) {
  constexpr int width = 64 / Bytes;
  const auto* in = static_cast<const char*>(items);
  auto* out = static_cast<char*>(to);
  std::int64_t i = 0;
  for (; i + 64 <= count; i += 64) {
    const std::uint64_t wanted = _mm512_cmpeq_epi8_mask(_mm512_loadu_si512(groups + i),
                                                        _mm512_set1_epi8(static_cast<char>(group)));
    for (int part = 0; part < 64; part += width, in += 64) {
      const std::uint64_t bits = wanted >> part & ~std::uint64_t{0} >> (64 - width);
      __builtin_prefetch(out + 768);  // a store that misses holds up all later ones
      out = pack_line<Bytes>(_mm512_loadu_si512(in), bits, out);
    }
  }
  for (; i < count; ++i, in += Bytes) {
    std::memcpy(out, in, Bytes);
    out += groups[i] == group ? Bytes : 0;
  }
  return (out - static_cast<char*>(to)) / Bytes;
}

template <int Bytes, int Kept>
[[FOXGRID_AVX512]] void split_by_instruction(const void* items, const std::uint8_t* groups,
                                             std::int64_t count, std::byte** ends,
                                             std::int64_t ahead) {
  constexpr int width = 64 / Bytes;
  const auto* in = static_cast<const char*>(items);
  char* out[Kept];
  for (int g = 0; g < Kept; ++g) out[g] = reinterpret_cast<char*>(ends[g]);
  std::int64_t i = 0;
  for (; i + 64 <= count; i += 64) {
    std::uint64_t wanted[Kept];
    for (int g = 0; g < Kept; ++g) {
      wanted[g] = _mm512_cmpeq_epi8_mask(_mm512_loadu_si512(groups + i),
                                         _mm512_set1_epi8(static_cast<char>(g)));
    }
    for (int part = 0; part < 64; part += width, in += 64) {
      const __m512i line = _mm512_loadu_si512(in);
      prefetch_lines(in + ahead, 64);
      for (int g = 0; g < Kept; ++g)
        out[g] =
            pack_line<Bytes>(line, wanted[g] >> part & ~std::uint64_t{0} >> (64 - width), out[g]);
    }
  }
  for (; i < count; ++i, in += Bytes) {
    for (int g = 0; g < Kept; ++g) {
      std::memcpy(out[g], in, Bytes);
      out[g] += groups[i] == g ? Bytes : 0;
    }
  }
  for (int g = 0; g < Kept; ++g) ends[g] = reinterpret_cast<std::byte*>(out[g]);
}

template <int Kept>
constexpr std::array splitters{split_by_instruction<1, Kept>, split_by_instruction<2, Kept>,
                               split_by_instruction<4, Kept>, split_by_instruction<8, Kept>};

// Item i of the result is item Index(i, width) of `a` and `b` joined, which have `width` each.
template <class Word, int (*Index)(int, int)>
[[FOXGRID_AVX512, gnu::always_inline]] inline __m512i pick(__m512i a, __m512i b) {
  constexpr int width = 64 / sizeof(Word);
  static constexpr auto table = [] {
    std::array<Word, width> indices{};
    for (int i = 0; i < width; ++i) indices[i] = static_cast<Word>(Index(i, width));
    return indices;
  }();
  const __m512i indices = _mm512_loadu_si512(table.data());
  if constexpr (sizeof(Word) == 1) {
    return _mm512_permutex2var_epi8(a, indices, b);
  } else if constexpr (sizeof(Word) == 2) {
    return _mm512_permutex2var_epi16(a, indices, b);
  } else if constexpr (sizeof(Word) == 4) {
    return _mm512_permutex2var_epi32(a, indices, b);
  } else {
    return _mm512_permutex2var_epi64(a, indices, b);
  }
}

constexpr int even(int i, int /*width*/) { return 2 * i; }
constexpr int odd(int i, int /*width*/) { return 2 * i + 1; }
constexpr int zip_low(int i, int width) { return i / 2 + i % 2 * width; }
constexpr int zip_high(int i, int width) { return zip_low(i, width) + width / 2; }

template <class Word>
[[FOXGRID_AVX512]] void deal_by_picks(const void* items, std::int64_t count, void* planes) {
  const std::int64_t lines = count / std::int64_t{64 / sizeof(Word)};
  const auto* from = static_cast<const char*>(items);
  auto* to = static_cast<__m512i*>(planes);
  for (std::int64_t i = 0; i < lines; ++i) {
    __m512i evens[2];
    __m512i odds[2];
    for (int half = 0; half < 2; ++half, from += 128) {
      const __m512i a = _mm512_loadu_si512(from);
      const __m512i b = _mm512_loadu_si512(from + 64);
      evens[half] = pick<Word, even>(a, b);
      odds[half] = pick<Word, odd>(a, b);
    }
    to[i] = pick<Word, even>(evens[0], evens[1]);
    to[lines + i] = pick<Word, even>(odds[0], odds[1]);
    to[2 * lines + i] = pick<Word, odd>(evens[0], evens[1]);
    to[3 * lines + i] = pick<Word, odd>(odds[0], odds[1]);
  }
}

template <class Word>
[[FOXGRID_AVX512]] void collect_by_picks(const void* planes, std::int64_t count, void* items) {
  const std::int64_t lines = count / std::int64_t{64 / sizeof(Word)};
  const auto* from = static_cast<const __m512i*>(planes);
  auto* to = static_cast<char*>(items);
  for (std::int64_t i = 0; i < lines; ++i) {
    const __m512i evens[2] = {pick<Word, zip_low>(from[i], from[2 * lines + i]),
                              pick<Word, zip_high>(from[i], from[2 * lines + i])};
    const __m512i odds[2] = {pick<Word, zip_low>(from[lines + i], from[3 * lines + i]),
                             pick<Word, zip_high>(from[lines + i], from[3 * lines + i])};
    for (int half = 0; half < 2; ++half, to += 128) {
      _mm512_storeu_si512(to, pick<Word, zip_low>(evens[half], odds[half]));
      _mm512_storeu_si512(to + 64, pick<Word, zip_high>(evens[half], odds[half]));
    }
  }
}

}  // namespace
#undef FOXGRID_AVX512
#endif

MoveKernels move_kernels(const std::string& simd) {
  MoveKernels moves = simd_kernels(simd).moves;
#ifdef __x86_64__
  if (simd == "avx512" && __builtin_cpu_supports("avx512vbmi") &&
      __builtin_cpu_supports("avx512vbmi2")) {
    moves.compress = {compress_by_instruction<1>, compress_by_instruction<2>,
                      compress_by_instruction<4>, compress_by_instruction<8>};
    moves.deal = {deal_by_picks<std::uint8_t>, deal_by_picks<std::uint16_t>,
                  deal_by_picks<std::uint32_t>, deal_by_picks<std::uint64_t>};
    moves.collect = {collect_by_picks<std::uint8_t>, collect_by_picks<std::uint16_t>,
                     collect_by_picks<std::uint32_t>, collect_by_picks<std::uint64_t>};
    // Intel's cores need their traffic paced more finely than this.
    if (__builtin_cpu_is("amd")) moves.split = {splitters<1>, splitters<2>, splitters<3>};
  }
#endif
  return moves;
}

}  // namespace foxgrid::detail::cpu
