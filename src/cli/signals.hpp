// What the command does on a signal. The library installs no handlers.
#pragma once

#include <atomic>
#include <csignal>

#include "foxgrid/job_files.hpp"

namespace foxgrid::cli {

// A handler can reach nothing but a global.
inline std::atomic<bool> is_asked_to_stop{false};

// Takes them as a batch system's notice that the job is about to end.
inline void catch_stop_signals() {
  struct sigaction action {};
  action.sa_handler = [](int /*signal*/) { is_asked_to_stop = true; };
  action.sa_flags = SA_RESTART;
  sigaction(SIGUSR1, &action, nullptr);
  sigaction(SIGTERM, &action, nullptr);
}

// A signal that would end the process first removes its unfinished outputs, and then ends it as
// before. One that is ignored, as under nohup, or that has a handler, stays as it is.
inline void clean_up_on_fatal_signals() {
  struct sigaction action {};
  action.sa_handler = [](int number) {
    remove_unfinished_files();
    std::signal(number, SIG_DFL);
    std::raise(number);
  };
  sigfillset(&action.sa_mask);
  for (const int number :
       {SIGHUP, SIGINT, SIGQUIT, SIGPIPE, SIGALRM, SIGTERM, SIGUSR1, SIGUSR2, SIGXCPU}) {
    struct sigaction before {};
    sigaction(number, nullptr, &before);
    if (before.sa_handler == SIG_DFL) sigaction(number, &action, nullptr);
  }
}

}  // namespace foxgrid::cli
