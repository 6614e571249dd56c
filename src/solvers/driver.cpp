#include "solvers/driver.hpp"

#include <algorithm>
#include <cmath>

#include "solvers/judge.hpp"
#include "solvers/spectrum.hpp"

namespace foxgrid::detail {
namespace {

template <class T>
class Driver {
 public:
  Driver(State<T>& state, IterativeMethod& method, const Monitor& monitor)
      : state_(state),
        runtime_(state.system.runtime),
        method_(method),
        monitor_(monitor),
        iterations_(state.iterations.size()),
        reported_(iterations_.size(), -1),
        lanczos_(iterations_.size()) {}

  std::vector<SolveResult> run(std::span<const double> atol, bool has_guess) {
    Stream& on = runtime_.compute();
    const std::function<void()> batch = make_batch(on);
    // Success is judged here, on the true residual, never on a recurrence. Columns wait for each
    // other's review, so that none depends on the rest.
    review(first_residual(atol, has_guess));
    double seconds = 0;
    while (any_running()) {
      upload(runtime_.device(), iterations_, state_.iterations.span(), on);
      method_.start(on);
      while (any_running() && !interrupted_) {
        seconds += runtime_.device().seconds_of(on, batch);
        download(runtime_.device(), state_.iterations.span(), std::span(iterations_), on);
        report();
      }
      review(state_.true_residual());
    }
    std::vector<SolveResult> results;
    for (std::size_t c = 0; c < judges_.size(); ++c) {
      SolveResult& result = results.emplace_back(*judges_[c].verdict());
      const Spectrum spectrum = lanczos_[c].spectrum();
      result.seconds = seconds;
      result.condition = spectrum.lowest > 0 ? spectrum.highest / spectrum.lowest : 0;
    }
    return results;
  }

 private:
  std::function<void()> make_batch(Stream& on) {
    if (!method_.capturable()) return [this, &on] { method_.advance(on); };
    const auto batch = [this, &on] {
      method_.begin_batch(on);
      for (int i = 0; i < batch_length; ++i) method_.advance(on);
    };
    if (!state_.system.a->capturable()) return batch;
    if (runtime_.replays()) {
      // Kernels load and NCCL connects on first use, which a graph must not be. No column is
      // running yet, so this changes nothing.
      upload(runtime_.device(), iterations_, state_.iterations.span(), on);
      method_.advance(on);
      on.synchronize();
    }
    return runtime_.capture(on, batch);
  }
  std::vector<ResidualNorms> first_residual(std::span<const double> atol, bool has_guess) {
    const Rules rules = rules_for(state_.system, method_);
    const std::vector<ResidualNorms> b = state_.residual_of_zero();
    for (std::size_t c = 0; c < b.size(); ++c) judges_.emplace_back(rules, b[c], atol[c]);

    std::vector<ResidualNorms> residual = has_guess ? state_.true_residual() : b;
    // Where b is lost in the rounding of a guess's residual, zero is the better start.
    bool dropped = false;
    for (std::size_t c = 0; c < b.size(); ++c) {
      if (b[c].rr > 0 && residual[c].rr * rules.epsilon * rules.epsilon <= b[c].rr) continue;
      state_.x.clear(static_cast<std::int64_t>(c));
      dropped = has_guess;
    }
    if (dropped) residual = state_.true_residual();
    for (std::size_t c = 0; c < b.size(); ++c) iterations_[c].recent[0].rr = residual[c].rr;
    report();
    return residual;
  }

  void review(const std::vector<ResidualNorms>& residual) {
    for (std::size_t c = 0; c < judges_.size(); ++c) {
      judges_[c].review(iterations_[c], residual[c], interrupted_);
      lanczos_[c].restart();
    }
  }

  // Tells the monitor of the new iterations, and agrees on its wish to stop.
  void report() {
    bool stop = false;
    agree(runtime_.comm(), [&] {
      for (std::int64_t c = 0; c < std::ssize(judges_); ++c) {
        while (reported_[c] < iterations_[c].count) {
          const std::int64_t i = ++reported_[c];
          const IterationRecord& record = iterations_[c].recent[i % batch_length];
          lanczos_[c].add(record);
          if (!monitor_) continue;
          const double norm = std::sqrt(record.rr);
          if (!monitor_({c, i, judges_[c].relative(norm), judges_[c].relative_goal()})) stop = true;
        }
      }
    });
    interrupted_ = runtime_.comm().any(stop);
  }

  [[nodiscard]] bool any_running() const {
    return std::any_of(iterations_.begin(), iterations_.end(),
                       [](const Iteration& it) { return it.running(); });
  }

  State<T>& state_;
  Runtime& runtime_;
  IterativeMethod& method_;
  const Monitor& monitor_;
  std::vector<Iteration> iterations_;  // the host's copy
  std::vector<std::int64_t> reported_;
  std::vector<LanczosMatrix> lanczos_;
  std::vector<Judge> judges_;
  bool interrupted_ = false;
};

}  // namespace

template <class T>
std::vector<SolveResult> drive(State<T>& state, IterativeMethod& method,
                               std::span<const double> atol, bool has_guess,
                               const Monitor& monitor) {
  return Driver<T>(state, method, monitor).run(atol, has_guess);
}

template std::vector<SolveResult> drive(State<float>&, IterativeMethod&, std::span<const double>,
                                        bool, const Monitor&);
template std::vector<SolveResult> drive(State<double>&, IterativeMethod&, std::span<const double>,
                                        bool, const Monitor&);

}  // namespace foxgrid::detail
