#include "kernels/cpu/sparse_products.hpp"

#include <algorithm>
#include <bit>
#include <cstring>
#include <utility>
#include <vector>

#include "kernels/buffer.hpp"
#include "kernels/cpu/team.hpp"
#include "kernels/cpu/workers.hpp"

namespace foxgrid::detail::cpu {
namespace {

// The rows of a thread, which has an equal share of what `before` sums.
Range balanced_rows(const std::int64_t* before, std::int64_t rows, int thread, int threads) {
  const auto start = [&](int of) {
    if (of == threads) return rows;
    const std::int64_t wanted = even_share(before[rows], of, threads).first;
    return std::lower_bound(before, before + rows, wanted) - before;
  };
  return {start(thread), start(thread + 1)};
}

// A set of columns, as a bit for each, and a list of the words that have any.
class ColumnBits {
 public:
  explicit ColumnBits(LocalNumbers numbers)
      : first_(numbers.first()),
        words_((numbers.end() - first_) / 64 + 1),
        used_(words_.size() + 1) {}

  // Whether a word is new cannot be predicted, so there is no branch on it.
  void add(BlockRow row) {
    std::uint64_t* const words = words_.data();
    std::uint32_t* const used = used_.data();
    const std::int32_t first = first_;
    std::int64_t count = count_;
    for (std::int64_t e = 0; e < row.count; ++e) {
      const auto bit = static_cast<std::uint32_t>(row.columns[e] - first);
      const std::uint64_t word = words[bit / 64];
      words[bit / 64] = word | std::uint64_t{1} << bit % 64;
      used[count] = bit / 64;
      count += word == 0 ? 1 : 0;
    }
    count_ = count;
  }

  // Writes them in rising order, returns their end, and leaves the set empty.
  std::int32_t* take(std::int32_t* to) {
    sort_items(used_.data(), count_);
    for (const std::uint32_t place : std::span(used_).first(std::exchange(count_, 0))) {
      const auto base = static_cast<std::int32_t>(first_ + 64 * place);
      for (std::uint64_t word = std::exchange(words_[place], 0); word != 0; word &= word - 1)
        *to++ = base + std::countr_zero(word);
    }
    return to;
  }

 private:
  std::int32_t first_;
  std::vector<std::uint64_t> words_;
  std::vector<std::uint32_t> used_;
  std::int64_t count_ = 0;
};

// sum += left' right, in the columns from `First` on. Compilers do not find these vectors
// themselves.
template <int Depth, int Height, int Width, int First = 0>
void add_transposed_product(const double* __restrict left, const double* __restrict right,
                            double* __restrict sum) {
  constexpr int lanes = std::bit_floor(std::min<unsigned>(Width - First, 4));
  typedef double Lanes [[gnu::vector_size(lanes * sizeof(double))]];  // `using` drops the attribute
  Lanes rows[Depth];
  for (std::int64_t k = 0; k < Depth; ++k)
    std::memcpy(&rows[k], right + k * Width + First, sizeof(Lanes));
  for (std::int64_t i = 0; i < Height; ++i) {
    Lanes total;
    std::memcpy(&total, sum + i * Width + First, sizeof total);
    for (std::int64_t k = 0; k < Depth; ++k) total += left[k * Height + i] * rows[k];
    std::memcpy(sum + i * Width + First, &total, sizeof total);
  }
  if constexpr (First + lanes < Width)
    add_transposed_product<Depth, Height, Width, First + lanes>(left, right, sum);
}

// One thread's rows. The sizes of the two kinds of node are constants where they are not 0. Blocks
// of R and R A are held transposed, so that every sum runs along the coarse unknowns, which are
// more.
template <int Fine, int Coarse>
class TripleRows {
 public:
  TripleRows(Device& device, const TripleProduct& product)
      : product_(product),
        fine_slots_(device, product.p.numbers.end() - product.p.numbers.first()),
        coarse_slots_(device, product.numbers.end() - product.numbers.first()),
        left_(fine() * coarse()) {}

