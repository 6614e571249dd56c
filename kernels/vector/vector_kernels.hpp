// The vector operations that any method or preconditioner may use.
#pragma once

#include "kernels/device.hpp"
#include "kernels/vector/product.hpp"

namespace foxgrid::detail {

template <class T>
struct DotPair {
  MatrixView<const T> x = {};
  MatrixView<const T> y = {};
};

inline constexpr int most_dots = 3;

// Several dot products in one pass. Each column has as many sums, and pair i adds to its sum i. A
// pair without vectors leaves its sum alone.
template <class T>
struct Dots {
  Leaves leaves;
  std::int64_t columns = 0;
  DotPair<T> pairs[most_dots] = {};
  DeviceSpan<ExactSum> sums = {};
  ActiveColumns active = {};
};

// y = base + a x. Without `base` it is a x, and y may be either vector.
template <class T>
struct Axpy {
  Leaves leaves;
  MatrixView<T> y;
  MatrixView<const T> base = {};
  DeviceSpan<const T> a = {};  // one for each column; empty for 1
  MatrixView<const T> x = {};
  ActiveColumns active = {};
};

// Some rows of every column, each listed once, and a value for each. No values stand for zeros.
struct RowValues {
  DeviceSpan<const std::int32_t> rows;
  DeviceSpan<const double> values = {};
};

// Where each padded row of a vector lies in another, which may be in single precision instead.
template <class T>
struct Placement {
  Leaves leaves;
  DeviceSpan<const std::int32_t> places;
  DeviceSpan<const T> diagonal = {};
  ActiveColumns active = {};
  MatrixView<T> placed = {};
  MatrixView<float> placed_floats = {};

  template <class Body>
  void visit_placed(const Body& body) const {
    placed.cols() > 0 ? body(placed) : body(placed_floats);
  }
};

// A compensated product Ax = ax + r, which is to become r = b - Ax.
template <class T>
struct TrueResidual {
  Leaves leaves;
  Diagonals<T> diagonals;
  MatrixView<const T> b;
  MatrixView<const T> ax;
  MatrixView<T> r;
};

// Sums that true_residual adds for each column: rr, rz, the rr of plain b - ax, and an rr in which
// only the weights of at most `hard_penalty_weight` apply.
inline constexpr int true_residual_sums = 4;
inline constexpr double hard_penalty_weight = 0x1p-24;

struct TrueResidualTerms {
  double of[true_residual_sums];
};

// One row's.
FOXGRID_HOST_DEVICE inline TrueResidualTerms true_residual_terms(double r, double plain,
                                                                 double weight,
                                                                 double preconditioner) {
  const double raw = (weight <= hard_penalty_weight ? weight : 1) * r;
  return {{(weight * r) * (weight * r), r * (std::fabs(preconditioner) * r),
           (weight * plain) * (weight * plain), raw * raw}};
}

// The bits of |value| times its weight, as a double. They compare as the magnitudes do, with NaN
// above Inf. No weight makes a value vanish, or a load could pass for zero.
template <class T>
FOXGRID_HOST_DEVICE inline std::uint64_t magnitude_bits(T value, T weight) {
  constexpr auto least = static_cast<T>(sizeof(T) == 4 ? 0x1p-149 : 0x1p-1074);
  const T weighed = value * weight;
  const double magnitude = std::fabs(weighed == 0 && value != 0 ? least : weighed);
  std::uint64_t bits = 0;
  std::memcpy(&bits, &magnitude, sizeof bits);
  return bits;
}

// A step that rewrites a vector just before a product reads it. A back end may run it leaf by leaf
// ahead of that product, which then finds the vector in cache.
class DeferredStep {
 public:
  virtual ~DeferredStep() = default;
  // All at once.
  virtual void run(Stream& on) = 0;
};

template <class T>
class VectorKernels {
 public:
  virtual ~VectorKernels() = default;

  virtual void add_dots(const Dots<T>& dots, Stream& on) = 0;
  virtual void axpy(const Axpy<T>& step, Stream& on) = 0;
  // Fusion::update with no matrix. y may be `base`.
  virtual void update(const Product<T>& step, Stream& on) = 0;
  // Raises each column's word to the largest magnitude_bits in it.
  virtual void raise_to_largest(Leaves leaves, MatrixView<const T> x, DeviceSpan<const T> weights,
                                DeviceSpan<std::uint64_t> largest, Stream& on) = 0;
  // In all columns. Its sums are taken in double precision.
  virtual void true_residual(const TrueResidual<T>& residual, DeviceSpan<ExactSum> sums,
                             Stream& on) = 0;

  // to[rows[i]] -= from[i]. No row comes twice.
  virtual void subtract_at(DeviceSpan<const std::int32_t> rows, MatrixView<const T> from,
                           MatrixView<T> to, ActiveColumns active, Stream& on) = 0;
  // Puts the values in their rows, or adds them there in double precision.
  virtual void set_rows(const RowValues& given, bool adds, MatrixView<T> to, Stream& on) = 0;

  virtual void to_float(Leaves leaves, MatrixView<const T> from, MatrixView<float> to,
                        ActiveColumns active, Stream& on) = 0;
  virtual void from_float(Leaves leaves, MatrixView<const float> from, MatrixView<T> to,
                          ActiveColumns active, Stream& on) = 0;

  // These convert too. The first sets placed[places[i]] = diagonal[i] x[i], and the second sets
  // x[i] = placed[places[i]].
  virtual void place(const Placement<T>& rows, MatrixView<const T> x, Stream& on) = 0;
  virtual void take_back(const Placement<T>& rows, MatrixView<T> x, Stream& on) = 0;

  // True only if no column runs, so that the rest of a batch can be skipped. A back end that would
  // have to wait for the answer says false.
  [[nodiscard]] virtual bool has_stopped(ActiveColumns /*active*/) const { return false; }
};

}  // namespace foxgrid::detail
