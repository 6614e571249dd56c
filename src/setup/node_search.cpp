#include "setup/node_search.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <limits>
#include <numeric>
#include <utility>

#include "kernels/primitives/host_lists.hpp"
#include "mpi/ghosts.hpp"
#include "mpi/scatter.hpp"
#include "setup/rigid_body_modes.hpp"

namespace foxgrid::detail {
namespace {

constexpr int largest_node = 6;

// A whole node has its translations first, and then any rotations.
struct NodeKind {
  int size;
  int translations;
};

using GlobalColumns = std::vector<std::int64_t>;

void list_columns(const RowPattern& a, std::int64_t row, GlobalColumns& columns) {
  columns.clear();
  for (std::int64_t e = a.starts[row]; e < a.starts[row + 1]; ++e)
    columns.push_back(a.numbering.global(a.columns[e]));
}

// Collective. Adds up what `count` gives for about a thousand local rows, which are multiples of
// `step` and the same on any ranks.
template <std::size_t Length, class Count>
std::array<std::int64_t, Length> sample_rows(const Communicator& comm, const RowPattern& a,
                                             int step, const Count& count) {
  const Range own = a.partition.of(comm.rank());
  const std::int64_t one_in = std::max<std::int64_t>(1, a.partition.total() / step / 1000);
  std::array<std::int64_t, Length> sums{};
  agree(comm, [&] {
    for (std::int64_t run = own.first / step / one_in; run * one_in * step < own.last; ++run) {
      const std::int64_t row =
          step * (run * one_in + static_cast<std::int64_t>(scramble(run) % one_in));
      if (own.contains(row)) count(row - own.first, sums);
    }
  });
  comm.reduce(std::span<std::int64_t>(sums), MPI_SUM);
  return sums;
}

// Collective. Whether most rows of a translation sum to nearly zero in its columns.
template <class T, class LabelOf>
bool moves_freely(const Communicator& comm, const RowMatrix<T>& a, NodeKind kind,
                  const LabelOf& label_of) {
  const auto [rows, free] = sample_rows<2>(comm, a, 1, [&](std::int64_t number, auto& sums) {
    const auto row = static_cast<std::int32_t>(number);
    if (label_of(row) >= kind.translations) return;
    double sum = 0;
    for (std::int64_t e = a.starts[row]; e < a.starts[row + 1]; ++e)
      sum += label_of(a.columns[e]) == label_of(row) ? a.values[e] : 0;
    ++sums[0];
    if (std::abs(sum) < 0.01 * std::abs(a.diagonal(row))) ++sums[1];
  });
  return 2 * free > rows;
}

// Collective. Whether the rows join the same nodes in each component's share of the columns.
template <class T>
bool is_ordered_by_component(const Runtime& runtime, const RowMatrix<T>& a, NodeKind kind) {
  const Communicator& comm = runtime.comm();
  const std::int64_t nodes = a.partition.total() / kind.size;
  if (nodes * kind.size != a.partition.total() || nodes <= kind.size) return false;
  const std::int64_t first = a.partition.of(comm.rank()).first;
  GlobalColumns columns;
  const auto [own, others, matched] = sample_rows<3>(comm, a, 1, [&](std::int64_t row, auto& sums) {
    const std::int64_t part = (first + row) / nodes;
    list_columns(a, row, columns);
    for (const std::int64_t column : columns) {
      const std::int64_t twin = part * nodes + column % nodes;
      ++sums[twin == column ? 0 : 1];
      if (twin != column && std::binary_search(columns.begin(), columns.end(), twin)) ++sums[2];
    }
  });
  if (4 * others <= own || 10 * matched < 9 * others) return false;
  // So do those of a mesh that has as many layers, if it is numbered layer by layer.
  const auto part_of = [&](std::int32_t column) { return a.numbering.global(column) / nodes; };
  return moves_freely(comm, a, kind, part_of) && detect_block(runtime, a) % kind.size != 0;
}

std::vector<Dof> dofs_by_component(const Communicator& comm, const RowPattern& a, NodeKind kind) {
  const std::int64_t nodes = a.partition.total() / kind.size;
  const Range own = a.partition.of(comm.rank());
  std::vector<Dof> dofs;
  agree(comm, [&] {
    for (std::int64_t row = own.first; row < own.last; ++row)
      dofs.push_back({row % nodes, usual_component(row / nodes, kind.translations)});
  });
  return dofs;
}

// How two rows differ. Assembly may drop entries that cancel, but a row nearly always keeps one for
// each neighbour of its node. So a stray is a column that is a node's length from all of the other
// row's. Each step past `no_strays` is half a percent of the entries.
using Difference = std::uint8_t;
constexpr Difference identical = 0;
constexpr Difference no_strays = 1;
constexpr Difference many_strays = 17;

Difference difference_of(const GlobalColumns& left, const GlobalColumns& right, int size) {
  if (left == right) return identical;
  const auto count_strays = [size](const GlobalColumns& these, const GlobalColumns& others) {
    std::int64_t count = 0;
    auto other = others.begin();
    for (const std::int64_t column : these) {
      while (other != others.end() && *other <= column - size) ++other;
      count += other == others.end() || *other >= column + size ? 1 : 0;
    }
    return count;
  };
  const std::int64_t strays = count_strays(left, right) + count_strays(right, left);
  const std::int64_t entries = std::ssize(left) + std::ssize(right);
  return static_cast<Difference>(no_strays + (200 * strays + entries - 1) / entries);
}

// Collective. Whether like rows come in runs of about that length.
bool has_runs_of(const Communicator& comm, const RowPattern& a, int size) {
  GlobalColumns before;
  GlobalColumns columns;
  const auto [rows, runs] = sample_rows<2>(comm, a, 1, [&](std::int64_t row, auto& sums) {
    if (row % leaf_unit == 0) return;
    list_columns(a, row - 1, before);
    list_columns(a, row, columns);
    ++sums[0];
    if (difference_of(before, columns, size) > no_strays) ++sums[1];
  });
  return 4 * rows > 3 * runs * size && 5 * rows < 6 * runs * size;
}

// Nodes that are runs of rows, from which any unknowns may be missing.
template <class T>
class UnevenNodes {
 public:
  // Collective.
  UnevenNodes(const Runtime& runtime, const RowMatrix<T>& a, NodeKind kind)
      : runtime_(runtime),
        comm_(runtime.comm()),
        a_(a),
        kind_(kind),
        own_(a.partition.of(comm_.rank())),
        window_{std::max<std::int64_t>(0, own_.first - longest_chain),
                std::min(a.partition.total(), own_.last + largest_node)} {
    std::vector<std::int64_t> rows;
    agree(comm_, [&] {
      rows.resize(window_.size());
      std::iota(rows.begin(), rows.end(), window_.first);
      unknowns_ = {a.numbering, {}};
    });
    differences_ = ScatterPlan(comm_, a.partition, rows).forward<Difference>(own_differences());
  }

