#include "precond/amg/prolongator.hpp"

#include <algorithm>
#include <numeric>

#include "kernels/base/large_lists.hpp"
#include "kernels/primitives/host_lists.hpp"
#include "precond/amg/mode_relaxation.hpp"
#include "precond/amg/row_traits.hpp"
#include "precond/amg/scalar_smoothing.hpp"
#include "sparse/small_cholesky.hpp"

namespace foxgrid::detail {
namespace {

// Leaves each aggregate near its root, in whole leaves of rows. A level too small to keep all ranks
// busy is gathered onto every second one, or every fourth, and so on.
RowPartition coarse_partition(const RowPartition& roots, int size, int ranks) {
  constexpr std::int64_t rows_worth_a_rank = 1000;
  const std::int64_t rows = roots.total() * size;
  int group = 1;
  while (group < ranks && rows / ceil_div(ranks, group) < rows_worth_a_rank) group *= 2;
  const std::int64_t unit = std::lcm(leaf_length_for(rows), std::int64_t{size}) / size;
  std::vector<std::int64_t> starts{0};
  for (int rank = 1; rank <= ranks; ++rank) {
    const auto leader = static_cast<int>(round_up(rank, group));
    const std::int64_t start =
        leader < ranks ? (roots.of(leader).first + unit / 2) / unit * unit : roots.total();
    starts.push_back(std::min(start, roots.total()));
  }
  return RowPartition(std::move(starts));
}

// Each node's rows of the modes, in its aggregate's column.
BlockMatrix cut_modes(const Runtime& runtime, const BlockMatrix& a, const Aggregates& aggregates,
                      const Modes& modes) {
  const Communicator& comm = runtime.comm();
  BlockMatrix cut{a.rows, coarse_partition(aggregates.roots, modes.count, comm.size()), a.height,
                  modes.count};
  agree(comm, [&] {
    const Range own = cut.cols.of(comm.rank());
    std::vector<std::int64_t> ghosts;
    for (const std::int64_t number : aggregates.of_node) {
      if (number != Aggregates::none && !own.contains(number)) ghosts.push_back(number);
    }
    cut.numbering = LocalNumbering(runtime.host_lists(), own, ghosts);
    reserve_large(cut.starts, a.starts.size());
    reserve_large(cut.columns, a.local_rows());
    reserve_large(cut.values, modes.values.size());
    const double* block = modes.values.data();
    for (const std::int64_t number : aggregates.of_node) {
      if (number != Aggregates::none) {
        cut.columns.push_back(cut.numbering.local(number));
        cut.values.insert(cut.values.end(), block, block + cut.block_values());
      }
      block += cut.block_values();
      cut.starts.push_back(std::ssize(cut.columns));
    }
  });
  return cut;
}

// With B'B = L L' in each aggregate, B L^-T is orthonormal and L' holds the coarse modes. A mode
// that an aggregate is too small for gets a column of zeros. Returns each L^-T.
BlockMatrix orthonormalizer(const Runtime& runtime, const BlockMatrix& cut, Modes& modes) {
  BlockMatrix gram = product(runtime, transposed(runtime, cut), cut);
  const std::int64_t k = modes.count;
  agree(runtime.comm(), [&] {
    modes.values.resize(gram.values.size());
    SmallCholesky cholesky(k);
    for (std::int64_t e = 0; e < gram.local_rows(); ++e) {
      cholesky.factor(gram.block(e));
      for (std::int64_t i = 0; i < k; ++i) {
        for (std::int64_t j = 0; j < k; ++j) {
          gram.block(e)[i * k + j] = cholesky.inverse[j * k + i];
          modes.values[(e * k + i) * k + j] = cholesky.l[j * k + i];
        }
      }
    }
  });
  return gram;
}

bool coarsens(const BlockMatrix& a, const Aggregates& aggregates, const Modes& modes) {
  const std::int64_t coarse_rows = aggregates.roots.total() * modes.count;
  return coarse_rows > 0 && 4 * coarse_rows <= 3 * a.rows.total() * a.height;
}

std::int64_t all_links(const Communicator& comm, const BlockMatrix& a) {
  return comm.reduced<std::int64_t>(std::ssize(a.columns), MPI_SUM);
}

// Whether it has many hubs, and aggregates merge few of its links. The first is cheap to rule out.
bool is_network(const Runtime& runtime, const BlockMatrix& a,
                const std::vector<double>& inverse_diagonal, const Modes& modes) {
  const Communicator& comm = runtime.comm();
  const std::int64_t links = all_links(comm, a);
  const std::int64_t usual = 4 * links / a.rows.total();
  std::int64_t hubs = 0;
  for (std::int32_t row = 0; row < a.local_rows(); ++row)
    hubs += a.starts[row + 1] - a.starts[row] > usual ? 1 : 0;
  if (1000 * comm.reduced(hubs, MPI_SUM) < a.rows.total()) return false;
  const BlockMatrix cut = cut_modes(runtime, a, aggregate(runtime, a, inverse_diagonal), modes);
  const std::int64_t left =
      all_links(comm, galerkin_product(runtime, transposed(runtime, cut), a, cut));
  return 4 * left > links;
}

// T, in two factors. It borrows the aggregates and the modes, which become the next level's.
struct Tentative {
  Tentative(const Runtime& runtime, const BlockMatrix& a, const Aggregates& of, Modes& modes)
      : aggregates(of),
        cut(cut_modes(runtime, a, of, modes)),
        fine_modes(std::exchange(modes.values, {})),
        inverses(orthonormalizer(runtime, cut, modes)),
        coarse_modes(modes.values) {}

