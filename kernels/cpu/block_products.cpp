// The triple product of matrices of blocks.
#include <cstring>
#include <vector>

#include "kernels/base/weighted_share.hpp"
#include "kernels/buffer.hpp"
#include "kernels/cpu/sparse_products.hpp"
#include "kernels/cpu/team.hpp"
#include "kernels/cpu/workers.hpp"

namespace foxgrid::detail::cpu {
namespace {

// One thread's rows. The sizes of the two kinds of node are constants where they are not 0. Blocks
// of R, R A and R A P are held transposed, as lines of coarse unknowns that are padded to vectors.
template <int Fine, int Coarse, int Lanes>
class TripleRows {
 public:
  TripleRows(Device& device, const TripleProduct& product)
      : product_(product),
        fine_slots_(device, product.p.numbers.end() - product.p.numbers.first()),
        coarse_slots_(device, product.numbers.end() - product.numbers.first()),
        left_(fine() * line()) {}

  void make(std::int64_t row) {
    const BlockRow ra = product_.ra.row(row);
    const BlockRow rap = product_.rap.row(row);
    add_r_times_a(product_.r.row(row), start(ra, fine(), product_.p.numbers, fine_slots_, ra_));
    add_ra_times_p(ra, start(rap, coarse(), product_.numbers, coarse_slots_, rap_));
    const std::int64_t square = coarse() * coarse();
    for (std::int64_t e = 0; e < rap.count; ++e) {
      double* const block = product_.values + (product_.rap.starts[row] + e) * square;
      for (std::int64_t i = 0; i < coarse(); ++i) {
        for (std::int64_t j = 0; j < coarse(); ++j)
          block[i * coarse() + j] = rap_[(e * coarse() + j) * line() + i / Lanes].all[i % Lanes];
      }
    }
  }

 private:
  struct alignas(Lanes * sizeof(double)) Part {
    typedef double All [[gnu::vector_size(Lanes * sizeof(double))]];  // `using` drops the attribute
    All all;
  };

  struct RowOfSums {
    const std::int32_t* slots;  // the place of each column among them
    Part* sums;
  };

  [[nodiscard]] std::int64_t fine() const { return Fine > 0 ? Fine : product_.r.width; }
  [[nodiscard]] std::int64_t coarse() const { return Coarse > 0 ? Coarse : product_.r.height; }
  [[nodiscard]] std::int64_t line() const { return ceil_div(coarse(), Lanes); }

  RowOfSums start(BlockRow row, std::int64_t lines, LocalNumbers numbers,
                  Buffer<std::int32_t>& memory, std::vector<Part>& sums) const {
    std::int32_t* const slots = memory.span().data() - numbers.first();
    for (std::int32_t e = 0; e < row.count; ++e) slots[row.columns[e]] = e;
    const std::int64_t parts = row.count * lines * line();
    if (std::ssize(sums) < parts) sums.resize(2 * parts);
    if (parts > 0) std::memset(sums.data(), 0, parts * sizeof(Part));
    return {slots, sums.data()};
  }

  void add_r_times_a(BlockRow r, RowOfSums to) {
    for (std::int64_t e = 0; e < r.count; ++e) {
      const double* const block = r.values + e * coarse() * fine();
      for (std::int64_t k = 0; k < fine(); ++k) {
        for (std::int64_t part = 0; part < line(); ++part) {
          Part gathered{};
          for (std::int64_t i = 0; i < Lanes && part * Lanes + i < coarse(); ++i)
            gathered.all[i] = block[(part * Lanes + i) * fine() + k];
          left_[k * line() + part] = gathered;
        }
      }
      if (e + 2 < r.count) prefetch(product_.a.row(r.columns[e + 2]));
      add(left_.data(), product_.a.row(r.columns[e]), fine(), to.slots, to.sums);
    }
  }

  void add_ra_times_p(BlockRow ra, RowOfSums to) {
    for (std::int64_t e = 0; e < ra.count; ++e) {
      if (e + 4 < ra.count) prefetch(product_.p.row(ra.columns[e + 4]));
      add(&ra_[e * fine() * line()], product_.p.row(ra.columns[e]), coarse(), to.slots, to.sums);
    }
  }

  // One block times a row of blocks that are `width` wide.
  void add(const Part* __restrict left, BlockRow right, std::int64_t width,
           const std::int32_t* __restrict slots, Part* __restrict sums) const {
    for (std::int64_t f = 0; f < right.count; ++f) {
      const double* const block = right.values + f * fine() * width;
      Part* const sum = sums + slots[right.columns[f]] * width * line();
      for (std::int64_t j = 0; j < width; ++j) {
        for (std::int64_t part = 0; part < line(); ++part) {
          Part total = sum[j * line() + part];
          for (std::int64_t k = 0; k < fine(); ++k)
            total.all += left[k * line() + part].all * block[k * width + j];
          sum[j * line() + part] = total;
        }
      }
    }
  }

  // Only its start: the processor then follows by itself.
  [[gnu::always_inline]] static void prefetch(BlockRow row) {
    __builtin_prefetch(row.columns);
    for (std::int64_t k = 0; k < 4; ++k) __builtin_prefetch(row.values + 8 * k);
  }

  const TripleProduct product_;
  // Never cleared, so a thread touches only the pages of the columns that it meets.
  Buffer<std::int32_t> fine_slots_;
  Buffer<std::int32_t> coarse_slots_;
  std::vector<Part> left_;
  std::vector<Part> ra_;
  std::vector<Part> rap_;
};

// The library's own code is compiled without fused multiply-adds, so this changes no bit.
template <class Loops>
#ifdef __x86_64__
[[gnu::target("avx512f"), gnu::flatten]]
#endif
void with_avx512(const Loops& loops) {
  loops();
}

// Returns false if the product has other sizes, or the device no such vectors.
template <int Fine, int Coarse, int Lanes = 4>
bool multiply_as(Device& device, const TripleProduct& product) {
  if (Fine > 0 && (product.r.width != Fine || product.r.height != Coarse)) return false;
  if (Lanes == 8 && device.simd() != "avx512") return false;
  const std::int64_t bytes = product.ra_entries * product.r.height * product.r.width * 64;
  team_of(device).run(bytes, [&](int thread, int threads) {
    const Range own = weighted_share(product.ra.starts, product.rows, thread, threads);
    TripleRows<Fine, Coarse, Lanes> rows(device, product);
    const auto make_all = [&] {
      for (std::int64_t row = own.first; row < own.last; ++row) rows.make(row);
    };
    if constexpr (Lanes == 8) {
      with_avx512(make_all);
    } else {
      workers_of(device).vectorized(make_all);
    }
  });
  return true;
}

}  // namespace

void multiply_blocks(Device& device, const TripleProduct& product) {
  for (const auto multiply :
       {multiply_as<3, 6, 8>, multiply_as<6, 6, 8>, multiply_as<3, 6>, multiply_as<6, 6>,
        multiply_as<3, 3>, multiply_as<2, 3>, multiply_as<1, 6>, multiply_as<0, 0>}) {
    if (multiply(device, product)) return;
  }
}

}  // namespace foxgrid::detail::cpu
