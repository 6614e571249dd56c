// The state that all iterative methods share, and the interface that the driver runs them by.
#pragma once

#include <optional>
#include <vector>

#include "kernels/vector_kernels.hpp"
#include "solvers/system.hpp"

namespace foxgrid::detail {

// Squared norms of a true residual. Penalty rows are weighed down in rr and plain_rr.
struct ResidualNorms {
  double rr = 0;
  double rz = 0;
  double plain_rr = 0;  // as a check without extra precision would find it
  double raw_rr = 0;    // with only the hard penalties weighed down
};

// A x = b for some columns, on the device.
template <class T>
struct State {
  State(const System<T>& of, std::int64_t columns);

  // Zeroes it for another solve. Fresh memory would cost as much as several iterations.
  void clear();

  [[nodiscard]] SystemView<T> view();
  // One more set of vectors, which a method may multiply. It is made on first use.
  Vectors<T>& spare();

  // Collective. Sets q = Ax as plain arithmetic gives it, and r to what its roundings lost.
  void multiply();
  // Collective. Sets r = b - Ax, computed in twice the precision, and returns its norms.
  std::vector<ResidualNorms> true_residual();
  // Collective. The same for x = 0, whatever x holds.
  std::vector<ResidualNorms> residual_of_zero();

  const System<T>& system;
  Vectors<T> b;
  Vectors<T> x;
  Vectors<T> r;
  Vectors<T> q;
  Buffer<ExactSum> norms;
  Buffer<Iteration> iterations;

 private:
  std::vector<ResidualNorms> subtract_from_b();
  Buffer<ExactSum> true_sums_;
  std::optional<Vectors<T>> spare_;
};

// When a method's residual is past saving.
struct GrowthLimits {
  double ceiling = 0;  // rz as a multiple of the larger of its start and b's
  double settled = 0;  // the same, for Iteration::rz_settled
};

// Its steps are queued on a stream, and leave alone the columns that are not running.
template <class T>
class IterativeMethod {
 public:
  virtual ~IterativeMethod() = default;

  [[nodiscard]] virtual GrowthLimits limits() const = 0;
  // Starts afresh from the state's x and r.
  virtual void start(Stream& on) = 0;
  // Collective. A batch of at most `batch_length` iterations.
  virtual void advance(Stream& on) = 0;
  // False if advance() waits for the device.
  [[nodiscard]] virtual bool capturable() const { return true; }

  // A checkpoint holds x, r and this, if there is one.
  virtual Vectors<T>* direction() { return nullptr; }
  // False if those are the whole state only between batches.
  [[nodiscard]] virtual bool pauses_anywhere() const { return true; }
  // Takes the place of start() after a checkpoint has been loaded.
  virtual void resume(Stream& /*on*/) {}
};

}  // namespace foxgrid::detail
