// The rows of one colour are independent, so a solve is a product for each colour. The vectors in
// between are held colour after colour, each with margins for its own ghosts. A row's sum is in the
// order of colours and then of global columns, whatever the ranks.
#include "precond/coloured_solves.hpp"

#include <algorithm>
#include <numeric>

#include "kernels/primitives/host_lists.hpp"
#include "linalg/operator.hpp"
#include "mpi/ghosts.hpp"
#include "sparse/sorting_order.hpp"

namespace foxgrid::detail {
namespace {

// It works in the precision U.
template <class T, class U>
class ColouredSolves final : public Preconditioner<T> {
 public:
  ColouredSolves(Runtime& runtime, const ColouredTriangles<T>& given)
      : runtime_(runtime),
        kernels_(*runtime.device().kernels<U>().sparse),
        leaves_(leaves_of(given.pattern.partition, runtime.comm().rank())),
        has_upper_(given.has_upper) {
    std::vector<std::vector<std::int32_t>> rows;
    const WithGhosts<std::int32_t> places = lay_out(given, rows);
    agree(runtime.comm(), [&] {
      // The padding goes to a place of its own, which no product reads.
      std::vector<std::int32_t> own(&places[0], &places[given.pattern.local_rows()]);
      own.resize(leaves_.padded_rows, 0);
      places_ = uploaded(runtime.device(), own, runtime.compute());
      diagonal_ = uploaded(runtime.device(), given.diagonal, runtime.compute());
      Scratch scratch;
      for (std::size_t c = 0; c < colours_.size(); ++c)
        add_triangles(given, places, rows[c], colours_[c], scratch);
    });
  }

  void reserve(std::int64_t columns) override {
    for (Colour& colour : colours_) colour.halo.reserve(columns);
    for (Vector<U>& vector : vectors_) vector = {runtime_, {length_}, columns};
  }

  void apply(MatrixView<const T> r, MatrixView<T> z, ActiveColumns active, Stream& on) override {
    const MatrixView<U> load = vectors_[0].view();
    const MatrixView<U> halfway = vectors_[1].view();
    vector_kernels<T>(runtime_).place(placement(load, active), r, on);
    for (Colour& colour : colours_)
      solve(colour, *colour.lower, load, halfway, &colour != &colours_.back(), active, on);
    for (auto colour = colours_.rbegin(); has_upper_ && colour != colours_.rend(); ++colour)
      solve(*colour, *colour->upper, halfway, load, colour + 1 != colours_.rend(), active, on);
    vector_kernels<T>(runtime_).take_back(placement(has_upper_ ? load : halfway, active), z, on);
  }

 private:
  struct Colour {
    std::int64_t first;  // the place of its own rows
    Range places;        // with the margins
    Leaves leaves;
    Halo<U> halo;
    std::unique_ptr<DeviceMatrix> lower = {};
    std::unique_ptr<DeviceMatrix> upper = {};
  };

  struct Rows {
    std::vector<std::int64_t> starts;
    std::vector<std::int32_t> columns;
    std::vector<U> values;
  };
  using Scratch = std::array<Rows, 2>;

  // Lists each colour's rows, and returns the place of every row and ghost.
  WithGhosts<std::int32_t> lay_out(const ColouredTriangles<T>& given,
                                   std::vector<std::vector<std::int32_t>>& rows) {
    const Communicator& comm = runtime_.comm();
    const RowPattern& a = given.pattern;
    const std::int32_t highest =
        given.colours.empty() ? -1 : *std::max_element(given.colours.begin(), given.colours.end());
    const std::int32_t count = comm.reduced(highest, MPI_MAX) + 1;
    WithGhosts<std::array<std::int32_t, 2>>
        seats;  // a colour, and a place among its owner's rows of that
    WithGhosts<std::int32_t> places;
    agree(comm, [&] {
      seats = {a.numbering, {}};
      places = {a.numbering, 0};
      rows.resize(count);
      for (std::int32_t row = 0; row < a.local_rows(); ++row) {
        seats[row] = {given.colours[row],
                      static_cast<std::int32_t>(rows[given.colours[row]].size())};
        rows[given.colours[row]].push_back(row);
      }
    });
    seats.fill(comm, HaloPlan(runtime_, a.partition, a.numbering));
    std::vector<std::vector<std::int64_t>> ghosts(count);
    for (const std::int64_t ghost : a.numbering.ghosts())
      ghosts[seats[a.numbering.local(ghost)][0]].push_back(ghost);

    std::vector<std::vector<std::int32_t>> used;
    for (std::int32_t c = 0; c < count; ++c) {
      const RowPartition partition = RowPartition::gather(comm, std::ssize(rows[c]));
      if (partition.total() == 0) continue;
      std::vector<std::int64_t> numbers = ghosts[c];
      for (std::int64_t& ghost : numbers)
        ghost = partition.of(a.partition.owner(ghost)).first + seats[a.numbering.local(ghost)][1];
      const LocalNumbering numbering(runtime_.host_lists(), partition.of(comm.rank()), numbers);
      const std::int64_t first = length_ + numbering.margins().before;
      length_ = first + numbering.padded_size() + numbering.margins().after;
      agree(comm, [&] { narrow<std::int32_t>(length_, "rows and ghosts on one rank"); });
      for (const std::int32_t row : rows[c])
        places[row] = static_cast<std::int32_t>(first + seats[row][1]);
      for (std::size_t g = 0; g < numbers.size(); ++g)
        places[a.numbering.local(ghosts[c][g])] =
            static_cast<std::int32_t>(first + numbering.local(numbers[g]));
      colours_.push_back({first,
                          {first - numbering.margins().before, length_},
                          {numbering.padded_size(), longest_leaf},
                          {runtime_, partition, numbering}});
      used.push_back(std::move(rows[c]));
    }
    rows = std::move(used);
    return places;
  }

