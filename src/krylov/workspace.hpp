// All that a solver keeps from one solve to the next: the vectors, the method, and a GPU's graph.
#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "krylov/methods.hpp"
#include "linalg/column_scaler.hpp"

namespace foxgrid::detail {

// It is valid as long as the system's memory stays where it is.
template <class T>
class Workspace {
 public:
  // Collective.
  Workspace(const LinearSystem<T>& system, const SolverOptions& options, std::int64_t columns);
  Workspace(const Workspace&) = delete;
  Workspace& operator=(const Workspace&) = delete;
  ~Workspace() = default;

  [[nodiscard]] State<T>& state() const { return *state_; }
  [[nodiscard]] IterativeMethod<T>& method() const { return *method_; }
  [[nodiscard]] ColumnScaler<T>& scaler() { return scaler_; }

  // Collective. Runs up to `batch_length` iterations, and copies their scalars to the host. Returns
  // the seconds that they took, by the device's clock.
  double run_batch(std::vector<Iteration>& iterations);

 private:
  std::function<void()> make_launch();

  std::unique_ptr<State<T>> state_;
  std::unique_ptr<IterativeMethod<T>> method_;
  ColumnScaler<T> scaler_;
  int iterations_per_launch_;
  std::function<void()> launch_;  // queues that many
};

}  // namespace foxgrid::detail
