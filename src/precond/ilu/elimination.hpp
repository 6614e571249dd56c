// ILU(0) in an order by colours, with a node's unknowns as a block: M = D (I + L) (I + U). It runs
// on the host, and gives the same factors on any ranks.
#pragma once

#include <algorithm>
#include <cmath>

#include "precond/coloured_triangles.hpp"
#include "sparse/small_cholesky.hpp"
#include "sparse/small_inverse.hpp"

namespace foxgrid::detail {

// Turns a matrix's triangles into L and U. `Size` is that of a block, or 0 if it is not known when
// compiling. It borrows all that it is given.
template <class U, int Size>
class Elimination {
  using Triangles = ColouredTriangles<U>;

 public:
  // Collective. Unless the pivots `must_be_definite`, one that vanishes is replaced.
  Elimination(const Communicator& comm, const BlockMatrix& a, const HaloPlan& halo,
              Triangles& triangles, bool must_be_definite)
      : comm_(comm),
        a_(a),
        halo_(halo),
        triangles_(triangles),
        must_be_definite_(must_be_definite),
        inverse_(size()),
        cholesky_(size()),
        sizes_(size()) {
    agree(comm_, [&] {
      row_.resize(triangles.length * size());
      upper_of_.resize(triangles.length / size() + 1);
    });
  }

  // Collective. Turns the diagonal blocks into the inverses of D's. Returns false if a pivot is not
  // positive that must be.
  bool run(std::vector<double>& pivots) {
    for (const auto& colour : triangles_.colours) {
      bool is_good = true;
      for (std::int64_t position = colour.nodes.first; position < colour.nodes.last; ++position)
        is_good = eliminate(position, &pivots[triangles_.order[position] * area()]) && is_good;
      if (must_be_definite_ && comm_.any(!is_good)) return false;
      if (&colour != &triangles_.colours.back())
        share_upper_rows({colour.first_place, colour.first_place + colour.numbering.padded_size()});
    }
    return true;
  }

 private:
  [[nodiscard]] std::int64_t size() const { return Size > 0 ? Size : a_.height; }
  [[nodiscard]] std::int64_t area() const { return size() * size(); }
  double* block_at(std::int64_t place) { return row_.data() + place * size(); }

  // c += sign a b
  template <class V>
  void add_product(double sign, const double* a, const V* b, double* c) const {
    const std::int64_t n = size();
    for (std::int64_t i = 0; i < n; ++i) {
      for (std::int64_t k = 0; k < n; ++k) {
        const double factor = sign * a[i * n + k];
        for (std::int64_t j = 0; j < n; ++j) c[i * n + j] += factor * b[k * n + j];
      }
    }
  }

