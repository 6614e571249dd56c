#include "cli/watchdog.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <system_error>

#include "cli/launcher.hpp"
#include "cli/report.hpp"
#include "foxgrid/job_files.hpp"

namespace foxgrid::cli {
namespace {

constexpr double default_silence_seconds = 60;
// A rank that is still loading from a crowded file system cannot be told from one that is stopped.
constexpr double default_start_seconds = 600;
constexpr double least_start_seconds = 5;

// FOXGRID_WATCHDOG, which is negative if it is not a number of seconds.
std::optional<double> watchdog_setting() {
  const char* text = std::getenv("FOXGRID_WATCHDOG");
  if (text == nullptr || *text == 0) return std::nullopt;
  char* end = nullptr;
  const double seconds = std::strtod(text, &end);
  return *end == 0 && seconds >= 0 ? seconds : -1;
}

// The launcher ends the other ranks when it sees this one fail.
[[noreturn]] void leave_at_once() {
  remove_unfinished_files();
  std::_Exit(static_cast<int>(Exit::machine));
}

[[noreturn]] void end_this_rank(const std::string& message) {
  std::fprintf(stderr, "foxgrid: error: %s\n", message.c_str());
  leave_at_once();
}

// Sends `own` to one rank, and returns what another has sent.
template <class Plain>
Plain passed_along(Plain own, int to, int from) {
  MPI_Sendrecv_replace(&own, sizeof own, MPI_BYTE, to, 0, from, 0, MPI_COMM_WORLD,
                       MPI_STATUS_IGNORE);
  return own;
}

double seconds_elapsed_since(std::chrono::steady_clock::time_point start) {
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

// Collective.
void warn_of_unwatched_ranks(bool hears_previous, int previous) {
  int rank = 0;
  int ranks = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  int count = hears_previous ? 0 : 1;
  int first = hears_previous ? ranks : previous;
  MPI_Allreduce(MPI_IN_PLACE, &count, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
  MPI_Allreduce(MPI_IN_PLACE, &first, 1, MPI_INT, MPI_MIN, MPI_COMM_WORLD);
  if (rank != 0 || count == 0) return;
  std::fprintf(stderr,
               "foxgrid: warning: the watchdog cannot hear %d of the %d ranks (the first is rank "
               "%d), and will not notice if they stop; allow UDP between the nodes, or set "
               "FOXGRID_WATCHDOG=0\n",
               count, ranks, first);
}

}  // namespace

void abort_job(const std::string& message) {
  std::fprintf(stderr, "foxgrid: error: %s\n", message.c_str());
  remove_unfinished_files();
  MPI_Abort(MPI_COMM_WORLD, static_cast<int>(Exit::machine));
  leave_at_once();
}

Watchdog::Watchdog() : seconds_(watchdog_setting().value_or(default_silence_seconds)) {
  const std::optional<long> rank = rank_from_launcher();
  if (seconds_ == 0 || !rank) return;
  const double limit = watchdog_setting() ? std::max(seconds_, least_start_seconds)  //
                                          : default_start_seconds;
  const std::string message = fmt::format(
      "rank {} has waited {} s for the job to start: another rank was stopped, or a node or link "
      "has failed; if the start is only slow, set FOXGRID_WATCHDOG to more seconds",
      *rank, limit);
  try {
    // Higher ranks wait a little longer, so that thousands do not all print the message.
    start_deadline_.emplace(limit + std::log2(*rank + 1), [message] { end_this_rank(message); });
  } catch (const std::system_error& error) {
    end_this_rank(fmt::format("rank {} cannot start a thread: {}", *rank, error.what()));
  }
}

Watchdog::~Watchdog() {
  if (!socket_) return;
  has_finished_ = true;
  socket_->send(Heartbeat::finished);
  socket_->wake();
  thread_.join();
}

void Watchdog::connect() {
  int rank = 0;
  int ranks = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  MPI_Allreduce(MPI_IN_PLACE, &seconds_, 1, MPI_DOUBLE, MPI_MIN, MPI_COMM_WORLD);
  if (seconds_ > 0 && ranks > 1) {
    const int previous = (rank + ranks - 1) % ranks;
    open_ring(previous, (rank + 1) % ranks);
    const bool has_heard = hears_first_beat();
    warn_of_unwatched_ranks(has_heard, previous);
    thread_ = std::thread([this, has_heard] { watch(has_heard); });
  }
  start_deadline_.reset();
}

void Watchdog::open_ring(int previous, int next) {
  const HostAddresses own = own_host_addresses();
  const HostAddresses of_previous = passed_along(own, next, previous);
  const HostAddresses of_next = passed_along(own, previous, next);
  watched_ = fmt::format("rank {} on {}", previous, of_previous.name.data());
  socket_.emplace(own == of_previous && own == of_next);
  socket_->set_peer(addresses_to_reach(of_next, own),
                    passed_along(socket_->endpoint(), previous, next));
}

// After the barrier the beat is known to have been sent, so only the network can have lost it.
bool Watchdog::hears_first_beat() {
  constexpr int attempts = 4;
  constexpr double seconds_each = 0.5;
  bool has_heard = false;
  int all_have_heard = 0;
  for (int attempt = 0; attempt < attempts && all_have_heard == 0; ++attempt) {
    socket_->send(Heartbeat::alive);
    MPI_Barrier(MPI_COMM_WORLD);
    has_heard = has_heard || socket_->receive(seconds_each) == Heartbeat::alive;
    all_have_heard = has_heard ? 1 : 0;
    MPI_Allreduce(MPI_IN_PLACE, &all_have_heard, 1, MPI_INT, MPI_MIN, MPI_COMM_WORLD);
  }
  return has_heard;
}

// A rank is watched from its first beat until it has finished.
void Watchdog::watch(bool has_heard) {
  const double tick = std::min(1.0, seconds_ / 10);
  bool previous_has_finished = false;
  const auto is_watching = [&] { return has_heard && !previous_has_finished; };
  double silence = 0;
  double until_next_beat = 0;
  while (!has_finished_ || is_watching()) {
    if (until_next_beat <= 0) {
      if (!has_finished_) socket_->send(Heartbeat::alive);
      until_next_beat = tick;
    }
    const auto start = std::chrono::steady_clock::now();
    const Heartbeat beat = socket_->receive(until_next_beat);
    // A wait counts as one tick at most, so a job that was suspended as a whole goes on.
    const double waited = std::min(seconds_elapsed_since(start), tick);
    until_next_beat -= waited;
    silence = beat == Heartbeat::alive ? 0 : silence + waited;
    has_heard = has_heard || beat == Heartbeat::alive;
    previous_has_finished = previous_has_finished || beat == Heartbeat::finished;

    if (beat == Heartbeat::job_failed) {
      // For a launcher that leaves the other ranks running. One that does not gets to act first.
      socket_->send(Heartbeat::job_failed);
      std::this_thread::sleep_for(std::chrono::seconds(2));
      leave_at_once();
    }
    if (is_watching() && silence >= seconds_) {
      socket_->send(Heartbeat::job_failed);
      end_this_rank(fmt::format(
          "{} has not answered for {} s: it was stopped, or its node or link has failed", watched_,
          seconds_));
    }
  }
}

}  // namespace foxgrid::cli
