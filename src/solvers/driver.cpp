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
  Driver(State<T>& state, IterativeMethod<T>& method, const Run<T>& run)
      : state_(state),
        runtime_(state.system.runtime),
        on_(runtime_.compute()),
        method_(method),
        run_(run),
        rules_(rules_for(state.system, method)),
        limit_(rules_.limit()),
        every_(run.checkpoint != nullptr ? run.checkpoint->options().every : 0),
        iterations_(state.iterations.size()),
        reported_(iterations_.size(), -1),
        lanczos_(iterations_.size()),
        batch_(make_batch()) {}

  // Success is judged here, on the true residual, never on a recurrence. Columns wait for each
  // other's review, so that none depends on the rest.
  std::vector<SolveResult> run() {
    const std::vector<ResidualNorms> b = state_.residual_of_zero();
    for (std::size_t c = 0; c < b.size(); ++c) judges_.emplace_back(rules_, b[c], run_.atol[c]);
    if (resume()) {
      iterate_and_review();
    } else {
      review(first_residual(b), false);
    }
    while (any(&Iteration::running)) {
      method_.start(on_);
      iterate_and_review();
    }
    return results();
  }

 private:
  void iterate_and_review() {
    while (any(&Iteration::running) && !interrupted_) {
      seconds_ += runtime_.device().seconds_of(on_, batch_);
      download_iterations();
      report();
      give_up_hopeless();
      if (!interrupted_ && is_checkpoint_due()) {
        save();
        set_limits();
      }
    }
    if (interrupted_) save();
    review(state_.true_residual(), interrupted_);
  }

  std::function<void()> make_batch() {
    const auto batch = [this] { method_.advance(on_); };
    if (!method_.capturable() || !state_.system.a->capturable()) return batch;
    if (runtime_.replays()) {
      // Kernels load and NCCL connects on first use, which a graph must not be. No column is
      // running yet, so this changes nothing.
      upload(runtime_.device(), iterations_, state_.iterations.span(), on_);
      method_.advance(on_);
      on_.synchronize();
    }
    return runtime_.capture(on_, batch);
  }

  std::vector<ResidualNorms> first_residual(const std::vector<ResidualNorms>& b) {
    std::vector<ResidualNorms> residual = run_.has_guess ? state_.true_residual() : b;
    // Where b is lost in the rounding of a guess's residual, zero is the better start.
    bool dropped = false;
    for (std::size_t c = 0; c < b.size(); ++c) {
      if (b[c].rr > 0 && residual[c].rr * rules_.epsilon * rules_.epsilon <= b[c].rr) continue;
      state_.x.clear(static_cast<std::int64_t>(c));
      dropped = run_.has_guess;
    }
    if (dropped) residual = state_.true_residual();
    for (std::size_t c = 0; c < b.size(); ++c) iterations_[c].recent[0].rr = residual[c].rr;
    report();
    return residual;
  }

  void review(const std::vector<ResidualNorms>& residual, bool interrupted) {
    for (std::size_t c = 0; c < judges_.size(); ++c) {
      judges_[c].review(iterations_[c], residual[c], interrupted);
      lanczos_[c].restart();
    }
    set_limits();
  }

  // Each column pauses at the limit, or where the next checkpoint is due.
  void set_limits() {
    for (Iteration& it : iterations_) {
      const bool pauses = every_ > 0 && method_.pauses_anywhere();
      it.count_limit = pauses ? std::min(limit_, (it.count / every_ + 1) * every_) : limit_;
    }
    upload(runtime_.device(), iterations_, state_.iterations.span(), on_);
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
          if (!run_.monitor) continue;
          const double norm = judges_[c].relative(std::sqrt(record.rr));
          if (!run_.monitor({c, i, norm, judges_[c].relative_goal()})) stop = true;
        }
      }
    });
    interrupted_ = runtime_.comm().any(stop);
  }

  // Rounding can leave a free body's motion in multigrid's coarsest level. A load that is out of
  // balance then keeps CG busy up to its limit, without ever breaking it down.
  void give_up_hopeless() {
    if (rules_.options.preconditioner != Preconditioner::amg || rules_.options.iterations) return;
    for (std::size_t c = 0; c < iterations_.size(); ++c) {
      Iteration& it = iterations_[c];
      const double residual = judges_[c].relative(std::sqrt(it.recent[it.count % batch_length].rr));
      if (it.phase != Phase::running || it.count < 500 || residual < 1 ||
          lanczos_[c].spectrum().condition() < 1e8)
        continue;
      it.phase = Phase::diverged;
      upload(runtime_.device(), iterations_, state_.iterations.span(), on_);
    }
  }

  [[nodiscard]] bool is_checkpoint_due() const {
    if (method_.pauses_anywhere()) return !any(&Iteration::running) && any(&Iteration::paused);
    return every_ > 0 && highest_count() / every_ > saved_count_ / every_;
  }

  void save() {
    if (run_.checkpoint == nullptr) return;
    // A run with a higher limit could not go on from what has been cut short by this one.
    const bool is_cut_short =
        (!method_.pauses_anywhere() && any(&Iteration::paused)) ||
        std::any_of(judges_.begin(), judges_.end(), std::mem_fn(&Judge::met_the_limit));
    const bool must_go_on =
        interrupted_ &&
        std::any_of(iterations_.begin(), iterations_.end(), [&](const Iteration& it) {
          return it.phase != Phase::done && it.count < limit_;
        });
    if (is_cut_short && !must_go_on) return;
    download_iterations();
    Archive scalars;
    archive(scalars);
    run_.checkpoint->save(scalars);
    saved_count_ = highest_count();
  }

  bool resume() {
    if (run_.checkpoint == nullptr || !run_.checkpoint->options().resume) return false;
    std::optional<Archive> scalars = run_.checkpoint->load();
    if (!scalars) return false;
    archive(*scalars);
    resumed_from_ = saved_count_ = highest_count();
    if (saved_count_ > limit_) {
      throw refusal("the checkpoint {} is at iteration {}, past this run's limit of {}",
                    run_.checkpoint->options().path, saved_count_, limit_);
    }
    set_limits();
    method_.resume(on_);
    return true;
  }

  void archive(Archive& scalars) {
    for (std::size_t c = 0; c < iterations_.size(); ++c) {
      Iteration& it = iterations_[c];
      scalars(it.phase, it.count, it.rz, it.alpha, it.beta, it.lowest_rz, it.lowest_rz_count,
              it.rr_target, it.rz_ceiling, it.rz_settled);
      judges_[c].archive(scalars);
      lanczos_[c].archive(scalars);
      reported_[c] = it.count;
    }
  }

  [[nodiscard]] std::vector<SolveResult> results() const {
    std::vector<SolveResult> all;
    for (std::size_t c = 0; c < judges_.size(); ++c) {
      SolveResult& result = all.emplace_back(judges_[c].verdict(iterations_[c]));
      result.seconds = seconds_;
      result.condition = lanczos_[c].spectrum().condition();
      result.resumed_from = resumed_from_;
    }
    return all;
  }

  void download_iterations() {
    download(runtime_.device(), state_.iterations.span(), std::span(iterations_), on_);
  }
  [[nodiscard]] bool any(bool (Iteration::*is)() const) const {
    return std::any_of(iterations_.begin(), iterations_.end(), std::mem_fn(is));
  }
  [[nodiscard]] std::int64_t highest_count() const {
    return *std::max_element(reported_.begin(), reported_.end());
  }

  State<T>& state_;
  Runtime& runtime_;
  Stream& on_;
  IterativeMethod<T>& method_;
  const Run<T>& run_;
  Rules rules_;
  std::int64_t limit_;
  std::int64_t every_;
  std::vector<Iteration> iterations_;  // the host's copy
  std::vector<std::int64_t> reported_;
  std::vector<LanczosMatrix> lanczos_;
  std::vector<Judge> judges_;
  std::function<void()> batch_;
  bool interrupted_ = false;
  double seconds_ = 0;
  std::int64_t saved_count_ = 0;
  std::optional<std::int64_t> resumed_from_;
};

}  // namespace

template <class T>
std::vector<SolveResult> drive(State<T>& state, IterativeMethod<T>& method, const Run<T>& run) {
  return Driver<T>(state, method, run).run();
}

template std::vector<SolveResult> drive(State<float>&, IterativeMethod<float>&, const Run<float>&);
template std::vector<SolveResult> drive(State<double>&, IterativeMethod<double>&,
                                        const Run<double>&);

}  // namespace foxgrid::detail