  void make(std::int64_t row) {
    const BlockRow ra = product_.ra.row(row);
    const std::int64_t size = fine() * coarse();
    if (std::ssize(sums_) < ra.count * size) sums_.resize(2 * ra.count * size);
    double* const sums = sums_.data();
    const std::int32_t* const fine_slots =
        start_row(ra, fine_slots_, product_.p.numbers, sums, size);
    const BlockRow r = product_.r.row(row);
    for (std::int64_t e = 0; e < r.count; ++e) {
      const double* const left = transposed(r.values + e * size);
      const BlockRow a = product_.a.row(r.columns[e]);
      for (std::int64_t f = 0; f < a.count; ++f) {
        add<Fine>(fine(), a.values + f * fine() * fine(), left,
                  sums + fine_slots[a.columns[f]] * size);
      }
    }

    const std::int64_t square = coarse() * coarse();
    double* const values = product_.values + product_.rap.starts[row] * square;
    const std::int32_t* const coarse_slots =
        start_row(product_.rap.row(row), coarse_slots_, product_.numbers, values, square);
    for (std::int64_t e = 0; e < ra.count; ++e) {
      const BlockRow p = product_.p.row(ra.columns[e]);
      for (std::int64_t f = 0; f < p.count; ++f) {
        add<Coarse>(coarse(), sums + e * size, p.values + f * size,
                    values + coarse_slots[p.columns[f]] * square);
      }
    }
  }

 private:
  [[nodiscard]] std::int64_t fine() const { return Fine > 0 ? Fine : product_.r.width; }
  [[nodiscard]] std::int64_t coarse() const { return Coarse > 0 ? Coarse : product_.r.height; }

  // Clears a row's sums, and returns the place of each of its columns among them.
  static std::int32_t* start_row(BlockRow row, Buffer<std::int32_t>& memory, LocalNumbers numbers,
                                 double* sums, std::int64_t size) {
    std::int32_t* const slots = memory.span().data() - numbers.first();
    for (std::int32_t e = 0; e < row.count; ++e) slots[row.columns[e]] = e;
    std::fill_n(sums, row.count * size, 0);
    return slots;
  }

  const double* transposed(const double* block) {
    if (Fine == 1) return block;
    for (std::int64_t i = 0; i < fine(); ++i) {
      for (std::int64_t j = 0; j < coarse(); ++j) left_[i * coarse() + j] = block[j * fine() + i];
    }
    return left_.data();
  }

  template <int Height>
  void add(std::int64_t height, const double* left, const double* right, double* sum) const {
    if constexpr (Coarse > 1) {
      add_transposed_product<Fine, Height, Coarse>(left, right, sum);
    } else {
      for (std::int64_t i = 0; i < height; ++i) {
        for (std::int64_t k = 0; k < fine(); ++k) {
          for (std::int64_t j = 0; j < coarse(); ++j)
            sum[i * coarse() + j] += left[k * height + i] * right[k * coarse() + j];
        }
      }
    }
  }

  const TripleProduct product_;
  // Never cleared, so a thread touches only the pages of the columns that it meets.
  Buffer<std::int32_t> fine_slots_;
  Buffer<std::int32_t> coarse_slots_;
  std::vector<double> left_;
  std::vector<double> sums_;
};

// Returns false if the product has other sizes.
template <int Fine, int Coarse>
bool multiply_as(Device& device, const TripleProduct& product) {
  if (Fine > 0 && (product.r.width != Fine || product.r.height != Coarse)) return false;
  const std::int64_t bytes = product.ra_entries * product.r.height * product.r.width * 64;
  team_of(device).run(bytes, [&](int thread, int threads) {
    const Range own = balanced_rows(product.ra.starts, product.rows, thread, threads);
    TripleRows<Fine, Coarse> rows(device, product);
    workers_of(device).vectorized([&] {
      for (std::int64_t row = own.first; row < own.last; ++row) rows.make(row);
    });
  });
  return true;
}

}  // namespace

// A thread's rows follow each other closely, so that it touches few pages of the lists.
void list_product_columns(Device& device, const ProductColumns& product) {
  team_of(device).run(product.terms_before[product.rows] * 16, [&](int thread, int threads) {
    const Range own = balanced_rows(product.terms_before, product.rows, thread, threads);
    const RowsWithGhosts right = product.right;
    ColumnBits columns(product.numbers);
    std::int32_t* end = product.lists + product.terms_before[own.first];
    for (std::int64_t row = own.first; row < own.last; ++row) {
      const BlockRow left = product.left.row(row);
      for (std::int64_t e = 0; e < left.count; ++e) columns.add(right.row(left.columns[e]));
      const std::int32_t* const first = std::exchange(end, columns.take(end));
      product.firsts[row] = first - product.lists;
      product.counts[row] = end - first;
    }
  });
}

void multiply_triple(Device& device, const TripleProduct& product) {
  for (const auto multiply :
       {multiply_as<1, 1>, multiply_as<3, 6>, multiply_as<6, 6>, multiply_as<3, 3>,
        multiply_as<2, 3>, multiply_as<1, 6>, multiply_as<0, 0>}) {
    if (multiply(device, product)) return;
  }
}

}  // namespace foxgrid::detail::cpu
