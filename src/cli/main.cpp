#include <algorithm>
#include <csignal>
#include <cstdlib>
#include <exception>
#include <string_view>

#include "cli/commands.hpp"
#include "cli/launcher.hpp"
#include "cli/named_files.hpp"
#include "cli/signals.hpp"
#include "cli/watchdog.hpp"

namespace foxgrid::cli {
namespace {

Outcome dispatch(int argc, char** argv, const Watchdog& watchdog, Report& report) {
  // Bad usage is reported as JSON too, so look for the flag before parsing.
  report.configure(std::count(argv, argv + argc, std::string_view("--json")) > 0, false, false);
  const Arguments arguments = parse_arguments(argc, argv);
  if (watchdog.has_bad_setting())
    refuse("FOXGRID_WATCHDOG must be a number of seconds, or 0 for no watchdog");
  const CommonArguments& common = arguments.common;
  report.configure(common.json, common.quiet, common.output_is_taken);
  return std::visit(
      [&]<class Command>(const Command& command) -> Outcome {
        if constexpr (std::is_same_v<Command, Text>) {
          report.show(command.text);
          return {};
        } else {
          require_connected_ranks();
          const Context context(MPI_COMM_WORLD, common.context);
          report.describe(context);
          check_files(context, named_files(arguments));
          return run(context, common, command, report);
        }
      },
      arguments.command);
}

// The other ranks know nothing of this one's exception.
[[noreturn]] void abort_on_exception() {
  int rank = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  std::string cause = "an error that could not be handled";
  try {
    if (std::current_exception()) throw;
  } catch (const std::bad_alloc&) {
    cause = "out of memory";
  } catch (const std::exception& error) {
    cause = error.what();
  }
  abort_job("rank " + std::to_string(rank) + ": " + cause);
}

int run_job(int argc, char** argv, const Watchdog& watchdog) {
  try {
    Report report;
    Outcome outcome;
    try {
      outcome = dispatch(argc, argv, watchdog, report);
    } catch (const Error& error) {
      outcome = {error.kind() == Error::Kind::input ? Exit::bad_input : Exit::machine, "error",
                 error.what()};
    }
    return report.finish(outcome.exit, outcome.status, outcome.message);
  } catch (...) {
    abort_on_exception();  // before anything collective is unwound
  }
}

}  // namespace
}  // namespace foxgrid::cli

int main(int argc, char** argv) {
  using namespace foxgrid::cli;
  // A notice may come before the arguments are parsed.
  if (std::any_of(argv, argv + argc,
                  [](std::string_view word) { return word.starts_with("--checkpoint"); })) {
    catch_stop_signals();
  }
  // Run alone, Open MPI 4 would otherwise start a daemon that it does not need.
  setenv("OMPI_MCA_ess_singleton_isolated", "1", 0);
  allow_start_without_peers();
  Watchdog watchdog;
  // Asked for MPI_THREAD_MULTIPLE, Open MPI may silently drop UCX, and InfiniBand with it.
  int provided = 0;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
  // A write past the file size limit is then an error that can be reported.
  std::signal(SIGXFSZ, SIG_IGN);
  clean_up_on_fatal_signals();
  std::set_terminate(abort_on_exception);
  watchdog.connect();
  const int code = run_job(argc, argv, watchdog);
  MPI_Finalize();
  return code;
}
