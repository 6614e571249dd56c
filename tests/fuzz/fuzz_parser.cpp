// libFuzzer's entry to the parsers, through the public API. --target=NAME chooses one.
//
// Besides a crash, a hang or a large allocation, an error that does not name the file is a finding.
#include <sys/mman.h>
#include <unistd.h>

#include <cstdint>
#include <cstdlib>
#include <iostream>
#include <map>
#include <string>
#include <vector>

#include "foxgrid/foxgrid.hpp"

namespace {

using Formats = std::vector<std::string>;

struct Fuzzing {
  foxgrid::Context context;
  bool arrays;
  Formats formats;
  int file = memfd_create("input", 0);
  std::string path = "/proc/self/fd/" + std::to_string(file);
};

// It is never freed, since MPI is never stopped.
Fuzzing* fuzzing = nullptr;

// A few bytes can describe a valid matrix of any size, so large ones are only opened.
void read_if_small(foxgrid::Input& input, bool as_sparse) {
  constexpr std::int64_t longest_side = 400;
  if (input.rows() > longest_side || input.cols() > longest_side) return;
  if (as_sparse && input.rows() == input.cols()) {
    static_cast<void>(input.read_sparse<double>());
  } else {
    static_cast<void>(input.read_dense<double>());
  }
  using Part = foxgrid::Input::Part;
  for (const Part part : {Part::rhs, Part::guess, Part::coordinates, Part::second, Part::labels}) {
    if (auto companion = input.companion(part)) read_if_small(*companion, false);
  }
}

// The options come from the length, so that any file is a seed.
void parse(std::size_t length) {
  const std::string& format = fuzzing->formats[length % fuzzing->formats.size()];
  const std::size_t choice = length / fuzzing->formats.size();
  if (fuzzing->arrays) {
    const Formats types{"auto", "auto", "auto", "i8", "u64", "f32"};
    foxgrid::scan_file(fuzzing->context, fuzzing->path, std::nullopt,
                       {.op = "max", .file = {format, types[choice % types.size()], 4096}});
    return;
  }
  foxgrid::Input input(fuzzing->context, fuzzing->path,
                       {format, choice % 7 == 0, choice % 3 == 0, choice % 5 < 2});
  read_if_small(input, choice % 2 == 0);
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming)
extern "C" int LLVMFuzzerInitialize(int* argc, char*** argv) {
  const std::map<std::string, Formats> targets{
      {"--target=mtx", {"mtx"}},
      {"--target=plain", {"auto", "auto", "table", "triplets", "sized", "system", "csr-text"}},
      {"--target=hb", {"hb"}},
      {"--target=petsc", {"petsc"}},
      {"--target=numpy", {"npy", "npz", "auto"}},
      {"--target=octave", {"octave", "auto"}},
      {"--target=petsc-text", {"petsc-text", "auto"}},
      {"--target=hypre", {"hypre", "auto"}},
      {"--target=amgx", {"mtx"}},
      {"--target=abaqus", {"abaqus", "auto"}},
      {"--target=inp", {"inp", "auto"}},
      {"--target=array", {"text", "auto"}}};
  const auto target = targets.find(*argc > 1 ? (*argv)[1] : "");
  if (target == targets.end()) {
    std::cerr << "The first argument must be --target=NAME, as tests/fuzz/run.sh gives it.\n";
    std::exit(2);
  }
  MPI_Init(nullptr, nullptr);
  fuzzing = new Fuzzing{foxgrid::Context(MPI_COMM_WORLD, {.device = "cpu", .threads = 1}),
                        target->first == "--target=array", target->second};
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  if (ftruncate(fuzzing->file, 0) != 0 ||
      pwrite(fuzzing->file, data, size, 0) != static_cast<ssize_t>(size)) {
    std::abort();
  }
  try {
    parse(size);
  } catch (const foxgrid::Error& error) {
    if (std::string_view(error.what()).find(fuzzing->path) == std::string_view::npos) {
      std::cerr << "This error does not name the file: " << error.what() << '\n';
      std::abort();
    }
  }
  return 0;
}
// NOLINTEND(readability-identifier-naming)
