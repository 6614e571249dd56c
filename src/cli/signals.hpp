// A batch system's notice that the job is about to end.
#pragma once

#include <atomic>
#include <csignal>

namespace foxgrid::cli {

// A handler can reach nothing but a global.
inline std::atomic<bool> is_asked_to_stop{false};

inline void catch_stop_signals() {
  struct sigaction action {};
  action.sa_handler = [](int /*signal*/) { is_asked_to_stop = true; };
  action.sa_flags = SA_RESTART;
  sigaction(SIGUSR1, &action, nullptr);
  sigaction(SIGTERM, &action, nullptr);
}

}  // namespace foxgrid::cli
