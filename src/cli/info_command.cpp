#include "cli/commands.hpp"

namespace foxgrid::cli {

Outcome run(const Context& /*context*/, const CommonArguments& /*common*/,
            const InfoArguments& /*arguments*/, Report& /*report*/) {
  refuse("info is not built yet");
}

}  // namespace foxgrid::cli
