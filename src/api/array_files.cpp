#include "foxgrid/array_files.hpp"

#include "api/session.hpp"
#include "io/arrays/benchmark.hpp"
#include "io/arrays/file_run.hpp"

namespace foxgrid {

using namespace detail;

namespace {

using Names = std::vector<std::string>;

Names listed(const std::optional<std::string>& name) { return name ? Names{*name} : Names{}; }

std::string joined(const Names& names) {
  std::string text;
  for (const std::string& name : names) text += name + '\n';
  return text;
}

void require_same_run(const Session& session, const std::string& input, const Names& outputs,
                      const ArrayFileOptions& file, const std::string& settings) {
  require_same(session.comm(), "the names of arrays and their options",
               fmt::format("{} {} {} {} {} {}", input, joined(outputs), file.format, file.type,
                           file.batch, settings));
}

ArrayFileResult split_file(const Context& context, const std::string& input, const Names& outputs,
                           const SelectFileOptions& options, bool selects) {
  Session& session = *Access::session(context);
  return session.guard([&] {
    require_same_run(session, input, outputs, options.file,
                     fmt::format("{} {} {} {}", joined(options.tests),
                                 joined(listed(options.flags)), options.unique, selects));
    return run_partition_file(session, input, outputs, options, selects);
  });
}

}  // namespace

ArrayFileResult scan_file(const Context& context, const std::string& input,
                          const std::optional<std::string>& output,
                          const ScanFileOptions& options) {
  Session& session = *Access::session(context);
  return session.guard([&] {
    require_same_run(session, input, listed(output), options.file,
                     fmt::format("{} {} {}", options.op, options.exclusive, options.algorithm));
    return run_scan_file(session, input, listed(output), options);
  });
}

ArrayFileResult select_file(const Context& context, const std::string& input,
                            const std::optional<std::string>& output,
                            const SelectFileOptions& options) {
  return split_file(context, input, listed(output), options, true);
}

ArrayFileResult partition_file(const Context& context, const std::string& input,
                               const std::vector<std::string>& outputs,
                               const SelectFileOptions& options) {
  return split_file(context, input, outputs, options, false);
}

ArrayBenchResult bench_array(const Context& context, const ArrayBenchOptions& options) {
  const Session& session = *Access::session(context);
  return session.guard([&] {
    require_same(
        session.comm(), "a benchmark's options",
        fmt::format("{} {} {} {}", options.kernel, options.count, options.type, options.repeats));
    return run_array_bench(session, options);
  });
}

}  // namespace foxgrid
