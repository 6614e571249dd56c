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

template void ResultSink::put(const DenseMatrix<float>&, Attributes);
template void ResultSink::put(const DenseMatrix<double>&, Attributes);

}  // namespace foxgrid::cli
