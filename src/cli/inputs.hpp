// What the commands share in reading matrices.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "cli/report.hpp"

namespace foxgrid::cli {

// As --layout asks, or else as the file has it.
inline bool is_held_sparse(const Input& input, const std::string& layout) {
  return layout == "auto" ? input.is_sparse() : layout == "sparse";
}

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
