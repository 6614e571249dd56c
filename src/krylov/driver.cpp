#include "krylov/driver.hpp"

#include <algorithm>
#include <cmath>

#include "krylov/reviewer.hpp"

namespace foxgrid::detail {
namespace {

template <class T>
class Driver {
 public:
  Driver(Workspace<T>& workspace, Run run)
      : workspace_(workspace),
        state_(workspace.state()),
        method_(workspace.method()),
        runtime_(state_.runtime),
        on_(runtime_.compute()),
        run_(std::move(run)),
        limit_(run_.criteria.limit),
        iterations_(state_.columns()),
        reviewer_(workspace, run_.criteria, run_.atol, iterations_) {
    for (std::size_t c = 0; c < iterations_.size(); ++c)
      columns_.push_back({reviewer_.test(c), method_.make_diagnostics()});
  }

  // Success is judged on the true residual, never on a recurrence. Columns wait for each other's
  // review, so that none depends on the rest.
  std::vector<ColumnResult> run() {
    if (run_.load) {
      resume(run_.load());
      iterate_and_review();
    } else {
      begin();
    }
    while (any(&Iteration::running)) {
      method_.start(on_);
      iterate_and_review();
    }
    return results();
  }

 private:
  // What the host keeps of a column.
  struct Column {
    ConvergenceTest& test;
    std::unique_ptr<Diagnostics> diagnostics;
    std::int64_t reported = -1;  // the last iteration that the monitor has heard of
    double first_residual = 0;
  };

  void begin() {
    const std::vector<ResidualNorms>& residuals = reviewer_.take_guess(run_.has_guess);
    for (std::size_t c = 0; c < columns_.size(); ++c) {
      Iteration& it = iterations_[c];
      columns_[c].first_residual = columns_[c].test.relative(std::sqrt(residuals[c].rr));
      if (!run_.done.empty()) columns_[c].reported = it.count = run_.done[c];
      it.recent[it.count % batch_length].rr = residuals[c].rr;
    }
    saved_count_ = std::max<std::int64_t>(0, highest_count());
    report();
    reviewer_.begin();
    set_limits();
  }

  void iterate_and_review() {
    while (any(&Iteration::running) && !interrupted_) {
      seconds_ += workspace_.run_batch(iterations_);
      report();
      stop_hopeless_columns();
      if (run_.should_give_up) stop_slow_columns();
      if (interrupted_) break;
      if (is_checkpoint_due()) save();
      if (!any(&Iteration::running) && any(&Iteration::paused)) set_limits();
    }
    if (interrupted_) save();
    reviewer_.review(interrupted_);
    for (Column& column : columns_) column.diagnostics->restart();
    set_limits();
  }

  // Each column pauses at the limit, where the next checkpoint is due, or for its next trial.
  void set_limits() {
    const std::int64_t every = method_.pauses_anywhere() ? run_.save_every : 0;
    for (Iteration& it : iterations_) {
      it.count_limit = every > 0 ? std::min(limit_, (it.count / every + 1) * every) : limit_;
      if (run_.should_give_up && method_.pauses_anywhere())
        it.count_limit = std::min(it.count_limit, trial_after(it.count));
    }
    upload_iterations();
  }

  // Tells the monitor of the new iterations, and agrees on its wish to stop.
  void report() {
    bool stop = false;
    agree(runtime_.comm(), [&] {
      for (std::int64_t c = 0; c < std::ssize(columns_); ++c) {
        Column& column = columns_[c];
        while (column.reported < iterations_[c].count) {
          const std::int64_t i = ++column.reported;
          const IterationRecord& record = iterations_[c].recent[i % batch_length];
          column.diagnostics->add(record);
          if (!run_.monitor) continue;
          const double norm = column.test.relative(std::sqrt(record.rr));
          if (!run_.monitor({c, i, norm, column.test.relative_goal()})) stop = true;
        }
      }
    });
    interrupted_ = runtime_.comm().any(stop);
  }

  void stop_hopeless_columns() {
    if (run_.criteria.runs_to_limit) return;
    for (std::size_t c = 0; c < columns_.size(); ++c) {
      Iteration& it = iterations_[c];
      const double residual =
          columns_[c].test.relative(std::sqrt(it.recent[it.count % batch_length].rr));
      if (it.phase != Phase::running || !columns_[c].diagnostics->is_hopeless(it, residual))
        continue;
      it.phase = Phase::diverged;
      upload_iterations();
    }
  }

  // Trials are at fixed counts, so no checkpoint or other column changes their outcome.
  static std::int64_t trial_after(std::int64_t count) {
    constexpr std::int64_t first_trial = 13;
    std::int64_t trial = first_trial;
    while (trial <= count) trial = 2 * trial + 1;
    return trial;
  }

  void stop_slow_columns() {
    for (std::size_t c = 0; c < columns_.size(); ++c) {
      Iteration& it = iterations_[c];
      const bool is_trial = !method_.pauses_anywhere() || it.count == trial_after(it.count - 1);
      // One that has met the limit has its trial if it is resumed.
      if (it.count >= limit_ || it.phase != Phase::running || !is_trial) continue;
      if (!run_.should_give_up(iterations_to_go(columns_[c], it))) continue;
      it.phase = Phase::given_up;
      upload_iterations();
    }
  }