  void add_triangles(const ColouredTriangles<T>& given, const WithGhosts<std::int32_t>& places,
                     const std::vector<std::int32_t>& rows, Colour& colour, Scratch& triangles) {
    const RowPattern& a = given.pattern;
    const Range own = colour.places;
    std::int64_t entries = 0;
    for (const std::int32_t row : rows) entries += a.starts[row + 1] - a.starts[row];
    for (Rows& triangle : triangles) {
      triangle.starts.assign(1, 0);
      triangle.columns.resize(std::max<std::size_t>(triangle.columns.size(), entries + 1));
      triangle.values.resize(triangle.columns.size());
    }
    std::vector<std::int32_t> unsorted;
    std::vector<std::int32_t> order;
    for (const std::int32_t row : rows) {
      unsorted.resize(a.starts[row + 1] - a.starts[row]);
      for (std::size_t i = 0; i < unsorted.size(); ++i)
        unsorted[i] = places[a.columns[a.starts[row] + i]];
      sorting_order(unsorted, order);
      std::array ends{triangles[0].starts.back(), triangles[1].starts.back()};
      for (const std::int32_t i : order) {
        const int side = unsorted[i] >= own.first ? 1 : 0;
        triangles[side].columns[ends[side]] = static_cast<std::int32_t>(unsorted[i] - colour.first);
        triangles[side].values[ends[side]] = static_cast<U>(given.values[a.starts[row] + i]);
        ends[side] += own.contains(unsorted[i]) ? 0 : 1;
      }
      for (int side = 0; side < 2; ++side) triangles[side].starts.push_back(ends[side]);
    }
    std::vector<std::int32_t> leaves(colour.leaves.count());
    std::iota(leaves.begin(), leaves.end(), 0);
    const auto build = [&](const Rows& triangle) {
      const auto count = static_cast<std::size_t>(triangle.starts.back());
      return kernels_.build(
          {triangle.starts, {triangle.columns.data(), count}, {triangle.values.data(), count}}, 1,
          colour.leaves, leaves);
    };
    colour.lower = build(triangles[0]);
    if (has_upper_) colour.upper = build(triangles[1]);
  }

  [[nodiscard]] Placement<T> placement(MatrixView<U> placed, ActiveColumns active) const {
    Placement<T> rows{leaves_, places_.span(), diagonal_.span(), active};
    if constexpr (std::is_same_v<T, U>) {
      rows.placed = placed;
    } else {
      rows.placed_floats = placed;
    }
    return rows;
  }

  // x = b - triangle x, in one colour's rows.
  void solve(Colour& colour, const DeviceMatrix& triangle, MatrixView<U> b, MatrixView<U> x,
             bool is_needed_later, ActiveColumns active, Stream& on) {
    const MatrixView<U> own = x.row_range(colour.first, colour.leaves.padded_rows);
    kernels_.multiply(triangle, {0, colour.leaves.count()}, own,
                      {.fusion = Fusion::update,
                       .leaves = colour.leaves,
                       .y = own,
                       .other = b.row_range(colour.first, own.rows()),
                       .active = active},
                      on);
    if (!is_needed_later) return;
    colour.halo.start(own, on);
    colour.halo.finish(on);
  }

  Runtime& runtime_;
  SparseKernels<U>& kernels_;
  Leaves leaves_;
  bool has_upper_;
  std::vector<Colour> colours_;
  std::int64_t length_ = sum_lanes;
  Buffer<std::int32_t> places_;
  Buffer<T> diagonal_;
  std::array<Vector<U>, 2> vectors_;
};

}  // namespace

template <class T>
std::unique_ptr<Preconditioner<T>> make_coloured_solves(Runtime& runtime,
                                                        const ColouredTriangles<T>& triangles) {
  if (triangles.in_single_precision)
    return std::make_unique<ColouredSolves<T, float>>(runtime, triangles);
  return std::make_unique<ColouredSolves<T, T>>(runtime, triangles);
}

template std::unique_ptr<Preconditioner<float>> make_coloured_solves(
    Runtime&, const ColouredTriangles<float>&);
template std::unique_ptr<Preconditioner<double>> make_coloured_solves(
    Runtime&, const ColouredTriangles<double>&);

}  // namespace foxgrid::detail