  // Collective. The rows of a node differ no more than this. Returns the number of nodes, or 0 if
  // too many rows on end are alike.
  std::int64_t divide(Difference most) {
    bool is_blurred = false;
    for (std::int64_t row = window_.first, chain = row; row < own_.last; ++row) {
      if (difference_at(row) > most) chain = row;
      is_blurred = is_blurred || row - chain >= longest_chain;
    }
    own_nodes_ = 0;
    for (std::int64_t row = window_.first; row < own_.last;) {
      const auto size = static_cast<std::int8_t>(size_of_node_at(row, most));
      for (std::int8_t place = 0; place < size; ++place, ++row) {
        if (!own_.contains(row)) continue;
        unknowns_[row - own_.first] = {place, size, size == kind_.size ? place : unlabelled};
        own_nodes_ += place == 0 ? 1 : 0;
      }
    }
    return comm_.any(is_blurred) ? 0 : comm_.reduced(own_nodes_, MPI_SUM);
  }

  // Collective. The larger nodes go first, and the last sweeps mend where two kinds of them meet.
  void label() {
    const HaloPlan halo(runtime_, a_.partition, a_.numbering);
    std::vector<std::pair<std::int32_t, std::int8_t>> labels;
    unknowns_.fill(comm_, halo);
    for (int least_size = kind_.size - 1; least_size > -2; --least_size) {
      labels.clear();
      agree(comm_, [&] {
        for (std::int32_t row = 0; row < a_.local_rows(); ++row) {
          if (unknowns_[row].size < kind_.size && unknowns_[row].size >= least_size)
            labels.emplace_back(row, likeliest_label(row));
        }
      });
      for (const auto& [row, label] : labels) unknowns_[row].label = label;
      unknowns_.fill(comm_, halo);
    }
  }

  [[nodiscard]] int label_of(std::int32_t column) const { return unknowns_[column].label; }

