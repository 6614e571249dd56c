#include "cli/result.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <vector>

namespace foxgrid::cli {
namespace {

constexpr std::int64_t most_printed = 100;

// Collective. A small matrix in aligned columns.
template <class T>
std::string as_table(const DenseMatrix<T>& matrix) {
  const std::vector<T> local = matrix.local_values();
  std::vector<double> all(matrix.rows() * matrix.cols());
  for (std::int64_t e = 0; e < std::ssize(local); ++e) {
    const std::int64_t row = matrix.global_row(e % matrix.local_rows());
    all[row * matrix.cols() + matrix.global_col(e / matrix.local_rows())] = local[e];
  }
  MPI_Allreduce(MPI_IN_PLACE, all.data(), static_cast<int>(all.size()), MPI_DOUBLE, MPI_SUM,
                MPI_COMM_WORLD);
  std::size_t width = 0;
  // Clang cannot link formatted_size from an fmt 9 that GCC built.
  for (const double value : all)
    width = std::max(width, fmt::format("{}", static_cast<T>(value)).size());
  std::string text;
  for (std::int64_t e = 0; e < std::ssize(all); ++e) {
    text += fmt::format("{:>{}}{}", static_cast<T>(all[e]), matrix.cols() > 1 ? width : 1,
                        (e + 1) % matrix.cols() == 0 ? "\n" : "  ");
  }
  return text;
}

}  // namespace

ResultSink::ResultSink(const Context& context, const CommonArguments& common, std::string name,
                       Output::Content content, Report& report)
    : common_(common), name_(std::move(name)), report_(report) {
  if (common.output) output_.emplace(context, *common.output, content);
}

template <class T>
void ResultSink::put(const DenseMatrix<T>& result, Attributes attributes) {
  if (output_) {
    attributes["precision"] = common_.precision;
    attributes["foxgrid_version"] = version();
    report_.timed(Phase::write, [&] { output_->write(result, name_, attributes); });
    report_.line(name_,
                 "written to " + (common_.output == "-" ? "standard output" : *common_.output));
  } else if (result.rows() * result.cols() > most_printed) {
    report_.line(name_, "not saved; name a file with -o");
  } else if (!report_.is_json()) {
    report_.line(name_, "printed below");
    report_.show(as_table(result));
  }
}

void ResultSink::withhold() {
  if (output_) report_.note(name_, "not written to " + *common_.output);
}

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
                           {coordinates, "coordinates"}}) {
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

template void ResultSink::put(const DenseMatrix<float>&, Attributes);
template void ResultSink::put(const DenseMatrix<double>&, Attributes);

}  // namespace foxgrid::cli