  // The row is spread out in row_. What falls outside its pattern there is never read.
  bool eliminate(std::int64_t position, double* pivot) {
    const std::int64_t n = size();
    const std::int32_t* const columns = triangles_.columns.data();
    U* const values = triangles_.values.data();
    const std::array sides{triangles_.entries(Triangles::lower, position),
                           triangles_.entries(Triangles::upper, position)};
    const std::int32_t place = triangles_.places[triangles_.order[position]];
    const double first_entry = *pivot;
    std::copy_n(pivot, area(), block_at(place));
    for (const Range side : sides) {
      for (std::int64_t e = side.first; e < side.last; ++e)
        std::copy_n(values + e * area(), area(), block_at(columns[e]));
    }

    for (std::int64_t e = sides[0].first; e < sides[0].last; ++e) {
      const double* const multiplier = block_at(columns[e]);
      [[maybe_unused]] const double scalar = *multiplier;
      const Range upper = upper_of_[columns[e] / n];
      for (std::int64_t u = upper.first; u < upper.last; ++u) {
        double* const target = block_at(columns[u]);
        if constexpr (Size == 1) {
          *target -= scalar * values[u];
        } else {
          add_product(-1, multiplier, values + u * area(), target);
        }
      }
    }

    std::copy_n(block_at(place), area(), pivot);
    const bool is_good = !must_be_definite_ || (*pivot > 1e-6 * first_entry && is_definite(pivot));
    if (n == 1 && std::abs(*pivot) > 1e-6 * std::abs(first_entry) && first_entry != 0) {
      *pivot = 1 / *pivot;
    } else {
      invert_with_care(triangles_.order[position], pivot);
    }
    for (const Range side : sides) {
      for (std::int64_t e = side.first; e < side.last; ++e) {
        double* const product = block_at(place);
        std::fill_n(product, area(), 0);
        add_product(1, pivot, block_at(columns[e]), product);
        std::copy_n(product, area(), values + e * area());
      }
    }
    upper_of_[place / n] = sides[1];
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

  // A pivot is judged by the largest entries in the matrix's rows.
  void invert_with_care(std::int32_t node, double* pivot) {
    std::fill(sizes_.begin(), sizes_.end(), 0);
    for (std::int64_t e = a_.starts[node]; e < a_.starts[node + 1]; ++e) {
      for (std::int64_t i = 0; i < size(); ++i) {
        for (std::int64_t j = 0; j < size(); ++j)
          sizes_[i] = std::max(sizes_[i], std::abs(a_.block(e)[i * size() + j]));
      }
    }
    inverse_.invert(pivot, sizes_.data());
  }

  // Gives the ghosts with these places their rows of U, but for the columns that no row here has.
  void share_upper_rows(Range places) {
    struct Value {
      std::int64_t row;
      std::int64_t col;
      double value;
    };
    Mail<Value> sent;
    agree(comm_, [&] {
      if (nodes_at_.empty() && !halo_.send_rows.empty()) number_places();
      for (const Parcel& to : halo_.to_send) {
        for (const std::int32_t node :
             std::span(halo_.send_rows).subspan(to.items.first, to.items.size())) {
          if (!places.contains(triangles_.places[node])) continue;
          const Range upper = upper_of_[triangles_.places[node] / size()];
          for (std::int64_t v = upper.first * area(); v < upper.last * area(); ++v) {
            sent.items.push_back(
                {a_.numbering.global(node),
                 a_.numbering.global(nodes_at_[triangles_.columns[v / area()] / size()]),
                 triangles_.values[v]});
          }
        }
        sent.close_parcel(to.rank);
      }
    });
    const std::vector<Value> received = deliver(comm_, std::move(sent)).items;
    agree(comm_, [&] {
      const Range own = a_.rows.of(comm_.rank());
      const std::vector<std::int64_t>& ghosts = a_.numbering.ghosts();
      Range* upper = nullptr;
      for (std::size_t v = 0; v < received.size(); v += area()) {
        const Value& head = received[v];
        if (upper == nullptr || received[v - 1].row != head.row) {
          upper = &upper_of_[triangles_.places[a_.numbering.local(head.row)] / size()];
          *upper = {std::ssize(triangles_.columns), std::ssize(triangles_.columns)};
        }
        if (!own.contains(head.col) && !std::binary_search(ghosts.begin(), ghosts.end(), head.col))
          continue;
        triangles_.columns.push_back(triangles_.places[a_.numbering.local(head.col)]);
        for (std::int64_t i = 0; i < area(); ++i)
          triangles_.values.push_back(static_cast<U>(received[v + i].value));
        ++upper->last;
      }
    });
  }

  void number_places() {
    nodes_at_.resize(upper_of_.size());
    for (const std::int32_t node : triangles_.order)
      nodes_at_[triangles_.places[node] / size()] = node;
    for (std::int64_t g = 0; g < std::ssize(a_.numbering.ghosts()); ++g)
      nodes_at_[triangles_.places[a_.numbering.ghost_at(g)] / size()] = a_.numbering.ghost_at(g);
  }

  const Communicator& comm_;
  const BlockMatrix& a_;
  const HaloPlan& halo_;
  Triangles& triangles_;
  bool must_be_definite_;
  SmallInverse inverse_;
  SmallCholesky cholesky_;
  std::vector<double> sizes_;
  std::vector<double> row_;
  // By a node's place over the size: its entries of U once they are done, and its local column.
  std::vector<Range> upper_of_;
  std::vector<std::int32_t> nodes_at_;
};

}  // namespace foxgrid::detail
