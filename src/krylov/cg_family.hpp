// What the variants of conjugate gradients share.
#pragma once

#include <limits>

#include "krylov/lanczos.hpp"
#include "krylov/method.hpp"

namespace foxgrid::detail {

class CgDiagnostics final : public Diagnostics {
 public:
  explicit CgDiagnostics(bool may_amplify_null_space) : may_amplify_(may_amplify_null_space) {}

  void add(const IterationRecord& step) override { lanczos_.add(step); }
  void restart() override { lanczos_.restart(); }
  [[nodiscard]] double condition() const override { return lanczos_.spectrum().condition(); }
  void archive(Archive& scalars) override { lanczos_.archive(scalars); }

  // If the preconditioner amplifies a free body's motion, a load that is out of balance keeps CG
  // busy up to its limit, without ever breaking it down.
  [[nodiscard]] bool is_hopeless(const Iteration& it, double relative_residual) const override {
    return may_amplify_ && it.count >= 500 && relative_residual >= 1 && condition() >= 1e8;
  }

 private:
  bool may_amplify_;
  LanczosMatrix lanczos_;
};

template <class T>
class CgFamily : public IterativeMethod<T> {
 public:
  explicit CgFamily(const Preconditioner<T>& m) : may_amplify_(m.traits().may_amplify_null_space) {}

  // A residual of CG may grow by the root of the condition number on its way down.
  [[nodiscard]] ResidualBehaviour behaviour(bool /*may_be_definite*/) const override {
    constexpr double epsilon = std::numeric_limits<T>::epsilon();
    return {.ceiling = 1 / (epsilon * epsilon),
            .settled = 1e8 * epsilon * epsilon,
            .minimises_energy = true};
  }
  [[nodiscard]] std::unique_ptr<Diagnostics> make_diagnostics() const override {
    return std::make_unique<CgDiagnostics>(may_amplify_);
  }

 private:
  bool may_amplify_;
};

}  // namespace foxgrid::detail
