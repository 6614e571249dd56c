// The command line, parsed.
#pragma once

#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "foxgrid/foxgrid.hpp"

namespace foxgrid::cli {

struct SolveArguments {
  std::string matrix;
  std::optional<std::string> rhs;
  std::optional<std::string> guess;
  std::optional<std::string> history;
  std::optional<std::string> coords;
  std::optional<std::string> dofs;
  std::optional<std::string> near_null_space;
  std::optional<std::string> fixed;
  std::optional<std::string> reactions;
  std::string layout = "auto";
  bool symmetric = false;
  SolverOptions solver;
  CheckpointOptions checkpoints;
};

struct GemmArguments {
  std::string a;
  std::optional<std::string> b;
  std::optional<std::string> c;
  double alpha = 1;
  std::optional<double> beta;
  bool symmetric = false;
  std::string layers = "auto";
  GemmOptions options;
};

struct ConvertArguments {
  std::string input;
  std::string layout = "auto";
  bool symmetric = false;
};

struct InfoArguments {
  std::string input;
  std::optional<std::string> plot;
  bool symmetric = false;
};

struct DevicesArguments {};

// An input that is absent is the benchmark's own.
struct BenchArguments {
  std::string kernel;
  std::optional<std::string> input;
  std::optional<std::int64_t> count;
  std::int64_t iterations = 128;
  std::string layout = "auto";
  std::string type = "i32";
  int repeats = 7;
};

struct ArrayFiles {
  std::string input;
  std::vector<std::string> outputs;
};

struct ScanArguments {
  ArrayFiles files;
  ScanFileOptions options;
};

struct SelectArguments {
  bool keeps_rest = false;  // which makes it a partition
  ArrayFiles files = {};
  SelectFileOptions options = {};
};

struct CommonArguments {
  bool json = false;
  bool quiet = false;
  bool output_is_taken = false;  // a file named - goes to standard output
  ContextOptions context;
  std::optional<std::string> output;
  std::optional<std::string> grid;
  std::string format = "auto";
  std::string precision = "f64";
};

// What --help or --version asked for.
struct Text {
  std::string text;
};

struct Arguments {
  CommonArguments common;
  std::variant<Text, SolveArguments, GemmArguments, ScanArguments, SelectArguments,
               ConvertArguments, InfoArguments, DevicesArguments, BenchArguments>
      command;
};

// Throws an Error for bad usage.
Arguments parse_arguments(int argc, const char* const* argv);

// The number that --layers names, or 0 for auto.
int requested_layers(const GemmArguments& gemm);
// The grid that --grid names, if it was given. Its layers together must fit the job.
std::optional<Grid> requested_grid(const CommonArguments& common, int ranks, int layers = 1);

// For comparing the extension of a file.
std::string lower_case(std::string text);

[[noreturn]] void refuse(const std::string& message);

}  // namespace foxgrid::cli
