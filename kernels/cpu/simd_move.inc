// The loops of MoveKernels. Included by leaf_kernels.cpp.

template <class Word>
void deal(const void* items, std::int64_t count, void* planes) {
  const Tag<Word> d;
  const auto* from = static_cast<const Word*>(items);
  auto* to = static_cast<Word*>(planes);
  for (std::int64_t i = 0; i < count; i += lanes<Word>) {
    Vec<Word> v[4];
    hn::LoadInterleaved4(d, from + 4 * i, v[0], v[1], v[2], v[3]);
    for (int plane = 0; plane < 4; ++plane) hn::Store(v[plane], d, to + plane * count + i);
  }
}

template <class Word>
void collect(const void* planes, std::int64_t count, void* items) {
  const Tag<Word> d;
  for (std::int64_t i = 0; i < count; i += lanes<Word>) {
    const auto plane = [&](int p) HWY_ATTR {
      return hn::Load(d, static_cast<const Word*>(planes) + p * count + i);
    };
    hn::StoreInterleaved4(plane(0), plane(1), plane(2), plane(3), d,
                          static_cast<Word*>(items) + 4 * i);
  }
}

inline std::int64_t count_members(const std::uint8_t* groups, std::int64_t count,
                                  std::uint8_t group) {
  const Tag<std::uint8_t> d;
  std::size_t members = 0;
  std::int64_t i = 0;
  for (; i + lanes<std::uint8_t> <= count; i += lanes<std::uint8_t>)
    members += hn::CountTrue(d, hn::Eq(hn::LoadU(d, groups + i), hn::Set(d, group)));
  for (; i < count; ++i) members += groups[i] == group ? 1 : 0;
  return static_cast<std::int64_t>(members);
}

#if HWY_TARGET == HWY_EMU128 || HWY_TARGET == HWY_SCALAR

inline void stream(void* to, const void* from, std::int64_t bytes) { std::memcpy(to, from, bytes); }

constexpr std::array<MoveKernels::Compress, 4> compressors{};

#else

HWY_INLINE void stream_lines(char* to, const char* from, std::int64_t bytes) {
  const Tag<float> d;
  for (std::int64_t done = 0; done < bytes; done += lanes<std::uint8_t>) {
    const auto values =
        hn::LoadU(Tag<std::uint8_t>(), reinterpret_cast<const std::uint8_t*>(from + done));
    hn::Stream(hn::BitCast(d, values), d, reinterpret_cast<float*>(to + done));
  }
}

// Not inlined, so that the many short copies of whole lines need no stack frame.
HWY_NOINLINE inline void stream_ragged(char* to, const char* from, std::int64_t bytes) {
  const std::int64_t head = std::min(bytes, (64 - past_line(to)) % 64);
  const std::int64_t tail = head + (bytes - head) / 64 * 64;
  std::memcpy(to, from, head);
  stream_lines(to + head, from + head, tail - head);
  std::memcpy(to + tail, from + tail, bytes - tail);
}

inline void stream(void* to, const void* from, std::int64_t bytes) {
  if (past_line(to) != 0 || bytes % 64 != 0)
    return stream_ragged(static_cast<char*>(to), static_cast<const char*>(from), bytes);
  stream_lines(static_cast<char*>(to), static_cast<const char*>(from), bytes);
}

// Packs a few words at once, by a shuffle of their bytes or of their 32-bit halves. Highway's own
// Compress has no bytes, and in 1.0 GCC copies its table at every call.
template <class Word>
struct Packer {
  using Unit = std::conditional_t<sizeof(Word) <= 2, std::uint8_t, std::uint32_t>;
  static constexpr int units = sizeof(Word) / sizeof(Unit);
  using Units = hn::CappedTag<Unit, sizeof(Word) == 2 ? 16 : 8>;
  static constexpr int width = static_cast<int>(hn::MaxLanes(Units())) / units;

  // For each choice of words, the units to take.
  static constexpr auto shuffles = [] {
    std::array<std::array<Unit, std::size_t{width} * units>, 1 << width> table{};
    for (int bits = 0; bits < 1 << width; ++bits) {
      for (int unit = 0, count = 0; unit < width * units; ++unit) {
        if ((bits >> (unit / units) & 1) != 0) table[bits][count++] = static_cast<Unit>(unit);
      }
    }
    return table;
  }();

  static HWY_INLINE void pack(const std::uint8_t* in, std::uint64_t bits, Word* out) {
    const Units d;
    const hn::Repartition<std::uint8_t, Units> bytes;
    const auto values = hn::BitCast(d, hn::LoadU(bytes, in));
    const auto shuffle = hn::LoadU(d, shuffles[bits].data());
    if constexpr (sizeof(Unit) == 1) {
      hn::StoreU(hn::TableLookupBytes(values, shuffle), d, reinterpret_cast<Unit*>(out));
    } else {
      hn::StoreU(hn::TableLookupLanes(values, hn::IndicesFromVec(d, shuffle)), d,
                 reinterpret_cast<Unit*>(out));
    }
  }
};

template <class Word>
std::int64_t compress(const void* items, const std::uint8_t* groups, std::int64_t count,
                      std::uint8_t group, void* to) {
  const Tag<std::uint8_t> bytes;
  constexpr int width = Packer<Word>::width;
  constexpr int batch = lanes<std::uint8_t>;
  const auto* in = static_cast<const std::uint8_t*>(items);
  Word* out = static_cast<Word*>(to);
  std::int64_t i = 0;
  for (; i + batch <= count; i += batch) {
    std::uint64_t wanted = 0;
    hn::StoreMaskBits(bytes, hn::Eq(hn::LoadU(bytes, groups + i), hn::Set(bytes, group)),
                      reinterpret_cast<std::uint8_t*>(&wanted));
    for (int part = 0; part < batch; part += width) {
      const std::uint64_t bits = wanted >> part & ((1U << width) - 1);
      Packer<Word>::pack(in + (i + part) * sizeof(Word), bits, out);
      out += hwy::PopCount(bits);
    }
  }
  for (; i < count; ++i) {
    std::memcpy(out, in + i * sizeof(Word), sizeof(Word));
    out += groups[i] == group ? 1 : 0;
  }
  return out - static_cast<Word*>(to);
}

constexpr std::array compressors{compress<std::uint8_t>, compress<std::uint16_t>,
                                 compress<std::uint32_t>, compress<std::uint64_t>};

#endif

constexpr MoveKernels moves{
    compressors,
    count_members,
    {deal<std::uint8_t>, deal<std::uint16_t>, deal<std::uint32_t>, deal<std::uint64_t>},
    {collect<std::uint8_t>, collect<std::uint16_t>, collect<std::uint32_t>, collect<std::uint64_t>},
    stream};
