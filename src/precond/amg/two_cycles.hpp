#pragma once

#include <bit>
#include <limits>
#include <memory>

#include "linalg/operator.hpp"
#include "linalg/preconditioner.hpp"
#include "sparse/setup_site.hpp"

namespace foxgrid::detail {

// Each level's correction falls short of the smoothest errors, and the shortfalls multiply. Two
// cycles B make up for that as a polynomial: an eigenvalue s of B A becomes s + 2 s (1 - s). So A
// must be positive definite, and the cycle must not overshoot.
template <class U>
class TwoCycles final : public Preconditioner<U> {
 public:
  // Collective. The inverse is padded. It makes only one cycle until probe() has allowed two.
  TwoCycles(std::shared_ptr<Operator<U>> a, std::unique_ptr<Preconditioner<U>> cycle,
            const SharedList<const U>& inverse_diagonal)
      : site_(SetupSite::on_device(a->runtime())), a_(std::move(a)), cycle_(std::move(cycle)) {
    agree(site_.comm, [&] {
      reserve(1);
      largest_ = site_.zeros<std::uint64_t>(1);
      const auto left_out = site_.zeros<std::int64_t>(1);
      site_.each(
          a_->own_rows().size(),
          MakeRandomLoad<U>{inverse_diagonal.data(), a_->own_rows().first, first_x_.view().data(),
                            second_b_.view().data(), left_out.data()});
    });
  }

  // Collective, and allocates nothing. It comes once, when the levels have their values. The second
  // cycle amplifies the rounding in the first one's residual as it would a random load, and a body
  // that is held weakly makes much of that.
  void probe() {
    // CG fails from about a hundred times this, and a random load may show too little.
    constexpr double most_error = 0.002;
    Stream& on = site_.runtime.compute();
    cycle_->apply(second_b_.view(), first_x_.view(), {}, on);
    // The load is as large as the diagonal's root, by which the response is measured.
    vector_kernels<U>(site_.runtime)
        .raise_to_largest(a_->leaves(), first_x_.view(), second_b_.view().column(0),
                          largest_.span(), on);
    const auto gain = std::bit_cast<double>(site_.comm.reduced(site_.read(largest_), MPI_MAX));
    makes_two_ = gain * std::numeric_limits<U>::epsilon() < most_error;
  }

  void reserve(std::int64_t columns) override {
    cycle_->reserve(columns);
    first_x_ = a_->make_operand(columns);
    second_b_ = a_->make_vector(columns);
  }

  void apply(MatrixView<const U> b, MatrixView<U> x, ActiveColumns active, Stream& on) override {
    if (!makes_two_) return cycle_->apply(b, x, active, on);
    cycle_->apply(b, first_x_.view(), active, on);
    a_->apply(first_x_.view(),
              {.fusion = Fusion::update,
               .leaves = a_->leaves(),
               .y = second_b_.view(),
               .other = b,
               .active = active,
               .base = b,
               .omega = 2},
              on);
    cycle_->apply(second_b_.view(), x, active, on);
  }

 private:
  SetupSite site_;
  std::shared_ptr<Operator<U>> a_;
  std::unique_ptr<Preconditioner<U>> cycle_;
  Vector<U> first_x_;
  Vector<U> second_b_;
  SharedList<std::uint64_t> largest_;
  bool makes_two_ = false;
};

}  // namespace foxgrid::detail
