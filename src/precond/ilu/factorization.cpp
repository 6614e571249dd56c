#include "precond/ilu/factorization.hpp"

#include <algorithm>
#include <cmath>

#include "graph/colouring.hpp"
#include "mpi/ghosts.hpp"
#include "sparse/small_cholesky.hpp"
#include "sparse/small_inverse.hpp"
#include "sparse/sorting_order.hpp"

namespace foxgrid::detail {
namespace {

// Collective. Some nodes come after all others: those with a zero on the diagonal, which their
// neighbours then fill, and hubs, whose long rows every later neighbour would have to go through.
std::vector<std::int32_t> elimination_colours(const Runtime& runtime, const BlockMatrix& a) {
  const Communicator& comm = runtime.comm();
  std::vector<std::int32_t> colours =
      has_symmetric_pattern(comm, a)
          ? colour_nodes(runtime, a)
          : colour_nodes(runtime, beside_transpose(runtime, {a.rows, a.cols, 0, 0, a.numbering,
                                                             a.starts, a.columns})
                                      .first);
  const std::int32_t count =
      1 + comm.reduced(colours.empty() ? 0 : *std::max_element(colours.begin(), colours.end()),
                       MPI_MAX);
  const std::int64_t hub_length =
      100 + 10 * comm.reduced(a.starts.back(), MPI_SUM) / std::max<std::int64_t>(1, a.rows.total());
  for (std::int32_t node = 0; node < a.local_rows(); ++node) {
    if (a.diagonal_block(node) == nullptr || a.starts[node + 1] - a.starts[node] > hub_length)
      colours[node] += count;
  }
  return colours;
}

// `Size` is that of a block, or 0 if it is not known when compiling.
template <int Size>
class Elimination {
 public:
  Elimination(const Runtime& runtime, IncompleteFactors& factors, bool must_be_definite)
      : comm_(runtime.comm()),
        factors_(factors),
        a_(factors.triangles),
        halo_(runtime, a_.cols, a_.numbering),
        must_be_definite_(must_be_definite),
        inverse_(size()),
        cholesky_(size()),
        sizes_(size()) {
    agree(comm_, [&] {
      colours_ = {a_.numbering, 0};
      std::copy(factors.colours.begin(), factors.colours.end(), &colours_[0]);
      for (std::int32_t node = 0; node < a_.local_rows(); ++node) {
        nodes_.resize(std::max<std::size_t>(nodes_.size(), colours_[node] + 1));
        nodes_[colours_[node]].push_back(node);
      }
      row_ = {a_.numbering, 0, area()};
      upper_of_ = {a_.numbering, {}};
      resize_large(factors.inverses, a_.local_rows() * area());
      reserve_large(upper_columns_, a_.columns.size());
      reserve_large(upper_values_, a_.values.size());
    });
    colours_.fill(comm_, halo_);
    nodes_.resize(comm_.reduced(std::ssize(nodes_), MPI_MAX));
  }

  // Collective. With the diagonal raised by this share. Returns false if a pivot is not positive.
  bool run(double shift) {
    upper_columns_.clear();
    upper_values_.clear();
    for (std::int32_t colour = 0; colour < std::ssize(nodes_); ++colour) {
      bool has_failed = false;
      agree(comm_, [&] {
        for (const std::int32_t node : nodes_[colour])
          has_failed = !eliminate(node, shift) || has_failed;
      });
      if (must_be_definite_ && comm_.any(has_failed)) return false;
      if (colour + 1 < std::ssize(nodes_)) share_upper_rows(colour);
    }
    return true;
  }

 private:
  [[nodiscard]] std::int64_t size() const { return Size > 0 ? Size : a_.height; }
  [[nodiscard]] std::int64_t area() const { return size() * size(); }

  // c += sign a b
  void add_product(double sign, const double* a, const double* b, double* c) const {
    const std::int64_t n = size();
    for (std::int64_t i = 0; i < n; ++i) {
      for (std::int64_t k = 0; k < n; ++k) {
        for (std::int64_t j = 0; j < n; ++j) c[i * n + j] += sign * a[i * n + k] * b[k * n + j];
      }
    }
  }

  // The row is spread out in row_. What falls outside its pattern there is never read.
  bool eliminate(std::int32_t node, double shift) {
    const std::int64_t first = a_.starts[node];
    const auto length = static_cast<std::int32_t>(a_.starts[node + 1] - first);
    const std::int32_t* const columns = a_.columns.data() + first;
    double* const pivot = &row_[node];
    std::fill_n(pivot, area(), 0);
    std::fill(sizes_.begin(), sizes_.end(), 0);
    keys_.resize(length + 1);
    lower_.resize(length + 1);
    std::int32_t count = 0;
    for (std::int32_t e = 0; e < length; ++e) {
      const double* block = &a_.values[(first + e) * area()];
      std::copy_n(block, area(), &row_[columns[e]]);
      for (std::int64_t i = 0; i < area(); ++i)
        sizes_[i / size()] = std::max(sizes_[i / size()], std::abs(block[i]));
      lower_[count] = columns[e];
      keys_[count] = colours_[columns[e]];
      count += colours_[columns[e]] < colours_[node] ? 1 : 0;
    }
    for (std::int64_t i = 0; i < area(); i += size() + 1) pivot[i] *= 1 + shift;
    const double least_pivot = 1e-10 * *pivot;

    sorting_order(std::span(keys_).first(count), order_);
    for (const std::int32_t i : order_) {
      const double* const multiplier = &row_[lower_[i]];
      const Range upper = upper_of_[lower_[i]];
      for (std::int64_t u = upper.first; u < upper.last; ++u)
        add_product(-1, multiplier, &upper_values_[u * area()], &row_[upper_columns_[u]]);
    }

    double* const inverse = &factors_.inverses[node * area()];
    const bool is_good = !must_be_definite_ || (*pivot > least_pivot && is_definite(pivot));
    invert(pivot, inverse);
    const std::int64_t start = std::ssize(upper_columns_);
    for (std::int32_t e = 0; e < length; ++e) {
      double* const block = &a_.values[(first + e) * area()];
      std::fill_n(block, area(), 0);
      add_product(1, inverse, &row_[columns[e]], block);
      if (colours_[columns[e]] <= colours_[node]) continue;
      upper_columns_.push_back(columns[e]);
      for (std::int64_t i = 0; i < area(); ++i) upper_values_.push_back(block[i]);
    }
    upper_of_[node] = {start, std::ssize(upper_columns_)};
    return is_good;
  }

