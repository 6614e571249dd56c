#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "cli/commands.hpp"
#include "cli/inputs.hpp"

namespace foxgrid::cli {
namespace {

struct Recommendation {
  std::optional<Method> method;
  std::string reason;
};

Recommendation recommend(const Input& input, const MatrixInfo& a) {
  const std::int64_t n = input.rows();
  if (n != input.cols()) return {{}, "solve needs a square matrix"};
  if (n == 0) return {{}, "the matrix is empty"};
  return {a.method, a.method_reason};
}

std::string in_binary_units(double bytes) {
  constexpr std::array units{"KiB", "MiB", "GiB", "TiB", "PiB"};
  std::size_t unit = 0;
  for (bytes /= 1024; bytes >= 999.5 && unit + 1 < units.size(); bytes /= 1024) ++unit;
  return fmt::format("{:.{}f} {}", bytes, bytes < 10 ? 1 : 0, units[unit]);
}

void describe_entries(const MatrixInfo& a, Report& report) {
  report.set("nonzeros", a.nonzeros);
  report.set("symmetric", a.symmetric);
  report.set("frobenius_norm", a.frobenius_norm);
  report.set("shortest_row", a.shortest_row);
  report.set("longest_row", a.longest_row);
  report.set("lower_bandwidth", a.lower_bandwidth);
  report.set("upper_bandwidth", a.upper_bandwidth);
  report.line("entries", fmt::format("{}, {} to {} in a row; Frobenius norm {:.6g}",
                                     counted(a.nonzeros, "nonzero"), a.shortest_row, a.longest_row,
                                     a.frobenius_norm));
  report.line("bandwidth",
              fmt::format("{} below the diagonal, {} above", a.lower_bandwidth, a.upper_bandwidth));
}

void describe_square(const MatrixInfo& a, std::int64_t n, Report& report) {
  report.set("exactly_symmetric", a.exactly_symmetric);
  report.set("smallest_diagonal", a.smallest_diagonal);
  report.set("largest_diagonal", a.largest_diagonal);
  report.set("zero_diagonal_rows", a.zero_diagonal_rows);
  report.set("negative_diagonal_rows", a.negative_diagonal_rows);
  report.set("dominant_rows", a.dominant_rows);
  report.set("strictly_dominant_rows", a.strictly_dominant_rows);
  report.set("block_size", std::int64_t{a.block_size});
  report.set("solve_memory_bytes", static_cast<std::int64_t>(a.solve_bytes));
  report.line("symmetric", a.exactly_symmetric ? "yes" : a.symmetric ? "to rounding" : "no");
  const bool is_positive = a.zero_diagonal_rows + a.negative_diagonal_rows == 0;
  report.line("diagonal",
              fmt::format("from {:.6g} to {:.6g}; {}", a.smallest_diagonal, a.largest_diagonal,
                          is_positive ? "all positive"
                                      : fmt::format("{} zero, {} negative", a.zero_diagonal_rows,
                                                    a.negative_diagonal_rows)));
  report.line("dominance", fmt::format("in {} of {}, strictly in {}", a.dominant_rows,
                                       counted(n, "row"), a.strictly_dominant_rows));
  report.line("blocks", a.block_size == 1 ? "none found" : fmt::format("{0} x {0}", a.block_size));
  report.line("memory", fmt::format("about {} for a solve in f64, shared among the ranks",
                                    in_binary_units(a.solve_bytes)));
  if (!a.factor_nonzeros) return;
  const std::int64_t bytes = *a.factor_nonzeros * std::int64_t{sizeof(double)};
  report.set("factor_nonzeros", *a.factor_nonzeros);
  report.set("factor_bytes", bytes);
  report.set("factor_estimated", a.factor_is_estimated);
  report.line("factor", fmt::format("{}{}, or {} in f64", a.factor_is_estimated ? "about " : "",
                                    counted(*a.factor_nonzeros, "nonzero"),
                                    in_binary_units(static_cast<double>(bytes))));
}

}  // namespace

Outcome run(const Context& context, const CommonArguments& common, const InfoArguments& arguments,
            Report& report) {
  std::optional<Output> picture;
  if (arguments.plot) picture.emplace(context, *arguments.plot, Output::Content::text);
  Input input = report.timed(Phase::read, [&] {
    return Input(context, arguments.input,
                 {.format = common.format,
                  .symmetric = arguments.symmetric,
                  .finite = true,
                  .system = true});
  });
  const MatrixInfo info =
      report.timed(Phase::compute, [&] { return inspect(input, picture ? &*picture : nullptr); });
  report.recount(info.read, Phase::compute, Phase::read);

  describe_input(arguments.input, input, report);
  for (const std::string& part : companions_of(input, report)) report.line("also has", part);
  describe_entries(info, report);
  if (input.rows() == input.cols()) describe_square(info, input.rows(), report);
  const Recommendation advice = recommend(input, info);
  const std::string method = advice.method ? to_string(*advice.method) : "none";
  report.set("method", advice.method ? Report::Value(method) : Report::Value(nullptr));
  report.set("method_reason", advice.reason);
  report.line("method", fmt::format("{}: {}", method, advice.reason));
  if (picture) report.line("pattern", "drawn in " + *arguments.plot);
  if (!common.quiet) report.show(info.sketch);
  return {};
}

}  // namespace foxgrid::cli
