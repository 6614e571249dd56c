#include "cli/watchdog.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <cstdio>
#include <cstdlib>

#include "cli/report.hpp"

namespace foxgrid::cli {

double watchdog_seconds() {
  const char* text = std::getenv("FOXGRID_WATCHDOG");
  if (text == nullptr || *text == 0) return 60;
  char* end = nullptr;
  const double seconds = std::strtod(text, &end);
  return *end == 0 && seconds >= 0 ? seconds : -1;
}

void abort_job(const std::string& message) {
  std::fprintf(stderr, "foxgrid: error: %s\n", message.c_str());
  MPI_Abort(MPI_COMM_WORLD, static_cast<int>(Exit::machine));
  std::_Exit(static_cast<int>(Exit::machine));
}

Watchdog::Watchdog(double seconds) {
  int rank = 0;
  int ranks = 0;
  int level = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  MPI_Query_thread(&level);
  if (level < MPI_THREAD_MULTIPLE) seconds = std::min(seconds, 0.0);
  MPI_Allreduce(MPI_IN_PLACE, &seconds, 1, MPI_DOUBLE, MPI_MIN, MPI_COMM_WORLD);
  has_bad_setting_ = seconds < 0;
  if (seconds <= 0 || ranks == 1) return;

  MPI_Comm_dup(MPI_COMM_WORLD, &ring_);
  next_ = (rank + 1) % ranks;
  previous_ = (rank + ranks - 1) % ranks;
  std::array<char, MPI_MAX_PROCESSOR_NAME> host{};
  int length = 0;
  MPI_Get_processor_name(host.data(), &length);
  MPI_Sendrecv_replace(host.data(), host.size(), MPI_CHAR, next_, 0, previous_, 0, ring_,
                       MPI_STATUS_IGNORE);
  previous_host_ = host.data();
  thread_ = std::thread([this, seconds] { watch(seconds); });
}

Watchdog::~Watchdog() {
  if (!thread_.joinable()) return;
  {
    const std::lock_guard lock(mutex_);
    is_ending_ = true;
  }
  woken_.notify_one();
  thread_.join();
  MPI_Comm_free(&ring_);
}

// Silence is counted in this thread's own ticks, so a job that was suspended as a whole goes on.
// NOLINTBEGIN(clang-analyzer-optin.mpi.MPI-Checker): it does not know MPI_Test.
void Watchdog::watch(double seconds) {
  constexpr int beat = 1;
  constexpr int farewell = 2;
  const double tick = std::min(1.0, seconds / 10);
  MPI_Request sending = MPI_REQUEST_NULL;
  bool has_said_farewell = false;
  bool has_heard_farewell = false;
  for (double silence = 0; silence < seconds || has_heard_farewell;) {
    std::unique_lock lock(mutex_);
    const double pause = is_ending_ ? tick / 10'000 : tick;
    const bool was_ending = is_ending_;
    woken_.wait_for(lock, std::chrono::duration<double>(pause),
                    [&] { return is_ending_ != was_ending; });
    const int tag = is_ending_ ? farewell : beat;
    lock.unlock();
    silence += pause;

    int is_sent = 0;
    MPI_Test(&sending, &is_sent, MPI_STATUS_IGNORE);
    if (is_sent != 0 && has_said_farewell && has_heard_farewell) return;
    if (is_sent != 0 && !has_said_farewell) {
      MPI_Isend(nullptr, 0, MPI_BYTE, next_, tag, ring_, &sending);
      has_said_farewell = tag == farewell;
    }
    MPI_Status status{};
    int has_come = 0;
    while (MPI_Iprobe(previous_, MPI_ANY_TAG, ring_, &has_come, &status), has_come != 0) {
      MPI_Recv(nullptr, 0, MPI_BYTE, previous_, status.MPI_TAG, ring_, MPI_STATUS_IGNORE);
      has_heard_farewell = status.MPI_TAG == farewell;
      silence = 0;
    }
  }
  abort_job(fmt::format(
      "rank {} on {} has not answered for {} s: it was stopped, or its node or link has failed",
      previous_, previous_host_, seconds));
}
// NOLINTEND(clang-analyzer-optin.mpi.MPI-Checker)

}  // namespace foxgrid::cli
