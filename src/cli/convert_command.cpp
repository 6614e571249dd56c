#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "cli/commands.hpp"
#include "cli/inputs.hpp"

namespace foxgrid::cli {

Outcome run(const Context& context, const CommonArguments& common,
            const ConvertArguments& arguments, Report& report) {
  constexpr std::array<std::string_view, 4> layouts{"auto", "dense", "coo", "csr"};
  const auto wanted = static_cast<Storage>(
      std::find(layouts.begin(), layouts.end(), arguments.layout) - layouts.begin());
  const std::string output_name = common.output.value_or("");
  Output output(context, output_name);
  Input input = report.timed(Phase::read, [&] {
    return Input(context, arguments.input,
                 {.format = common.format, .symmetric = arguments.symmetric});
  });
  const ConvertResult result = report.timed(Phase::write, [&] {
    return convert(input, output, wanted,
                   {{"input", arguments.input}, {"foxgrid_version", version()}});
  });
  report.recount(result.read, Phase::write, Phase::read);

  const std::string layout(layouts[static_cast<int>(result.storage)]);
  describe_input(arguments.input, input, report);
  report.set("layout", layout);
  report.set("entries", result.entries);
  report.line("output",
              fmt::format("{}: {}, {}", output_name == "-" ? "standard output" : output_name,
                          layout, counted(result.entries, "value")));
  if (wanted != Storage::automatic && wanted != result.storage) {
    report.note("note", fmt::format("that format has no {} layout, so it is {}, sorted by rows",
                                    arguments.layout, layout));
  }
  for (const std::string& part : companions_of(input, report)) {
    report.note("note",
                fmt::format("the input also holds {}, which the output does not get", part));
  }
  return {};
}

}  // namespace foxgrid::cli
