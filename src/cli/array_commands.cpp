// scan, select, partition and bench.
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

double median(const std::vector<double>& sorted) {
  return (sorted[(sorted.size() - 1) / 2] + sorted[sorted.size() / 2]) / 2;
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

Outcome bench_arrays(const Context& context, const BenchArguments& arguments, Report& report) {
  ArrayBenchOptions options{
      .kernel = arguments.kernel, .type = arguments.type, .repeats = arguments.repeats};
  options.count = arguments.count.value_or(options.count);
  const ArrayBenchResult result =
      report.timed(Phase::setup, [&] { return bench_array(context, options); });
  report.recount(result.cost, Phase::setup, Phase::compute);
  const double seconds = median(result.seconds);
  const double item_rate = static_cast<double>(options.count) / seconds;
  const double rate = static_cast<double>(result.bytes) / seconds;
  const double copy_rate = static_cast<double>(result.copy_bytes) / median(result.copy_seconds);
  report.set("kernel", options.kernel);
  report.set("count", options.count);
  report.set("type", options.type);
  report.set("repeats", std::int64_t{options.repeats});
  report.set("median_seconds", seconds);
  report.set("min_seconds", result.seconds.front());
  report.set("max_seconds", result.seconds.back());
  report.set("items_per_second", item_rate);
  report.set("bytes_per_second", rate);
  report.set("copy_bytes_per_second", copy_rate);
  report.set("share_of_copy", rate / copy_rate);
  report.set("verified", result.correct);
  report.line("bench", fmt::format("{} on {} of {}", options.kernel, counted(options.count, "item"),
                                   options.type));
  report.line("median", fmt::format("{:.3g} ms, of {} from {:.3g} to {:.3g} ms", 1e3 * seconds,
                                    counted(options.repeats, "run"), 1e3 * result.seconds.front(),
                                    1e3 * result.seconds.back()));
  report.line("speed",
              fmt::format("{:.3g} G items/s, {:.3g} GB/s, {:.0f}% of a plain copy's {:.3g} GB/s",
                          1e-9 * item_rate, 1e-9 * rate, 100 * rate / copy_rate, 1e-9 * copy_rate));
  report.line("verified", result.correct ? "yes" : "no");
  if (result.correct) return {};
  return {Exit::not_converged, "wrong", "the kernel's answer differs from that of a plain loop"};
}

}  // namespace foxgrid::cli
