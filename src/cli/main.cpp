#include <algorithm>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <string_view>

#include "cli/commands.hpp"

namespace foxgrid::cli {
namespace {

Outcome dispatch(int argc, char** argv, Report& report) {
  // Bad usage is reported as JSON too, so look for the flag before parsing.
  report.configure(std::count(argv, argv + argc, std::string_view("--json")) > 0, false, false);
  const Arguments arguments = parse_arguments(argc, argv);
  const CommonArguments& common = arguments.common;
  report.configure(common.json, common.quiet, common.output_is_taken);
  return std::visit(
      [&]<class Command>(const Command& command) -> Outcome {
        if constexpr (std::is_same_v<Command, Text>) {
          report.show(command.text);
          return {};
        } else {
          const Context context(MPI_COMM_WORLD, common.context);
          report.describe(context);
          return run(context, common, command, report);
        }
      },
      arguments.command);
}

int run_job(int argc, char** argv) {
  Report report;
  Outcome outcome;
  try {
    outcome = dispatch(argc, argv, report);
  } catch (const Error& error) {
    outcome = {error.kind() == Error::Kind::input ? Exit::bad_input : Exit::machine, "error",
               error.what()};
  }
  return report.finish(outcome.exit, outcome.status, outcome.message);
}

}  // namespace
}  // namespace foxgrid::cli

int main(int argc, char** argv) {
  // Run alone, Open MPI 4 would otherwise start a daemon that it does not need.
  setenv("OMPI_MCA_ess_singleton_isolated", "1", 0);
  int thread_level = 0;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &thread_level);
  // A write past the file size limit is then an error that can be reported.
  std::signal(SIGXFSZ, SIG_IGN);
  int code = static_cast<int>(foxgrid::cli::Exit::machine);
  try {
    code = foxgrid::cli::run_job(argc, argv);
  } catch (const std::exception& error) {
    // The other ranks know nothing of this one.
    std::fprintf(stderr, "foxgrid: error: %s\n", error.what());
    MPI_Abort(MPI_COMM_WORLD, code);
  }
  MPI_Finalize();
  return code;
}
