// The loops of MoveKernels. Included by leaf_kernels.cpp.

#if HWY_TARGET == HWY_EMU128 || HWY_TARGET == HWY_SCALAR

inline void stream(void* to, const void* from, std::int64_t bytes) { std::memcpy(to, from, bytes); }

constexpr MoveKernels move_kernels{{}, stream};

#else

inline void stream(void* to, const void* from, std::int64_t bytes) {
  const Tag<float> d;
  auto* target = static_cast<char*>(to);
  const auto* source = static_cast<const char*>(from);
  std::int64_t done = std::min<std::int64_t>(bytes, -reinterpret_cast<std::uintptr_t>(to) % 64);
  std::memcpy(target, source, done);
  for (; done + 64 <= bytes; done += 64) {
    for (int part = 0; part < 64; part += lanes<std::uint8_t>) {
      const auto values = hn::LoadU(Tag<std::uint8_t>(),
                                    reinterpret_cast<const std::uint8_t*>(source + done + part));
      hn::Stream(hn::BitCast(d, values), d, reinterpret_cast<float*>(target + done + part));
    }
  }
  std::memcpy(target + done, source + done, bytes - done);
}

// For each 8 bits, the numbers of those that are set.
constexpr auto set_bits = [] {
  std::array<std::array<std::uint8_t, 8>, 256> table{};
  for (int bits = 0; bits < 256; ++bits) {
    for (int bit = 0, count = 0; bit < 8; ++bit) {
      if ((bits >> bit & 1) != 0) table[bits][count++] = static_cast<std::uint8_t>(bit);
    }
  }
  return table;
}();

template <class Word>
std::int64_t compress(const void* items, const std::uint8_t* groups, std::int64_t count,
                      std::uint8_t group, void* to) {
  const hn::CappedTag<Word, sizeof(Word) <= 2 ? 8 : 16> d;
  const Tag<std::uint8_t> bytes;
  constexpr int width = static_cast<int>(hn::MaxLanes(d));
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
      const auto values = hn::BitCast(d, hn::LoadU(hn::Repartition<std::uint8_t, decltype(d)>(),
                                                   in + (i + part) * sizeof(Word)));
      if constexpr (sizeof(Word) == 1) {
        hn::StoreU(hn::TableLookupBytes(values, hn::LoadU(d, set_bits[bits].data())), d, out);
      } else {
        hn::StoreU(hn::CompressBits(values, reinterpret_cast<const std::uint8_t*>(&bits)), d, out);
      }
      out += hwy::PopCount(bits);
    }
  }
  for (; i < count; ++i) {
    std::memcpy(out, in + i * sizeof(Word), sizeof(Word));
    out += groups[i] == group ? 1 : 0;
  }
  return out - static_cast<Word*>(to);
}

constexpr MoveKernels move_kernels{{compress<std::uint8_t>, compress<std::uint16_t>,
                                    compress<std::uint32_t>, compress<std::uint64_t>},
                                   stream};

#endif
