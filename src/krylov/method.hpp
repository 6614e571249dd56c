// The interface that the driver runs every iterative method by.
#pragma once

#include <limits>
#include <memory>

#include "krylov/archive.hpp"
#include "krylov/state.hpp"

namespace foxgrid::detail {

// How a method's residual behaves, and when it is past saving.
struct ResidualBehaviour {
  double ceiling =
      std::numeric_limits<double>::max();  // rz as a multiple of the larger of its start and b's
  double settled = 0;                      // the same, for Iteration::rz_settled
  bool is_checked_each_step = false;
  bool goes_on_while_it_gains = false;  // past the tolerance, down to rounding
  // So a residual may rise while x improves, and only a singular matrix or rounding makes it
  // diverge.
  bool minimises_energy = false;
  bool takes_any_norm = false;  // so that it heeds Iteration::rr_scale
  bool keeps_best = true;       // between two reviews
};

// What the host learns of one column from a method's coefficients.
class Diagnostics {
 public:
  virtual ~Diagnostics() = default;

  virtual void add(const IterationRecord& /*step*/) {}
  // The method is about to start afresh.
  virtual void restart() {}
  // Of the preconditioned matrix: a lower bound, or 0 if it is not known.
  [[nodiscard]] virtual double condition() const { return 0; }
  // Whether more iterations would be wasted, though the method has not broken down.
  [[nodiscard]] virtual bool is_hopeless(const Iteration& /*it*/,
                                         double /*relative_residual*/) const {
    return false;
  }
  virtual void archive(Archive& /*scalars*/) {}
};

// Its steps are queued on a stream, and leave alone the columns that are not running.
template <class T>
class IterativeMethod {
 public:
  virtual ~IterativeMethod() = default;

  // The argument tells whether the matrix is symmetric with a positive diagonal.
  [[nodiscard]] virtual ResidualBehaviour behaviour(bool may_be_definite) const = 0;
  [[nodiscard]] virtual std::unique_ptr<Diagnostics> make_diagnostics() const {
    return std::make_unique<Diagnostics>();
  }

  // These three are collective. The first starts afresh from the state's x and r.
  virtual void start(Stream& on) = 0;
  // Comes before every `batch_length` iterations.
  virtual void begin_batch(Stream& /*on*/) {}
  virtual void advance(int iterations, Stream& on) = 0;
  // Collective. Brings x up to date, before a review.
  virtual void finish(Stream& /*on*/) {}
  // Collective. The one that ended a column as indefinite. The method must then start afresh.
  virtual MatrixView<const T> direction(Stream& /*on*/) { return {}; }
  // False if advance() waits for the device.
  [[nodiscard]] virtual bool capturable() const { return true; }

  // What a checkpoint holds beside x and r.
  virtual std::vector<Vector<T>*> saved_vectors() { return {}; }
  // Collective. And beside the driver's scalars.
  virtual void archive(Archive& /*scalars*/) {}
  // False if those are the whole state only between batches.
  [[nodiscard]] virtual bool pauses_anywhere() const { return true; }
  // Takes the place of start() after a checkpoint has been loaded.
  virtual void resume(Stream& /*on*/) {}
};

}  // namespace foxgrid::detail