  // Collective.
  [[nodiscard]] std::vector<Dof> dofs() const {
    std::int64_t node = comm_.sum_before(own_nodes_) - 1;
    std::vector<Dof> dofs;
    agree(comm_, [&] {
      for (std::int32_t row = 0; row < a_.local_rows(); ++row) {
        node += unknowns_[row].place == 0 ? 1 : 0;
        dofs.push_back({node, usual_component(label_of(row), kind_.translations)});
      }
    });
    return dofs;
  }

 private:
  static constexpr std::int64_t longest_chain = 96;
  static constexpr std::int8_t unlabelled = -1;

  struct Unknown {
    std::int8_t place = 0;  // in its node
    std::int8_t size = 0;   // of its node
    std::int8_t label = 0;  // the place that it would have in a whole node
  };

  [[nodiscard]] Difference difference_at(std::int64_t row) const {
    return window_.contains(row) ? differences_[row - window_.first]
                                 : std::numeric_limits<Difference>::max();
  }

  // Strays are only excused where that makes a whole node.
  [[nodiscard]] int size_of_node_at(std::int64_t first, Difference most) const {
    Difference within = identical;
    for (int place = 1; place < kind_.size; ++place)
      within = std::max(within, difference_at(first + place));
    if (within <= most && difference_at(first + kind_.size) > no_strays) return kind_.size;
    int size = 1;
    while (size < kind_.size && difference_at(first + size) <= std::min(most, no_strays)) ++size;
    return size;
  }

  // Collective. Of each row from the one before.
  [[nodiscard]] std::vector<Difference> own_differences() const {
    GlobalColumns last;
    agree(comm_, [&] {
      if (own_.size() > 0 && own_.last < a_.partition.total())
        list_columns(a_, own_.size() - 1, last);
    });
    const auto next_rank = [&](std::int64_t) { return a_.partition.owner(own_.last); };
    const GlobalColumns before_first = deliver(comm_, last, next_rank).items;
    std::vector<Difference> differences;
    agree(comm_, [&] {
      differences.resize(own_.size());
      runtime_.host_lists().share(own_.size(), 32 * a_.starts.back(), [&](Range rows) {
        GlobalColumns before = before_first;
        GlobalColumns columns;
        if (rows.first > 0) list_columns(a_, rows.first - 1, before);
        for (std::int64_t row = rows.first; row < rows.last; ++row) {
          list_columns(a_, row, columns);
          differences[row] = difference_of(before, columns, kind_.size);
          before.swap(columns);
        }
      });
    });
    return differences;
  }

  // A translation costs no force, so a row's entries in its columns sum to zero. This takes the
  // labels for the row's node that come nearest to that. Supports come in patches, so a neighbour
  // of the same size that has no labels yet is taken to have the same.
  [[nodiscard]] std::int8_t likeliest_label(std::int32_t row) const {
    const Unknown own = unknowns_[row];
    const std::int64_t first = own_.first + row - own.place;
    const Range node{first, first + own.size};
    std::array<double, largest_node> by_label{};
    std::array<double, largest_node> by_place{};
    for (std::int64_t e = a_.starts[row]; e < a_.starts[row + 1]; ++e) {
      const Unknown other = unknowns_[a_.columns[e]];
      if (other.label != unlabelled && !node.contains(a_.numbering.global(a_.columns[e]))) {
        by_label[other.label] += a_.values[e];
      } else if (other.size == own.size) {
        by_place[other.place] += a_.values[e];
      }
    }
    // A rotation has no such test. It is what fits no translation, and is most like its neighbours.
    const double diagonal = std::abs(a_.diagonal(row));
    const auto misfit = [&](int place, int label) {
      return label < kind_.translations
                 ? std::abs(by_label[label] + by_place[place])
                 : 0.01 * diagonal * (diagonal / (diagonal + std::abs(by_label[label])));
    };
    std::int8_t likeliest = own.place;
    double least = std::numeric_limits<double>::infinity();
    for (unsigned set = 1; set < 1U << kind_.size; ++set) {
      if (std::popcount(set) != own.size) continue;
      double sum = 0;
      int label = 0;
      for (unsigned rest = set, place = 0; rest != 0; rest &= rest - 1, ++place) {
        sum += misfit(static_cast<int>(place), std::countr_zero(rest));
        if (std::cmp_equal(place, +own.place)) label = std::countr_zero(rest);
      }
      if (sum >= least) continue;
      least = sum;
      likeliest = static_cast<std::int8_t>(label);
    }
    return likeliest;
  }