  const Aggregates& aggregates;
  BlockMatrix cut;
  std::vector<double> fine_modes;
  BlockMatrix inverses;
  const std::vector<double>& coarse_modes;
};

// (I - damping D^-1 A) T
BlockMatrix smoothed(const Runtime& runtime, const Tentative& tentative, const BlockMatrix& a,
                     const std::vector<double>& inverse_diagonal, double damping) {
  const auto& [aggregates, cut, fine_modes, inverses, coarse_modes] = tentative;
  const std::int64_t most_links =
      std::max<std::int64_t>(256, 16 * all_links(runtime.comm(), a) / a.rows.total());
  if (cut.block_values() == 1) {
    return smooth_scalar(runtime, a, inverse_diagonal, {damping, most_links}, aggregates,
                         fine_modes, cut.cols, coarse_modes);
  }

  const BlockMatrix t = product(runtime, cut, inverses);
  BlockMatrix p = product(runtime, a, t);
  std::int64_t e = 0;
  std::int64_t kept = 0;
  for (std::int32_t node = 0; node < p.local_rows(); ++node) {
    const std::int64_t number = aggregates.of_node[node];
    const std::int64_t own_column =
        number == Aggregates::none ? INT64_MAX : p.numbering.local(number);
    // Such a node, as a rigid coupling makes, keeps its row of T.
    const bool is_crowded = a.starts[node + 1] - a.starts[node] > most_links;
    for (; e < p.starts[node + 1]; ++e) {
      const double* own = p.columns[e] == own_column ? t.block(t.starts[node]) : nullptr;
      if (is_crowded && own == nullptr) continue;
      for (int i = 0, at = 0; i < p.height; ++i) {
        const double scale =
            is_crowded ? 0 : damping * inverse_diagonal[std::int64_t{node} * p.height + i];
        for (int j = 0; j < p.width; ++j, ++at)
          p.block(kept)[at] = (own != nullptr ? own[at] : 0) - scale * p.block(e)[at];
      }
      p.columns[kept++] = p.columns[e];
    }
    p.starts[node + 1] = kept;
  }
  p.columns.resize(kept);
  p.values.resize(kept * p.block_values());
  return p;
}

}  // namespace

std::optional<TransferMatrices> symmetric_transfers(const Runtime& runtime, const BlockMatrix& a,
                                                    const std::vector<double>& inverse_diagonal,
                                                    double largest, Modes& modes,
                                                    std::optional<GraphTraits>& traits) {
  if (!traits) {
    traits = a.height > 1 || modes.count > 1
                 ? GraphTraits{}
                 : GraphTraits{has_scaled_rows(runtime.comm(), a),
                               has_stretched_elements(runtime.comm(), a),
                               is_network(runtime, a, inverse_diagonal, modes)};
  }
  if (traits->has_scaled_rows) relax_mode(runtime, a, inverse_diagonal, largest, modes.values);
  ScalarStrength strength{.cancels = traits->has_stretched_elements};
  // The unknowns of uneven nodes come one by one, and any link joins those of neighbouring nodes.
  if (modes.count > 1) strength.least_share = 0;
  // Without smoothing, an aggregate must move as one, so only the heaviest links may join it.
  if (traits->is_network) strength.least_share = 0.6;
  const Aggregates aggregates = aggregate(runtime, a, inverse_diagonal, strength);
  if (!coarsens(a, aggregates, modes)) return std::nullopt;
  const double damping = traits->is_network ? 0 : 4.0 / 3 / largest;
  return {{smoothed(runtime, {runtime, a, aggregates, modes}, a, inverse_diagonal, damping)}};
}

std::optional<TransferMatrices> nonsymmetric_transfers(const Runtime& runtime, const BlockMatrix& a,
                                                       const std::vector<double>& inverse_diagonal,
                                                       Modes& modes) {
  const Mirrored both = mirrored(runtime, a);
  const BlockMatrix& forth = both.filled ? *both.filled : a;
  const Aggregates aggregates = aggregate(runtime, forth, inverse_diagonal, {}, &both.transpose);
  if (!coarsens(a, aggregates, modes)) return std::nullopt;
  const Tentative tentative(runtime, a, aggregates, modes);
  // About 4/3 over the largest eigenvalue of D^-1 A, which on a mesh lies between 1.4 and 2.
  constexpr double damping = 0.8;
  return {{smoothed(runtime, tentative, forth, inverse_diagonal, damping),
           transposed(runtime,
                      smoothed(runtime, tentative, both.transpose, inverse_diagonal, damping))}};
}

}  // namespace foxgrid::detail
