#include "cli/commands.hpp"

namespace foxgrid::cli {

Outcome run(const Context& context, const CommonArguments& /*common*/,
            const BenchArguments& arguments, Report& report) {
  if (arguments.kernel == "network") return bench_network(context, arguments, report);
  return bench_arrays(context, arguments, report);
}

}  // namespace foxgrid::cli