  const Runtime& runtime_;
  const Communicator& comm_;
  const RowMatrix<T>& a_;
  NodeKind kind_;
  Range own_;
  Range window_;                         // the rows that decide the nodes of the own ones
  std::vector<Difference> differences_;  // in the window
  WithGhosts<Unknown> unknowns_;
  std::int64_t own_nodes_ = 0;  // that start on this rank
};

}  // namespace

int detect_block(const Runtime& runtime, const RowPattern& a) {
  const std::int64_t n = a.partition.total();
  const std::int64_t own_first = a.partition.of(runtime.comm().rank()).first;
  std::vector<std::int64_t> joined;
  // These sizes divide a leaf, so no node lies on two ranks.
  for (const int block : {6, 4, 3, 2}) {
    if (n % block != 0 || n <= block) continue;
    const auto count_links = [&](std::int64_t first, auto& sums) {
      joined.clear();
      std::int64_t coupled_rows = 0;
      for (std::int64_t row = first; row < first + block; ++row) {
        const std::size_t before = joined.size();
        std::int64_t end = 0;  // of the latest node
        for (std::int64_t e = a.starts[row]; e < a.starts[row + 1]; ++e) {
          const std::int64_t column = a.numbering.global(a.columns[e]);
          if (column < end) continue;
          end = column - column % block + block;
          if (end != own_first + first + block) joined.push_back(end);
        }
        coupled_rows += joined.size() > before ? 1 : 0;
      }
      sums[0] += std::ssize(joined);
      std::sort(joined.begin(), joined.end());
      sums[1] += (coupled_rows > 1 ? coupled_rows : block) *
                 (std::unique(joined.begin(), joined.end()) - joined.begin());
    };
    // Assembly may have dropped entries that cancel, so a row need only join most of its node's
    // neighbours.
    const auto [links, possible] = sample_rows<2>(runtime.comm(), a, block, count_links);
    if (links > 0 && 100 * links >= 93 * possible) return block;
  }
  return 1;
}

template <class T>
std::optional<std::vector<Dof>> find_dofs(const Runtime& runtime, const RowMatrix<T>& a,
                                          std::int64_t nodes, int dimensions) {
  const std::int64_t n = a.partition.total();
  const int size = n <= 2 * nodes ? 2 : n <= 3 * nodes ? 3 : largest_node;
  if (dimensions < 2 || n <= nodes || n > size * nodes || size > 3 * (dimensions - 1)) return {};
  const NodeKind kind{size, std::min(size, dimensions)};
  if (n == size * nodes) {
    if (!is_ordered_by_component(runtime, a, kind)) return {};
    return dofs_by_component(runtime.comm(), a, kind);
  }
  if (n % nodes == 0) return {};
  UnevenNodes<T> uneven(runtime, a, kind);
  for (Difference most = identical; most <= many_strays; ++most) {
    if (uneven.divide(most) != nodes) continue;
    uneven.label();
    return uneven.dofs();
  }
  return {};
}

template <class T>
std::optional<std::vector<Dof>> find_dofs(const Runtime& runtime, const RowMatrix<T>& a,
                                          int block) {
  const Communicator& comm = runtime.comm();
  for (const NodeKind kind : {NodeKind{6, 3}, NodeKind{3, 3}, NodeKind{2, 2}}) {
    if (kind.size == block || kind.size % block != 0) continue;
    // On a grid, the halves of three components look like six.
    if (kind.size < largest_node && is_ordered_by_component(runtime, a, kind))
      return dofs_by_component(comm, a, kind);
    if (!has_runs_of(comm, a, kind.size)) continue;
    UnevenNodes<T> uneven(runtime, a, kind);
    if (uneven.divide(no_strays) == 0) continue;
    uneven.label();
    if (moves_freely(comm, a, kind, [&](std::int32_t column) { return uneven.label_of(column); }))
      return uneven.dofs();
  }
  return {};
}

template std::optional<std::vector<Dof>> find_dofs(const Runtime&, const RowMatrix<float>&,
                                                   std::int64_t, int);
template std::optional<std::vector<Dof>> find_dofs(const Runtime&, const RowMatrix<double>&,
                                                   std::int64_t, int);
template std::optional<std::vector<Dof>> find_dofs(const Runtime&, const RowMatrix<float>&, int);
template std::optional<std::vector<Dof>> find_dofs(const Runtime&, const RowMatrix<double>&, int);

}  // namespace foxgrid::detail