  bool is_definite(const double* block) {
    if (size() == 1) return true;
    cholesky_.factor(block);
    for (std::int64_t i = 0; i < area(); i += size() + 1) {
      if (cholesky_.l[i] == 0) return false;
    }
    return true;
  }

  void invert(const double* pivot, double* inverse) {
    std::copy_n(pivot, area(), inverse);
    if (size() == 1 && (must_be_definite_ || std::abs(*pivot) > 1e-8 * sizes_[0])) {
      *inverse = 1 / *pivot;
    } else {
      inverse_.invert(inverse, sizes_.data());
    }
  }

  // Gives the ghosts of a colour their rows of U, but for the columns that no row here has.
  void share_upper_rows(std::int32_t colour) {
    struct Value {
      std::int64_t row;
      std::int64_t col;
      double value;
      std::int64_t rank;
    };
    std::vector<Value> sent;
    agree(comm_, [&] {
      for (const Parcel& to : halo_.to_send) {
        for (const std::int32_t node :
             std::span(halo_.send_rows).subspan(to.items.first, to.items.size())) {
          if (colours_[node] != colour) continue;
          for (std::int64_t v = upper_of_[node].first * area(); v < upper_of_[node].last * area();
               ++v)
            sent.push_back({a_.numbering.global(node),
                            a_.numbering.global(upper_columns_[v / area()]), upper_values_[v],
                            to.rank});
        }
      }
    });
    const std::vector<Value> received =
        deliver(comm_, sent, [](const Value& one) { return static_cast<int>(one.rank); }).items;
    agree(comm_, [&] {
      const Range own = a_.rows.of(comm_.rank());
      const std::vector<std::int64_t>& ghosts = a_.numbering.ghosts();
      for (std::size_t v = 0; v < received.size(); v += area()) {
        const auto [row, col, value, rank] = received[v];
        Range& upper = upper_of_[a_.numbering.local(row)];
        if (v == 0 || received[v - 1].row != row)
          upper = {std::ssize(upper_columns_), std::ssize(upper_columns_)};
        if (!own.contains(col) && !std::binary_search(ghosts.begin(), ghosts.end(), col)) continue;
        upper_columns_.push_back(a_.numbering.local(col));
        for (std::int64_t i = 0; i < area(); ++i) upper_values_.push_back(received[v + i].value);
        ++upper.last;
      }
    });
  }

  const Communicator& comm_;
  IncompleteFactors& factors_;
  BlockMatrix& a_;
  HaloPlan halo_;
  bool must_be_definite_;
  SmallInverse inverse_;
  SmallCholesky cholesky_;
  WithGhosts<std::int32_t> colours_;
  std::vector<std::vector<std::int32_t>> nodes_;  // of each colour

  // The rows of U that are done, of own nodes and ghosts.
  WithGhosts<Range> upper_of_;
  std::vector<std::int32_t> upper_columns_;
  std::vector<double> upper_values_;

  // Of the present node.
  WithGhosts<double> row_;
  std::vector<double> sizes_;  // the largest magnitude in each of its rows
  std::vector<std::int32_t> lower_;
  std::vector<std::int32_t> keys_;
  std::vector<std::int32_t> order_;
};

// Manteuffel's shift. A large enough one makes any matrix with a positive diagonal dominant.
template <int Size>
void eliminate(const Runtime& runtime, IncompleteFactors& factors, bool must_be_definite) {
  constexpr double largest_shift = 1e15;
  std::vector<double> given;
  agree(runtime.comm(), [&] {
    if (must_be_definite) given = factors.triangles.values;
  });
  Elimination<Size> elimination(runtime, factors, must_be_definite);
  for (double shift = 0; !elimination.run(shift); shift = std::max(1.0 / 64, 4 * shift)) {
    if (shift > largest_shift)
      throw refusal(
          "ilu found no positive pivots, so the matrix is not positive definite; use --method "
          "auto");
    factors.triangles.values = given;
  }
}

}  // namespace

IncompleteFactors factor_incompletely(const Runtime& runtime, BlockMatrix a,
                                      bool must_be_definite) {
  std::vector<std::int32_t> colours = elimination_colours(runtime, a);
  IncompleteFactors factors{std::move(a), std::move(colours)};
  (factors.triangles.height == 1 ? eliminate<1> : eliminate<0>)(runtime, factors, must_be_definite);
  return factors;
}

}  // namespace foxgrid::detail