  // The residual's rate so far misleads if it rose at first, and the condition number if only a few
  // eigenvalues are small, so the lower count holds. No logarithm is taken, since those may round
  // differently on another machine.
  [[nodiscard]] double iterations_to_go(const Column& column, const Iteration& it) const {
    const auto halvings = [](double from, double to) {
      return std::ilogb(std::clamp(from * from / (to * to), 1.0, 0x1p106)) / 2.0;
    };
    const double now = column.test.relative(std::sqrt(it.recent[it.count % batch_length].rr));
    if (!(now > 0)) return 0;
    const double needed = halvings(now, column.test.relative_goal());
    const double condition = column.diagnostics->condition();
    const double by_condition = 0.35 * std::sqrt(condition) * needed;
    const double gained = halvings(1, now);
    const auto count = static_cast<double>(it.count);
    // Without definiteness, a residual may stand still and then plunge.
    if (!run_.criteria.behaviour.minimises_energy)
      return std::min(3 * count, count * needed / std::max(gained, 0.5));
    const double likely =
        gained > 0 ? std::min(by_condition, count * needed / gained) : by_condition;
    // Past this, a solve slows down as it goes, and its residual says little of its error.
    constexpr double ill_conditioned = 1000;
    return condition < ill_conditioned ? likely : std::max(likely, 2 * count);
  }

  [[nodiscard]] bool is_checkpoint_due() const {
    const std::int64_t every = run_.save_every;
    if (method_.pauses_anywhere()) {
      return !any(&Iteration::running) &&
             std::any_of(iterations_.begin(), iterations_.end(), [&](const Iteration& it) {
               return it.paused() && (it.count == limit_ || (every > 0 && it.count % every == 0));
             });
    }
    return every > 0 && highest_count() / every > saved_count_ / every;
  }

  void save() {
    if (!run_.save) return;
    // A run with a higher limit could not go on from what has been cut short by this one.
    const bool is_cut_short =
        (!method_.pauses_anywhere() && any(&Iteration::paused)) ||
        std::any_of(columns_.begin(), columns_.end(),
                    [](const Column& column) { return column.test.met_the_limit(); });
    const bool must_go_on =
        interrupted_ &&
        std::any_of(iterations_.begin(), iterations_.end(), [&](const Iteration& it) {
          return it.phase != Phase::done && it.count < limit_;
        });
    if (is_cut_short && !must_go_on) return;
    download(runtime_.device(), state_.iterations.span(), std::span(iterations_), on_);
    Archive scalars;
    archive(scalars);
    saved_count_ = highest_count();
    run_.save(scalars, saved_count_);
  }

  void resume(Archive scalars) {
    archive(scalars);
    saved_count_ = highest_count();
    if (run_.should_give_up && method_.pauses_anywhere()) stop_slow_columns();
    set_limits();
    method_.resume(on_);
  }

  void archive(Archive& scalars) {
    for (std::size_t c = 0; c < columns_.size(); ++c) {
      Iteration& it = iterations_[c];
      scalars(it.phase, it.count, it.rz, it.alpha, it.beta, it.lowest_rz, it.lowest_rz_count,
              it.rr_target, it.rz_ceiling, it.rz_settled);
      columns_[c].test.archive(scalars);
      columns_[c].diagnostics->archive(scalars);
      columns_[c].reported = it.count;
    }
    if (scalars.is_exhausted()) return;
    reviewer_.archive_more(scalars);
    method_.archive(scalars);
  }

  [[nodiscard]] std::vector<ColumnResult> results() {
    std::vector<double> conditions;
    conditions.reserve(columns_.size());
    for (const Column& column : columns_) conditions.push_back(column.diagnostics->condition());
    std::vector<ColumnResult> all = reviewer_.results(conditions);
    for (std::size_t c = 0; c < all.size(); ++c) {
      all[c].first_residual = columns_[c].first_residual;
      all[c].seconds = seconds_;
    }
    return all;
  }

  void upload_iterations() {
    upload(runtime_.device(), iterations_, state_.iterations.span(), on_);
  }
  [[nodiscard]] bool any(bool (Iteration::*is)() const) const {
    return std::any_of(iterations_.begin(), iterations_.end(), std::mem_fn(is));
  }
  [[nodiscard]] std::int64_t highest_count() const {
    std::int64_t highest = -1;
    for (const Column& column : columns_) highest = std::max(highest, column.reported);
    return highest;
  }

  Workspace<T>& workspace_;
  State<T>& state_;
  IterativeMethod<T>& method_;
  Runtime& runtime_;
  Stream& on_;
  Run run_;
  std::int64_t limit_;
  std::vector<Iteration> iterations_;  // the host's copy
  Reviewer<T> reviewer_;
  std::vector<Column> columns_;
  bool interrupted_ = false;
  double seconds_ = 0;
  std::int64_t saved_count_ = 0;
};

}  // namespace

template <class T>
std::vector<ColumnResult> drive(Workspace<T>& workspace, Run run) {
  return Driver<T>(workspace, std::move(run)).run();
}

template std::vector<ColumnResult> drive(Workspace<float>&, Run);
template std::vector<ColumnResult> drive(Workspace<double>&, Run);

}  // namespace foxgrid::detail
