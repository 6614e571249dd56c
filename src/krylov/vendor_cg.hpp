// CG from the vendor's sparse product and vector calls. They have no arithmetic on scalars, so the
// host does that, and waits twice in an iteration.
#pragma once

#include <numeric>
#include <utility>

#include "kernels/dense/library_kernels.hpp"
#include "kernels/sparse/vendor_kernels.hpp"
#include "krylov/cg_family.hpp"
#include "sparse/vendor_operator.hpp"

namespace foxgrid::detail {

template <class T>
class VendorCg final : public CgFamily<T> {
 public:
  explicit VendorCg(State<T>& state)
      : CgFamily<T>(state.system.m),
        runtime_(state.runtime),
        a_(*state.system.vendor),
        k_(runtime_.device().template kernels<T>().library->vendor(runtime_.compute())),
        s_(state.view()),
        rows_(state.system.a.own_rows().size()),
        p_memory_(state.system.a.make_operand(state.columns())),
        z_memory_(state.system.a.make_operand(state.columns())),
        p_(p_memory_.view()),
        z_(z_memory_.view()),
        dots_(zeroed<T>(runtime_.device(), 2 * s_.x.cols(), runtime_.compute())),
        host_dots_(dots_.size()),
        sums_(dots_.size()),
        iterations_(s_.x.cols()) {
    a_.reserve(s_.x.cols());
  }

  [[nodiscard]] bool capturable() const override { return false; }
  [[nodiscard]] bool pauses_anywhere() const override { return false; }
  [[nodiscard]] ResidualBehaviour behaviour(bool may_be_definite) const override {
    ResidualBehaviour of_cg = CgFamily<T>::behaviour(may_be_definite);
    of_cg.keeps_best = false;
    return of_cg;
  }
  MatrixView<const T> direction(Stream& /*on*/) override { return p_; }
  void resume(Stream& on) override { start(on); }

  void start(Stream& on) override {
    download(runtime_.device(), s_.iterations, std::span(iterations_), on);
    running_.resize(iterations_.size());
    std::iota(running_.begin(), running_.end(), 0);
    drop_stopped();
    for (const std::int64_t c : running_) {
      runtime_.device().zero(own(s_.q, c).data(), own(s_.q, c).bytes(), on);
      precondition(own(s_.r, c), own(p_, c), on);  // p = z
    }
  }

  void advance(int iterations, Stream& on) override {
    for (int i = 0; i < iterations && !running_.empty(); ++i) iterate(on);
    upload(runtime_.device(), iterations_, s_.iterations, on);
  }

 private:
  void iterate(Stream& on) {
    a_.apply(p_, s_.q, running_, on);  // q = Ap
    for (const std::int64_t c : running_) k_.dot(own(p_, c), own(s_.q, c), dot(2 * c), on);
    reduce_dots(on);
    for (const std::int64_t c : running_) {
      take_step(iterations_[c], cg_step(iterations_[c], sums_[2 * c].value()));
    }
    for (const std::int64_t c : running_) {
      // Its direction must outlast the exchanges of p and z.
      if (iterations_[c].phase == Phase::indefinite)
        runtime_.device().copy_within(own(p_, c).data(), own(z_, c).data(), own(p_, c).bytes(), on);
    }
    drop_stopped();

    const bool rr_is_rz = s_.diagonals.weights.empty() && s_.diagonals.preconditioner.empty();
    for (const std::int64_t c : running_) {
      const auto alpha = static_cast<T>(iterations_[c].alpha);
      k_.axpy(alpha, own(p_, c), own(s_.x, c), on);     // x += alpha p
      k_.axpy(-alpha, own(s_.q, c), own(s_.r, c), on);  // r -= alpha q
      precondition(own(s_.r, c), own(z_, c), on);       // z = M^-1 r
      k_.dot(own(s_.r, c), own(z_, c), dot(2 * c), on);
      if (rr_is_rz) continue;
      const DeviceSpan<T> r = weighed(own(s_.r, c), own(s_.q, c), on);
      k_.dot(r, r, dot(2 * c + 1), on);
    }
    reduce_dots(on, rr_is_rz);

    // The new p is made in z, which saves a pass to scale the old one.
    for (const std::int64_t c : running_) {
      const double rz = sums_[2 * c].value();
      const double beta = cg_beta(iterations_[c], rz);
      finish_cg(iterations_[c], sums_[2 * c + 1].value(), rz);
      k_.axpy(static_cast<T>(beta), own(p_, c), own(z_, c), on);
    }
    std::swap(p_, z_);
    drop_stopped();
  }

  void precondition(DeviceSpan<const T> r, DeviceSpan<T> z, Stream& on) {
    const DeviceSpan<const T> inverse = s_.diagonals.preconditioner;
    if (inverse.empty()) return runtime_.device().copy_within(r.data(), z.data(), r.bytes(), on);
    k_.scale_rows(inverse.subspan(0, rows_), r, z, on);
  }

  // r with its penalty rows weighed down, in `scratch` if there are any.
  DeviceSpan<T> weighed(DeviceSpan<T> r, DeviceSpan<T> scratch, Stream& on) {
    if (s_.diagonals.weights.empty()) return r;
    k_.scale_rows(s_.diagonals.weights.subspan(0, rows_), r, scratch, on);
    return scratch;
  }

  // Collective. The ranks' parts are added exactly, so all of them take the same decisions. With
  // `pairs_are_equal`, the first of a column's two dot products stands for both.
  void reduce_dots(Stream& on, bool pairs_are_equal = false) {
    download(runtime_.device(), dots_.span(), std::span(host_dots_), on);
    for (std::size_t i = 0; i < sums_.size(); ++i) {
      sums_[i] = {};
      sums_[i].add(host_dots_[pairs_are_equal ? i - i % 2 : i]);
    }
    runtime_.comm().reduce(std::span(reinterpret_cast<std::int64_t*>(sums_.data()),
                                     sums_.size() * ExactSum::word_count),
                           MPI_SUM);
  }

  void drop_stopped() {
    std::erase_if(running_, [&](std::int64_t c) { return !iterations_[c].running(); });
  }
  [[nodiscard]] DeviceSpan<T> own(MatrixView<T> vectors, std::int64_t c) const {
    return vectors.column(c).subspan(0, rows_);
  }
  DeviceSpan<T> dot(std::int64_t index) { return dots_.span().subspan(index, 1); }

  Runtime& runtime_;
  VendorOperator<T>& a_;
  VendorKernels<T>& k_;
  SystemView<T> s_;
  std::int64_t rows_;
  Vector<T> p_memory_;
  Vector<T> z_memory_;
  MatrixView<T> p_;
  MatrixView<T> z_;
  Buffer<T> dots_;  // two for each column
  std::vector<T> host_dots_;
  std::vector<ExactSum> sums_;
  std::vector<Iteration> iterations_;  // ahead of the device's during a batch
  std::vector<std::int64_t> running_;
};

}  // namespace foxgrid::detail
