#include "cli/progress.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdio>
#include <filesystem>

namespace foxgrid::cli {
namespace {

double now() {
  return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

// Under mpirun standard error is a pipe, so what counts is where mpirun's own goes.
bool errors_go_to_terminal() {
  if (isatty(STDERR_FILENO) != 0) return true;
  const std::filesystem::path parent = fmt::format("/proc/{}", getppid());
  std::error_code error;
  const std::string program = read_symlink(parent / "exe", error).filename();
  const std::string device = read_symlink(parent / "fd/2", error);
  const bool piped =
      read_symlink(std::filesystem::path("/proc/self/fd/2"), error).string().starts_with("pipe:");
  return piped && (program == "orterun" || program == "prte" || program == "mpiexec") &&
         (device.starts_with("/dev/pts/") || device.starts_with("/dev/tty"));
}

std::string duration_text(double seconds) {
  if (seconds < 100) return fmt::format("{:.0f} s", std::ceil(seconds));
  if (seconds < 6000) return fmt::format("{:.0f} min", seconds / 60);
  return fmt::format("{:.1f} h", seconds / 3600);
}

std::string progress_text(double share, double seconds, const std::string& detail, bool with_bar) {
  constexpr int width = 16;
  share = std::clamp(share, 0.0, 1.0);
  const std::string bar =
      fmt::format("[{:<{}}]", std::string(static_cast<int>(share * width), '#'), width);
  const std::string left =
      share > 0 ? fmt::format(", about {} left", duration_text(seconds * (1 - share) / share)) : "";
  return fmt::format("{} {:.0f}% {}{}", with_bar ? bar : "foxgrid:", std::floor(100 * share),
                     detail, left);
}

}  // namespace

ProgressDisplay::ProgressDisplay(bool enabled)
    : enabled_(enabled),
      on_terminal_(enabled && errors_go_to_terminal()),
      start_(now()),
      next_(start_ + (on_terminal_ ? 0.5 : 2)) {}

ProgressDisplay::~ProgressDisplay() {
  if (drawn_) std::fputs("\r\033[K", stderr);
}

bool ProgressDisplay::is_due() const { return enabled_ && now() >= next_; }

void ProgressDisplay::show(double share, const std::string& detail) {
  const double seconds = now() - start_;
  const std::string text = progress_text(share, seconds, detail, on_terminal_);
  std::fputs((on_terminal_ ? "\r" + text + "\033[K" : text + "\n").c_str(), stderr);
  drawn_ = on_terminal_;
  // A log's lines get rarer, down to one a minute.
  next_ = now() + (on_terminal_ ? 0.1 : std::min(seconds, 60.0));
}

void SolveEstimate::add(const Progress& progress) {
  const double residual = progress.relative_residual;
  LoadCase& own =
      cases_.try_emplace(progress.load_case, LoadCase{residual, residual}).first->second;
  own.lowest = std::min(own.lowest, residual);
  const std::int64_t limit = options_.iterations.value_or(options_.max_iterations.value_or(0));
  own.share = static_cast<double>(progress.iteration) /
              static_cast<double>(std::max<std::int64_t>(limit, 1));
  if (options_.iterations) return;
  if (own.lowest <= progress.relative_target) {
    own.share = 1;
  } else if (progress.relative_target > 0) {
    own.share = std::max(own.share, std::log(own.start / own.lowest) /
                                        std::log(own.start / progress.relative_target));
  }
}

double SolveEstimate::share() const {
  double least = 1;
  for (const auto& entry : cases_) least = std::min(least, entry.second.share);
  return least;
}

}  // namespace foxgrid::cli
