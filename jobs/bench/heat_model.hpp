// Heat flow with a conductivity that grows with the temperature, on linear tetrahedra. Each
// backward Euler step takes its conductivity from the step before.
#pragma once

#include <array>
#include <cmath>

#include "foxgrid/foxgrid.hpp"
#include "timing.hpp"

namespace foxgrid::bench {

class HeatModel {
 public:
  // Every rank reads the whole mesh. Its base is held at zero, and the rest is numbered in the
  // mesher's order.
  explicit HeatModel(const std::string& stem) {
    const Context alone(MPI_COMM_SELF, {.device = "cpu", .threads = 1});
    const auto table = [&](const char* name) {
      return Input(alone, stem + name).read_dense<double>().local_values();
    };
    const std::vector<double> places = table(".nodes.npy");
    const std::vector<double> corners = table(".cells.npy");
    const std::size_t nodes = places.size() / 3;
    std::vector<std::int64_t> unknown(nodes, -1);
    for (std::size_t node = 0; node < nodes; ++node) {
      if (places[2 * nodes + node] > 1e-9) unknown[node] = unknowns_++;
    }
    cells_.resize(corners.size() / 4);
    for (std::size_t c = 0; c < cells_.size(); ++c) {
      std::array<Point, 4> points{};
      for (std::size_t i = 0; i < 4; ++i) {
        const auto node = static_cast<std::size_t>(corners[i * cells_.size() + c]);
        cells_[c].unknowns[i] = unknown[node];
        points[i] = {places[node], places[nodes + node], places[2 * nodes + node]};
      }
      measure(points, cells_[c]);
    }
  }

  [[nodiscard]] std::int64_t unknowns() const { return unknowns_; }
  [[nodiscard]] std::int64_t cells() const { return std::ssize(cells_); }

  // Calls add(unknowns, matrix, load) for some cells, given all of the last temperature.
  template <class Add>
  void add_step(detail::Range range, const std::vector<double>& temperature, const Add& add) const {
    constexpr double time_step = 0.05;
    for (std::int64_t c = range.first; c < range.last; ++c) {
      const Cell& cell = cells_[c];
      std::array<double, 4> last{};
      for (int i = 0; i < 4; ++i)
        last[i] = cell.unknowns[i] < 0 ? 0 : temperature[cell.unknowns[i]];
      const double mean = (last[0] + last[1] + last[2] + last[3]) / 4;
      std::array<double, 16> matrix{};
      std::array<double, 4> load{};
      for (int e = 0; e < 16; ++e) matrix[e] = (1 + mean * mean) * cell.stiffness[e];
      for (std::size_t i = 0; i < 4; ++i) {
        matrix[5 * i] += cell.volume / 4 / time_step;
        load[i] = cell.volume / 4 * (last[i] / time_step + cell.source);
      }
      add(cell.unknowns, matrix, load);
    }
  }

 private:
  using Point = std::array<double, 3>;

  struct Cell {
    std::array<std::int64_t, 4> unknowns;  // -1 where the node is held
    std::array<double, 16> stiffness;
    double volume;
    double source;
  };

  static void measure(const std::array<Point, 4>& points, Cell& cell) {
    const auto dot = [](Point a, Point b) { return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]; };
    const auto edge = [&](int i) {
      const Point& to = points[1 + i % 3];
      return Point{to[0] - points[0][0], to[1] - points[0][1], to[2] - points[0][2]};
    };
    // The gradient of each corner's shape function, times six volumes.
    std::array<Point, 4> normals{};
    for (int i = 0; i < 3; ++i) {
      const Point a = edge(i + 1);
      const Point b = edge(i + 2);
      normals[1 + i] = {a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2],
                        a[0] * b[1] - a[1] * b[0]};
      for (int axis = 0; axis < 3; ++axis) normals[0][axis] -= normals[1 + i][axis];
    }
    cell.volume = std::abs(dot(edge(0), normals[1])) / 6;
    for (int e = 0; e < 16; ++e)
      cell.stiffness[e] = dot(normals[e / 4], normals[e % 4]) / (36 * cell.volume);
    cell.source = points[0][0] > 0 ? 10 : 0;  // one side is heated
  }

  std::vector<Cell> cells_;
  std::int64_t unknowns_ = 0;
};

}  // namespace foxgrid::bench
