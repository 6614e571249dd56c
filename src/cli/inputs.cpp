#include "cli/inputs.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace foxgrid::cli {

void describe_input(const std::string& name, const Input& input, Report& report) {
  report.set("format", input.format());
  report.set("rows", input.rows());
  report.set("cols", input.cols());
  report.set("sparse", input.is_sparse());
  report.line("matrix", fmt::format("{}: {} x {}, {}, {}", name == "-" ? "standard input" : name,
                                    input.rows(), input.cols(), input.format(),
                                    input.is_sparse() ? "sparse" : "dense"));
  report.assume(input.notes());
}

std::vector<std::string> companions_of(Input& input, Report& report) {
  using enum Input::Part;
  std::vector<std::string> found;
  for (const auto& part : {std::pair{second, "a second matrix"},
                           {rhs, "a right-hand side"},
                           {guess, "a guess"},
                           {coordinates, "coordinates"},
                           {labels, "labels"}}) {
    const auto other = report.timed(Phase::read, [&] { return input.companion(part.first); });
    if (other)
      found.push_back(fmt::format("{} ({} x {})", part.second, other->rows(), other->cols()));
  }
  return found;
}

void require_one_standard_input(std::initializer_list<std::optional<std::string>> inputs) {
  if (std::count(inputs.begin(), inputs.end(), "-") > 1) {
    refuse("only one input can come from standard input");
  }
}

}  // namespace foxgrid::cli
