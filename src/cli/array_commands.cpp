// scan, select and partition.
#include <fmt/core.h>

#include "cli/commands.hpp"
#include "cli/progress.hpp"

namespace foxgrid::cli {
namespace {

// Runs call(options) with a progress display, and reports what all three commands do.
template <class Options, class Call>
ArrayFileResult run_on_file(const ArrayFiles& files, Options options, Report& report,
                            const Call& call) {
  ArrayFileResult result = report.timed(Phase::setup, [&] {
    ProgressDisplay display(report.shows_progress());
    options.file.monitor = [&](double share) {
      if (display.is_due()) display.show(share, "of the items");
    };
    return call(options);
  });
  report.recount(result.read, Phase::setup, Phase::read);
  report.recount(result.compute, Phase::setup, Phase::compute);
  report.recount(result.write, Phase::setup, Phase::write);
  report.set("count", result.count);
  report.set("type", result.output_type);
  report.set("checksum", fmt::format("{:016x}", result.checksum));
  report.line("input",
              fmt::format("{} of {}, from {}", counted(result.count, "item"), result.input_type,
                          files.input == "-" ? "standard input" : files.input));
  report.assume(result.notes);
  return result;
}

void report_whereabouts(const ArrayFiles& files, const ArrayFileResult& result, Report& report) {
  for (const std::string& output : files.outputs) {
    report.line("values", "written to " + (output == "-" ? "standard output" : output));
  }
  if (result.text) {
    report.line("values", result.text->empty() ? "none" : "printed below");
    report.show(*result.text);
  } else if (files.outputs.empty()) {
    report.line("values", "not saved; name a file with -o");
  }
}

std::optional<std::string> only_output(const ArrayFiles& files) {
  if (files.outputs.size() > 1) refuse("only partition takes more than one -o");
  return files.outputs.empty() ? std::nullopt : std::optional(files.outputs[0]);
}

}  // namespace

Outcome run(const Context& context, const CommonArguments& /*common*/,
            const ScanArguments& arguments, Report& report) {
  const ArrayFiles& files = arguments.files;
  const ArrayFileResult result =
      run_on_file(files, arguments.options, report, [&](const ScanFileOptions& options) {
        return scan_file(context, files.input, only_output(files), options);
      });
  std::string text =
      fmt::format("{} {}, in {}", arguments.options.exclusive ? "exclusive" : "inclusive",
                  arguments.options.op, result.output_type);
  std::visit(
      [&]<class T>(T last) {
        if constexpr (std::is_same_v<T, std::monostate>) {
          report.set("last", nullptr);
        } else {
          report.set("last", last);
          text += fmt::format("; the last value is {}", last);
        }
      },
      result.last);
  report.line("scan", text);
  report_whereabouts(files, result, report);
  return {};
}

Outcome run(const Context& context, const CommonArguments& /*common*/,
            const SelectArguments& arguments, Report& report) {
  const ArrayFiles& files = arguments.files;
  const ArrayFileResult result =
      run_on_file(files, arguments.options, report, [&](const SelectFileOptions& options) {
        return arguments.keeps_rest
                   ? partition_file(context, files.input, files.outputs, options)
                   : select_file(context, files.input, only_output(files), options);
      });
  report.set("counts", result.counts);
  std::string text;
  for (const std::int64_t count : result.counts) {
    text += (text.empty() ? "" : ", then ") + counted(count, "item");
  }
  report.line(arguments.keeps_rest ? "groups" : "selected", text);
  report_whereabouts(files, result, report);
  return {};
}

}  // namespace foxgrid::cli
