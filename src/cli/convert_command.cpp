#include "cli/commands.hpp"

namespace foxgrid::cli {

Outcome run(const Context& /*context*/, const CommonArguments& /*common*/,
            const ConvertArguments& /*arguments*/, Report& /*report*/) {
  refuse("convert is not built yet");
}

}  // namespace foxgrid::cli
