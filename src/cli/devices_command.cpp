#include "cli/commands.hpp"

namespace foxgrid::cli {

Outcome run(const Context& /*context*/, const CommonArguments& /*common*/,
            const DevicesArguments& /*arguments*/, Report& /*report*/) {
  refuse("devices is not built yet");
}

Outcome bench_network(const Context& /*context*/, const BenchArguments& /*arguments*/,
                      Report& /*report*/) {
  refuse("bench network is not built yet");
}

}  // namespace foxgrid::cli
