#pragma once

#include <optional>
#include <string>

#include "cli/report.hpp"

namespace foxgrid::cli {

// Where a command's result goes: to -o, or to the terminal if it is small. All is collective.
class ResultSink {
 public:
  // Fails now if the output cannot be written. `name` is the result's, such as "x".
  ResultSink(const Context& context, const CommonArguments& common, std::string name,
             Output::Content content, Report& report);

  // `labels` names the rows, and lies on the result's grid. It comes first in a CSV file and on the
  // terminal, and is a dataset of its own in HDF5.
  template <class T>
  void put(const DenseMatrix<T>& result, Attributes attributes,
           const DenseMatrix<double>* labels = nullptr);
  // Says that there is nothing worth keeping.
  void withhold();

 private:
  template <class T>
  void write(Output& output, const DenseMatrix<T>& result, const Attributes& attributes,
             const DenseMatrix<double>* labels);

  const Context& context_;
  const CommonArguments& common_;
  std::string name_;
  Report& report_;
  std::optional<Output> output_;
};

}  // namespace foxgrid::cli
