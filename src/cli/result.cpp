#include "cli/result.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <sstream>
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

// Each line of the first text, followed by that of the second.
std::string side_by_side(const std::string& left, const std::string& right) {
  std::istringstream lefts(left);
  std::istringstream rights(right);
  std::string text;
  for (std::string a, b; std::getline(lefts, a) && std::getline(rights, b);)
    text += fmt::format("{}  {}\n", a, b);
  return text;
}

// Collective. Both are on a grid of one column.
template <class T>
DenseMatrix<double> with_labels(const Context& context, const DenseMatrix<double>& labels,
                                const DenseMatrix<T>& result) {
  std::vector<double> values = labels.local_values();
  const std::vector<T> own = result.local_values();
  values.insert(values.end(), own.begin(), own.end());
  DenseMatrix<double> table(context, result.rows(), labels.cols() + result.cols(),
                            {.grid = labels.layout().grid});
  table.set_local_values(values);
  return table;
}

}  // namespace

ResultSink::ResultSink(const Context& context, const CommonArguments& common, std::string name,
                       Output::Content content, Report& report)
    : context_(context), common_(common), name_(std::move(name)), report_(report) {
  if (common.output) output_.emplace(context, *common.output, content);
}

template <class T>
void ResultSink::write(Output& output, const DenseMatrix<T>& result, const Attributes& attributes,
                       const DenseMatrix<double>* labels) {
  const std::string file = common_.output.value_or("");
  const std::string lower = lower_case(file);
  const bool names_dataset =
      lower.find(".h5:") != std::string::npos || lower.find(".hdf5:") != std::string::npos;
  if (labels != nullptr && !names_dataset &&
      (lower.ends_with(".csv") || lower.ends_with(".csv.gz"))) {
    output.write(with_labels(context_, *labels, result), name_, attributes);
    return report_.line("labels", "the first two columns are the node and the component");
  }
  output.write(result, name_, attributes);
  if (labels == nullptr) return;
  if (!names_dataset && !lower.ends_with(".h5") && !lower.ends_with(".hdf5"))
    return report_.line("labels", "not written; a .csv or .h5 output has them");
  const std::string place =
      names_dataset ? file + "_labels" : fmt::format("{}:/{}_labels", file, name_);
  Output(context_, place).write(*labels, "");
  report_.line("labels", "written to " + place);
}

template <class T>
void ResultSink::put(const DenseMatrix<T>& result, Attributes attributes,
                     const DenseMatrix<double>* labels) {
  if (output_) {
    attributes["precision"] = common_.precision;
    attributes["foxgrid_version"] = version();
    report_.timed(Phase::write, [&] { write(*output_, result, attributes, labels); });
    report_.line(name_,
                 "written to " + (common_.output == "-" ? "standard output" : *common_.output));
  } else if (result.rows() * result.cols() > most_printed) {
    report_.line(name_, "not saved; name a file with -o");
  } else if (!report_.is_json()) {
    report_.line(name_, labels != nullptr ? "printed below, after each node and component"
                                          : "printed below");
    const std::string values = as_table(result);
    report_.show(labels != nullptr ? side_by_side(as_table(*labels), values) : values);
  }
}

void ResultSink::withhold() {
  if (output_) report_.note(name_, "not written to " + *common_.output);
}

template void ResultSink::put(const DenseMatrix<float>&, Attributes, const DenseMatrix<double>*);
template void ResultSink::put(const DenseMatrix<double>&, Attributes, const DenseMatrix<double>*);

}  // namespace foxgrid::cli
