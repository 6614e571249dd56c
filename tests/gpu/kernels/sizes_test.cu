// Every size of item. Most may lie at any address, so these meet every misalignment.
#include "gpu/kernels/models.hpp"
#include "kernels/cuda/partition.cuh"
#include "kernels/cuda/scan.cuh"

namespace foxgrid::test {

// Outside the unnamed namespace, where nvcc would warn that `exact` is unused.

struct AddBytes {
  static constexpr bool exact = true;
  template <int Size>
  FOXGRID_HOST_DEVICE Blob<Size> operator()(Blob<Size> a, const Blob<Size>& b) const {
    for (int i = 0; i < Size; ++i) a.bytes[i] += b.bytes[i];
    return a;
  }
};

struct SameEnds {
  template <int Size>
  FOXGRID_HOST_DEVICE bool operator()(const Blob<Size>& a, const Blob<Size>& b) const {
    return a.bytes[0] == b.bytes[0] && a.bytes[Size - 1] == b.bytes[Size - 1];
  }
};

struct ByteBelow {
  int limit;
  template <int Size>
  FOXGRID_HOST_DEVICE bool operator()(const Blob<Size>& item) const {
    return item.bytes[Size - 1] < limit;
  }
};

template <class T>
struct alignas(16) Matrix {
  T a, b, c, d;
};

template <class T>
struct Product {
  static constexpr bool exact = std::is_integral_v<T>;
  FOXGRID_HOST_DEVICE Matrix<T> operator()(const Matrix<T>& x, const Matrix<T>& y) const {
    return {x.a * y.a + x.b * y.c, x.a * y.b + x.b * y.d, x.c * y.a + x.d * y.c,
            x.c * y.b + x.d * y.d};
  }
};

namespace {

template <class T>
Lengths lengths_for() {
  using Shape = detail::cuda::TileShape<sizeof(T)>;
  return border_lengths(Shape::per_thread, Shape::items);
}

class GpuSizes : public GpuTest {
 protected:
  template <int Size>
  void check_scan_of() {
    SCOPED_TRACE(Size);
    using T = Blob<Size>;
    const Lengths lengths = lengths_for<T>();
    const T initial = random_item<T>(~0ULL);
    detail::cuda::Scan<T, T, AddBytes> kernel(device(), initial, {});
    check(kernel, serial_model(generate(lengths.back().count, random_item<T>), initial, AddBytes{}),
          lengths);
  }

  // The sizes take turns at the rules, whose own code the builtins cover.
  template <int Size, class Rule>
  void check_rule(const Rule& rule) {
    SCOPED_TRACE(Size);
    using T = Blob<Size>;
    constexpr int tile = detail::cuda::TileShape<Size>::items;
    const Lengths lengths = lengths_for<T>();
    const auto items = generate_runs(lengths.back().count, tile, random_item<T>);
    detail::cuda::Partition<T, Rule> kernel(device(), rule);
    if constexpr (Rule::reads_previous) {
      check(kernel, unique_model(items, rule.equal), lengths);
    } else if constexpr (Rule::reads_flags) {
      check(kernel, flagged_model(generate(std::ssize(items), random_item<T>), tile), lengths);
    } else if constexpr (Rule::kept == 3) {
      check(kernel, three_way_model(items, rule.first, rule.second), lengths);
    } else {
      check(kernel, if_model(items, rule.test), lengths);
    }
  }
};

// Sizes 16 and 32 are the matrices.
TEST_F(GpuSizes, Scan) {
  check_scan_of<1>();
  check_scan_of<2>();
  check_scan_of<3>();
  check_scan_of<4>();
  check_scan_of<8>();
  check_scan_of<12>();
  check_scan_of<24>();
}

TEST_F(GpuSizes, IntegerMatricesMultiplyInOrder) {
  using T = Matrix<std::uint64_t>;
  const Lengths lengths = lengths_for<T>();
  // Their determinants are 1, so no product wears down to 0.
  const auto items = generate(lengths.back().count, [](std::int64_t i) {
    return T{1, bits_at(i), bits_at(i, 1), 1 + bits_at(i) * bits_at(i, 1)};
  });
  const T initial{2, 1, 1, 1};
  detail::cuda::Scan<T, T, Product<std::uint64_t>> kernel(device(), initial, {});
  check(kernel, serial_model(items, initial, Product<std::uint64_t>{}), lengths);
}

TEST_F(GpuSizes, FloatMatricesKeepTheirBits) {
  using T = Matrix<float>;
  const Lengths lengths = lengths_for<T>();
  const auto small = [](std::uint64_t bits) {
    return (static_cast<float>(bits % 2001) - 1000) / 1e5F;
  };
  const auto items = generate(lengths.back().count, [&](std::int64_t i) {
    return T{1, small(bits_at(i)), small(bits_at(i, 1)), 1};
  });
  const T initial{2, 1, 1, 1};
  detail::cuda::Scan<T, T, Product<float>> kernel(device(), initial, {});
  check(kernel, tree_model(items, initial, Product<float>{}), lengths);
}

TEST_F(GpuSizes, SelectAndPartition) {
  const detail::ThreeWayRule<ByteBelow, ByteBelow> three_way{{}, {60}, {150}};
  check_rule<1>(three_way);
  check_rule<2>(detail::FlagRule<1>{});
  check_rule<3>(detail::UniqueRule<SameEnds>{});
  check_rule<4>(detail::IfRule<2, ByteBelow>{{}, {100}});
  check_rule<8>(detail::IfRule<1, ByteBelow>{{}, {100}});
  check_rule<12>(three_way);
  check_rule<16>(detail::FlagRule<2>{});
  check_rule<24>(detail::UniqueRule<SameEnds>{});
  check_rule<32>(detail::FlagRule<1>{});
}

}  // namespace
}  // namespace foxgrid::test
