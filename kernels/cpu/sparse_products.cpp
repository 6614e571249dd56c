#include "kernels/cpu/sparse_products.hpp"

#include <atomic>
#include <cstdlib>
#include <functional>
#include <memory>

#include "kernels/base/weighted_share.hpp"
#include "kernels/buffer.hpp"
#include "kernels/cpu/product_terms.hpp"
#include "kernels/cpu/team.hpp"
#include "kernels/cpu/workers.hpp"

namespace foxgrid::detail::cpu {
namespace {

// Most rows of a prolongator have at most four entries.
using TermsOfA = TermList<true, 8>;
using TermsOfP = TermList<true, 4>;

// A row whose pattern is known.
class PlannedSums {
 public:
  PlannedSums(Device& device, LocalNumbers numbers)
      : memory_(device, numbers.end() - numbers.first()),
        slots_(memory_.span().data() - numbers.first()) {}

  void start(BlockRow pattern, double* sums) {
    for (std::int32_t e = 0; e < pattern.count; ++e) slots_[pattern.columns[e]] = e;
    std::fill_n(sums_ = sums, pattern.count, 0);
  }

  void operator()(const std::int32_t* columns, const double* terms, std::int64_t count) const {
#pragma GCC unroll 4
    for (std::int64_t t = 0; t < count; ++t) sums_[slots_[columns[t]]] += terms[t];
  }

 private:
  // Never cleared, so a thread touches only the pages of the columns that it meets.
  Buffer<std::int32_t> memory_;
  std::int32_t* slots_;
  double* sums_ = nullptr;
};

// A row whose pattern comes out as its terms are added.
class UnplannedSums {
 public:
  explicit UnplannedSums(LocalNumbers numbers)
      : bits_(numbers),
        memory_(zeros(numbers.end() - numbers.first()), std::free),
        sums_(memory_.get() - numbers.first()) {}

  void operator()(const std::int32_t* columns, const double* terms, std::int64_t count) {
    bits_.add(columns, count);
#pragma GCC unroll 4
    for (std::int64_t t = 0; t < count; ++t) sums_[columns[t]] += terms[t];
    terms_ += count;
  }

  [[nodiscard]] std::int64_t terms() const { return terms_; }

  // Ends the row. There must be room for as many entries as it has terms.
  BlockRow take(std::int32_t* columns, double* values) {
    const std::int64_t count = bits_.take(columns) - columns;
    for (std::int64_t e = 0; e < count; ++e) values[e] = std::exchange(sums_[columns[e]], 0);
    terms_ = 0;
    return {columns, values, count};
  }

 private:
  // Not a vector, so that a thread touches only the pages of the columns that it meets.
  static double* zeros(std::int64_t count) {
    void* const memory = std::calloc(count + 1, sizeof(double));
    if (memory == nullptr) throw std::bad_alloc();
    return static_cast<double*>(memory);
  }

  ColumnBits bits_;
  std::unique_ptr<double, void (*)(void*)> memory_;
  double* sums_;
  std::int64_t terms_ = 0;
};

}  // namespace

// A thread's rows follow each other closely, so that it touches few pages of the lists.
void list_product_columns(Device& device, const ProductColumns& product) {
  team_of(device).run(product.terms_before[product.rows] * 16, [&](int thread, int threads) {
    const Range own = weighted_share(product.terms_before, product.rows, thread, threads);
    TermList<false, 8> terms(product.right, product.left.columns + product.left_entries);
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

void multiply_scalars(Device& device, const TripleProduct& product) {
  team_of(device).run(product.ra_entries * 64, [&](int thread, int threads) {
    const Range own = weighted_share(product.ra.starts, product.rows, thread, threads);
    TermsOfA of_a(product.a, product.r.columns + product.r.starts[product.rows]);
    TermsOfP of_p(product.p, product.ra.columns + product.ra_entries);
    PlannedSums fine(device, product.p.numbers);
    PlannedSums coarse(device, product.numbers);
    std::vector<double> values;
    workers_of(device).vectorized([&] {
      for (std::int64_t row = own.first; row < own.last; ++row) {
        const BlockRow ra = product.ra.row(row);
        if (std::ssize(values) < ra.count) values.resize(2 * ra.count);
        fine.start(ra, values.data());
        of_a.walk(product.r.row(row), fine);
        coarse.start(product.rap.row(row), product.values + product.rap.starts[row]);
        of_p.walk({ra.columns, values.data(), ra.count}, coarse);
      }
    });
  });
}

std::optional<std::int64_t> multiply_unplanned(Device& device, const UnplannedProduct& product) {
  const ProductColumns& to = product.columns;
  std::atomic<std::int64_t> all_terms = 0;
  std::atomic<bool> fits = true;
  team_of(device).run(to.terms_before[to.rows] * 64, [&](int thread, int threads) {
    const Range own = weighted_share(to.terms_before, to.rows, thread, threads);
    TermsOfA of_a(to.right, to.left.columns + to.left_entries);
    TermsOfP of_p(product.p);
    UnplannedSums fine(product.p.numbers);
    UnplannedSums coarse(to.numbers);
    std::vector<std::int32_t> columns;
    std::vector<double> values;
    workers_of(device).vectorized([&] {
      Range room{to.terms_before[own.first], to.terms_before[own.last]};
      const std::int64_t most_terms = 16 * room.size();
      std::int64_t terms = 0;
      for (std::int64_t row = own.first; row < own.last; ++row) {
        of_a.walk(to.left.row(row), std::ref(fine));
        if (std::ssize(values) < fine.terms()) {
          columns.resize(2 * fine.terms());
          values.resize(columns.size());
        }
        of_p.walk(fine.take(columns.data(), values.data()), std::ref(coarse));
        terms += coarse.terms();
        if (terms > most_terms || coarse.terms() > room.size()) return fits.store(false);
        to.firsts[row] = room.first;
        to.counts[row] = coarse.take(to.lists + room.first, product.values + room.first).count;
        room.first += to.counts[row];
      }
      all_terms += terms;
    });
  });
  return fits ? std::optional(all_terms.load()) : std::nullopt;
}

}  // namespace foxgrid::detail::cpu
