#include "kernels/cpu/sparse_products.hpp"

#include <algorithm>
#include <array>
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

// The terms of a row of a product of single values. The rows that it names are short, and the end
// of a loop over each would be mispredicted. So they are copied, a fixed number of terms at a time,
// and then taken in one long loop.
template <bool WithValues>
class TermList {
 public:
  // `left_end` is that of the columns of all left rows.
  TermList(const std::int32_t* left_end, const RowsWithGhosts& right)
      : left_end_(left_end), right_(right), own_entries_(right.own.starts[right.numbers.own]) {}

  // Calls take(columns, values, count) for one part of the terms after another.
  template <class Take>
  void walk(BlockRow left, const Take& take) {
    const BlockRows own = right_.own;
    const LocalNumbers numbers = right_.numbers;
    std::int64_t count = 0;
    for (std::int64_t e = 0; e < left.count; ++e) {
      const double factor = WithValues ? left.values[e] : 0;
      const std::int32_t named = left.columns[e];
      if (left_end_ - (left.columns + e) > 2 * lead) prefetch_after(left.columns + e);
      if (numbers.owns(named)) {
        const std::int64_t first = own.starts[named];
        const std::int64_t last = own.starts[named + 1];
        if (last + step <= own_entries_ && count + last - first <= room) [[likely]] {
          std::int64_t f = 0;
          do {
            copy_step(own, first + f, factor, count + f);
          } while ((f += step) < last - first);
          count += last - first;
          continue;
        }
      }
      const BlockRow row = right_.row(named);
      for (std::int64_t f = 0; f < row.count; ++f, ++count) {
        if (count == room) take(columns_, values_, std::exchange(count, 0));
        columns_[count] = row.columns[f];
        if (WithValues) values_[count] = factor * row.values[f];
      }
    }
    take(columns_, values_, count);
  }

 private:
  static constexpr std::int64_t step = 8;
  static constexpr std::int64_t room = 1024;
  static constexpr std::int64_t lead = 12;

  // Rows are named in no order that a processor could foresee. So while one is used, this asks for
  // a later one, and for the start of one after that.
  [[gnu::always_inline]] void prefetch_after(const std::int32_t* named) const {
    const auto start = [&](std::int32_t row) {
      return right_.own.starts + (right_.numbers.owns(row) ? row : 0);
    };
    __builtin_prefetch(start(named[2 * lead]));
    const std::int64_t first = *start(named[lead]);
    __builtin_prefetch(right_.own.columns + first);
    __builtin_prefetch(right_.own.columns + first + step - 1);
    if (!WithValues) return;
    __builtin_prefetch(right_.own.values + first);
    __builtin_prefetch(right_.own.values + first + step - 1);
  }

  void copy_step(const BlockRows& from, std::int64_t first, double factor, std::int64_t to) {
    using Four [[gnu::vector_size(32)]] = double;
    std::memcpy(columns_ + to, from.columns + first, step * sizeof(std::int32_t));
    for (std::int64_t i = 0; WithValues && i < step; i += 4) {
      Four terms;
      std::memcpy(&terms, from.values + first + i, sizeof terms);
      terms *= factor;
      std::memcpy(values_ + to + i, &terms, sizeof terms);
    }
  }

  const std::int32_t* left_end_;
  const RowsWithGhosts right_;
  const std::int64_t own_entries_;
  std::int32_t columns_[room + step] = {};
  double values_[room + step] = {};
};

// A set of columns, as a bit for each, and a list of the words that have any.
class ColumnBits {
 public:
  explicit ColumnBits(LocalNumbers numbers)
      : first_(numbers.first()),
        words_((numbers.end() - first_) / 64 + 1),
        used_(words_.size() + 8) {}

  // Whether a word is new cannot be predicted, so there is no branch on it.
  void add(const std::int32_t* columns, std::int64_t count) {
    std::uint64_t* const words = words_.data();
    std::uint32_t* const used = used_.data();
    const std::int32_t first = first_;
    std::int64_t used_count = count_;
    for (std::int64_t e = 0; e < count; ++e) {
      const auto bit = static_cast<std::uint32_t>(columns[e] - first);
      const std::uint64_t word = words[bit / 64];
      words[bit / 64] = word | std::uint64_t{1} << bit % 64;
      used[used_count] = bit / 64;
      used_count += word == 0 ? 1 : 0;
    }
    count_ = used_count;
  }

  // Writes them in rising order, returns their end, and leaves the set empty.
  std::int32_t* take(std::int32_t* to) {
    for (const std::uint32_t place : sorted_words()) {
      const auto base = static_cast<std::int32_t>(first_ + 64 * place);
      for (std::uint64_t word = std::exchange(words_[place], 0); word != 0; word &= word - 1)
        *to++ = base + std::countr_zero(word);
    }
    return to;
  }

