#pragma once

#include <optional>
#include <string>
#include <vector>

#include "cli/report.hpp"

namespace foxgrid::cli {

// Where a command's result goes: to -o, or to the terminal if it is small. All is collective.
class ResultSink {
 public:
  // Fails now if the output cannot be written. `name` is the result's, such as "x".
  ResultSink(const Context& context, const CommonArguments& common, std::string name,
             Output::Content content, Report& report);

  template <class T>
  void put(const DenseMatrix<T>& result, Attributes attributes);
  // Says that there is nothing worth keeping.
  void withhold();

 private:
  const CommonArguments& common_;
  std::string name_;
  Report& report_;
  std::optional<Output> output_;
};

// Collective. Runs `read`, and adds to its errors which input they are about.
template <class Read>
auto reading(const std::string& role, Report& report, const Read& read) {
  try {
    return report.timed(Phase::read, read);
  } catch (const Error& error) {
    throw Error(error.kind(), role + ": " + error.what());
  }
}

// The keys and lines that say what an input is, and what was assumed. For after its read.
void describe_input(const std::string& name, const Input& input, Report& report);

// Collective. Names what else the file of an input holds, once that has been read.
std::vector<std::string> companions_of(Input& input, Report& report);

// Refuses more than one of them on standard input.
void require_one_standard_input(std::initializer_list<std::optional<std::string>> inputs);

}  // namespace foxgrid::cli
