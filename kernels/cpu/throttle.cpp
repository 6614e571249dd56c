#include "kernels/cpu/throttle.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <cstdlib>
#include <utility>

namespace foxgrid::detail::cpu {
namespace {

double seconds_now() {
  return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

// Of a short file whose fields are separated by spaces, counted from 0. It is 0 if there is none.
std::int64_t number_in(const char* path, int field) {
  const int file = open(path, O_RDONLY | O_CLOEXEC);
  if (file < 0) return 0;
  std::array<char, 128> text{};
  const bool is_read = read(file, text.data(), text.size() - 1) > 0;
  close(file);
  const char* start = text.data();
  for (; *start != 0 && field > 0; ++start) field -= *start == ' ' ? 1 : 0;
  return is_read ? std::strtoll(start, nullptr, 10) : 0;
}

// In all its life, the calling thread was ready but had no core for so long.
double seconds_without_a_core() {
  return 1e-9 * static_cast<double>(number_in("/proc/thread-self/schedstat", 1));
}

int idle_cpus() {
  return static_cast<int>(sysconf(_SC_NPROCESSORS_ONLN) - number_in("/proc/loadavg", 3));
}

constexpr double seconds_between_looks = 2e-3;
constexpr double first_credit = 1e-3;

}  // namespace

void ThrottlePolicy::try_more(double now, int idle_cpus) {
  constexpr double longest_delay = 0.25;
  put_off_since_ = put_off_since_.value_or(now);
  int wanted = pause_ > 0 ? std::min(most_, 2 * allowed_) : most_;
  if (now - *put_off_since_ < longest_delay) {
    while (wanted > allowed_ && wanted - allowed_ > idle_cpus) wanted /= 2;
  }
  pause_end_ = now + seconds_between_looks;
  if (wanted <= allowed_) return;
  allowed_ = wanted;
  is_on_trial_ = true;
  credit_ = first_credit;
  pause_end_ += pause_;
  put_off_since_.reset();
}

void ThrottlePolicy::observe(double now, double elapsed, double waited, int threads) {
  constexpr double borne_share = 0.2;
  constexpr double most_credit = 0.01;
  constexpr double longest_pause = 2;
  credit_ = std::min(credit_ + borne_share * elapsed - waited, most_credit);
  if (credit_ == most_credit && std::exchange(is_on_trial_, false)) pause_ = pause_end_ = 0;
  if (credit_ >= 0) return;
  // Each try costs a stall, so they become rare while the node stays busy.
  if (std::exchange(is_on_trial_, false)) pause_ *= 4;
  pause_ = std::min(std::max(pause_, 4 * waited), longest_pause);
  pause_end_ = now + pause_;
  allowed_ = std::max(1, threads / 2);
  credit_ = first_credit;
  put_off_since_.reset();
}

int Throttle::begin(int wanted) {
  begun_ = seconds_now();
  if (policy_.wants_more(begun_)) policy_.try_more(begun_, idle_cpus());
  const int allowed = policy_.allowed();
  is_looking_ = allowed != allowed_ || begun_ - last_look_ >= seconds_between_looks;
  if (allowed != allowed_) {
    allowed_ = allowed;
    last_look_ = begun_;
    std::fill(waits_.begin(), waits_.end(), Waits{});
  }
  return std::min(wanted, allowed);
}

// A late start shows a wait even in a thread that has no earlier count.
void Throttle::arrive(int thread) {
  if (is_looking_) waits_[thread].recent = seconds_now() - begun_;
}

void Throttle::leave(int thread) {
  if (!is_looking_) return;
  Waits& own = waits_[thread];
  const std::int64_t id = gettid();
  const double total = seconds_without_a_core();
  own = {id, total, std::max(own.recent, own.id == id ? total - own.total : 0)};
}

void Throttle::end(int threads) {
  if (!is_looking_) return;
  double waited = 0;
  for (int thread = 0; thread < threads; ++thread) waited = std::max(waited, waits_[thread].recent);
  const double now = seconds_now();
  policy_.observe(now, now - last_look_, std::min(waited, now - last_look_), threads);
  last_look_ = now;
}

}  // namespace foxgrid::detail::cpu