 private:
  // In a short list, each one's place is a count, which takes no branch.
  std::span<const std::uint32_t> sorted_words() {
    const std::int64_t count = std::exchange(count_, 0);
    if (count > few) {
      std::sort(used_.begin(), used_.begin() + count);
      return std::span(used_).first(count);
    }
    using Eight [[gnu::vector_size(32)]] = std::int32_t;
    for (std::int64_t first = 0; first < count; first += 8) {
      Eight own;
      Eight below = {};
      std::memcpy(&own, &used_[first], sizeof own);
      for (std::int64_t i = 0; i < count; ++i) below -= static_cast<std::int32_t>(used_[i]) < own;
      for (std::int64_t i = 0; i < 8; ++i) sorted_[first + i < count ? below[i] : few] = own[i];
    }
    return std::span(sorted_).first(count);
  }

  static constexpr std::int64_t few = 128;

  std::array<std::uint32_t, few + 1> sorted_{};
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
        terms_of_a_(product.r.columns + product.r.starts[product.rows], product.a),
        terms_of_p_(product.ra.columns + product.ra_entries, product.p),
        fine_slots_(device, product.p.numbers.end() - product.p.numbers.first()),
        coarse_slots_(device, product.numbers.end() - product.numbers.first()),
        left_(fine() * coarse()) {}

  void make(std::int64_t row) {
    BlockRow ra = product_.ra.row(row);
    const std::int64_t size = fine() * coarse();
    if (std::ssize(sums_) < ra.count * size) sums_.resize(2 * ra.count * size);
    add_r_times_a(product_.r.row(row),
                  start_row(ra, fine_slots_, product_.p.numbers, sums_.data(), size));
    ra.values = sums_.data();
    const std::int64_t square = coarse() * coarse();
    add_ra_times_p(ra, start_row(product_.rap.row(row), coarse_slots_, product_.numbers,
                                 product_.values + product_.rap.starts[row] * square, square));
  }

 private:
  struct RowOfSums {
    const std::int32_t* slots;  // the place of each column among them
    double* sums;

    void operator()(const std::int32_t* columns, const double* terms, std::int64_t count) const {
      for (std::int64_t t = 0; t < count; ++t) sums[slots[columns[t]]] += terms[t];
    }
  };

  [[nodiscard]] std::int64_t fine() const { return Fine > 0 ? Fine : product_.r.width; }
  [[nodiscard]] std::int64_t coarse() const { return Coarse > 0 ? Coarse : product_.r.height; }

  static RowOfSums start_row(BlockRow row, Buffer<std::int32_t>& memory, LocalNumbers numbers,
                             double* sums, std::int64_t size) {
    std::int32_t* const slots = memory.span().data() - numbers.first();
    for (std::int32_t e = 0; e < row.count; ++e) slots[row.columns[e]] = e;
    std::fill_n(sums, row.count * size, 0);
    return {slots, sums};
  }

  void add_r_times_a(BlockRow r, RowOfSums to) {
    if (Coarse == 1) return terms_of_a_.walk(r, to);
    const std::int64_t size = fine() * coarse();
    for (std::int64_t e = 0; e < r.count; ++e) {
      for (std::int64_t i = 0; i < fine(); ++i) {
        for (std::int64_t j = 0; j < coarse(); ++j)
          left_[i * coarse() + j] = r.values[e * size + j * fine() + i];
      }
      if (e + 2 < r.count) prefetch(product_.a.row(r.columns[e + 2]));
      const BlockRow a = product_.a.row(r.columns[e]);
      for (std::int64_t f = 0; f < a.count; ++f) {
        add<Fine>(fine(), a.values + f * fine() * fine(), left_.data(),
                  to.sums + to.slots[a.columns[f]] * size);
      }
    }
  }

  void add_ra_times_p(BlockRow ra, RowOfSums to) {
    if (Coarse == 1) return terms_of_p_.walk(ra, to);
    const std::int64_t size = fine() * coarse();
    for (std::int64_t e = 0; e < ra.count; ++e) {
      if (e + 4 < ra.count) prefetch(product_.p.row(ra.columns[e + 4]));
      const BlockRow p = product_.p.row(ra.columns[e]);
      for (std::int64_t f = 0; f < p.count; ++f) {
        add<Coarse>(coarse(), ra.values + e * size, p.values + f * size,
                    to.sums + to.slots[p.columns[f]] * coarse() * coarse());
      }
    }
  }

  // Only its start: the processor then follows by itself.
  [[gnu::always_inline]] static void prefetch(BlockRow row) {
    __builtin_prefetch(row.columns);
    for (std::int64_t line = 0; line < 4; ++line) __builtin_prefetch(row.values + 8 * line);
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
  TermList<true> terms_of_a_;
  TermList<true> terms_of_p_;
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
    TermList<false> terms(product.left.columns + product.left_entries, product.right);
    ColumnBits found(product.numbers);
    workers_of(device).vectorized([&] {
      std::int32_t* end = product.lists + product.terms_before[own.first];
      for (std::int64_t row = own.first; row < own.last; ++row) {
        terms.walk(product.left.row(row), [&](const std::int32_t* columns, const double* /*values*/,
                                              std::int64_t count) { found.add(columns, count); });
        const std::int32_t* const first = std::exchange(end, found.take(end));
        product.firsts[row] = first - product.lists;
        product.counts[row] = end - first;
      }
    });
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
