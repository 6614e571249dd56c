#include "cli/named_files.hpp"

#include <utility>

namespace foxgrid::cli {
namespace {

class FileList {
 public:
  explicit FileList(const Arguments& arguments) : output_(arguments.common.output) {
    std::visit([&](const auto& command) { add_files_of(command); }, arguments.command);
  }

  std::vector<FileUse> take() { return std::move(files_); }

 private:
  using Kind = FileUse::Kind;

  void add(Kind kind, const char* role, const std::optional<std::string>& name,
           const char* dataset = "") {
    if (name && !name->empty()) files_.push_back({kind, role, *name, dataset});
  }

  void add_files_of(const SolveArguments& solve) {
    add(Kind::system, "the matrix", solve.matrix);
    add(Kind::operand, "--rhs", solve.rhs);
    add(Kind::operand, "--guess", solve.guess);
    add(Kind::input, "--coords", solve.coords);
    add(Kind::input, "--dofs", solve.dofs);
    add(Kind::input, "--near-null-space", solve.near_null_space);
    add(Kind::input, "--fixed", solve.fixed);
    if (solve.checkpoints.path == "-") refuse("--checkpoint needs a file, not standard output");
    add(Kind::checkpoint, "--checkpoint", solve.checkpoints.path);
    add(Kind::result, "-o", output_, "x");
    add(Kind::matrix, "--reactions", solve.reactions);
    add(Kind::text, "--history", solve.history);
  }

  void add_files_of(const GemmArguments& gemm) {
    add(Kind::operand, "A", gemm.a);
    add(Kind::operand, "B", gemm.b);
    add(Kind::operand, "--c", gemm.c);
    add(Kind::result, "-o", output_);
  }

  void add_files_of(const ArrayFiles& arrays) {
    add(Kind::operand, "the input", arrays.input);
    for (const std::string& output : arrays.outputs) add(Kind::result, "-o", output);
  }

  void add_files_of(const ScanArguments& scan) { add_files_of(scan.files); }

  void add_files_of(const SelectArguments& select) {
    add(Kind::operand, "--flags", select.options.flags);
    add_files_of(select.files);
  }

  void add_files_of(const ConvertArguments& convert) {
    add(Kind::operand, "the input", convert.input);
    add(Kind::result, "the output", output_);
  }

  void add_files_of(const InfoArguments& info) {
    add(Kind::input, "the matrix", info.input);
    add(Kind::text, "--plot", info.plot);
  }

  // These write no file.
  void add_files_of(const BenchArguments& /*bench*/) {}
  void add_files_of(const DevicesArguments& /*devices*/) {}
  void add_files_of(const Text& /*text*/) {}

  const std::optional<std::string>& output_;
  std::vector<FileUse> files_;
};

}  // namespace

std::vector<FileUse> named_files(const Arguments& arguments) { return FileList(arguments).take(); }

}  // namespace foxgrid::cli
