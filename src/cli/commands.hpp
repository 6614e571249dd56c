// Each command is collective, fills in the report, and throws an Error for exit codes 2 and 3.
#pragma once

#include <string>

#include "cli/report.hpp"

namespace foxgrid::cli {

struct Outcome {
  Exit exit = Exit::done;
  std::string status = "ok";
  std::string message = {};
};

Outcome run(const Context& context, const CommonArguments& common, const SolveArguments& arguments,
            Report& report);
Outcome run(const Context& context, const CommonArguments& common, const GemmArguments& arguments,
            Report& report);
Outcome run(const Context& context, const CommonArguments& common, const ScanArguments& arguments,
            Report& report);
Outcome run(const Context& context, const CommonArguments& common, const SelectArguments& arguments,
            Report& report);
Outcome run(const Context& context, const CommonArguments& common,
            const ConvertArguments& arguments, Report& report);
Outcome run(const Context& context, const CommonArguments& common, const InfoArguments& arguments,
            Report& report);
Outcome run(const Context& context, const CommonArguments& common,
            const DevicesArguments& arguments, Report& report);
Outcome run(const Context& context, const CommonArguments& common, const BenchArguments& arguments,
            Report& report);

// A part of `bench`.
Outcome bench_network(const Context& context, const CommonArguments& common,
                      const BenchArguments& arguments, Report& report);

}  // namespace foxgrid::cli
