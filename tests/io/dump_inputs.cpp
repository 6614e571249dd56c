// Reads many inputs in one launch, for tests/cli/test_binary_inputs.py.
//
//   dump_inputs LIST FOLDER
//
// LIST has a name on each line. Rank 0 prints a line of fields between tabs for each part of each
// input: its name, the part, and then rows, columns and notes, or "error" and the message. Every
// rank writes its entries to FOLDER/LINE.RANK, as doubles: row, column, value.
#include <fstream>
#include <iostream>

#include "io/matrices/source.hpp"

namespace {

using namespace foxgrid::detail;

class Dump {
 public:
  explicit Dump(std::string folder) : folder_(std::move(folder)) {}

  void input(const std::string& name) {
    using Part = foxgrid::Input::Part;
    try {
      const std::unique_ptr<Source> source = open_source(runtime_, name, {});
      part(name + "\tmatrix", *source);
      for (const auto& [which, label] : {std::pair{Part::rhs, "rhs"},
                                         {Part::guess, "guess"},
                                         {Part::coordinates, "coordinates"},
                                         {Part::second, "second"}}) {
        if (const auto other = source->companion(which)) part(name + "\t" + label, *other);
      }
    } catch (const AgreedFailure& failure) {
      print(fmt::format("{}\terror\t{}", name, failure.what()));
    }
  }

 private:
  void part(const std::string& label, Source& source) {
    const int rank = runtime_.comm().rank();
    const RowPartition partition = even_leaves(source.shape().rows, runtime_.comm().size());
    const Csr<double> csr = source.read_rows(partition);
    std::vector<double> entries;
    for (std::int64_t row = 0; row < partition.of(rank).size(); ++row) {
      for (std::int64_t at = csr.starts[row]; at < csr.starts[row + 1]; ++at) {
        entries.insert(entries.end(), {static_cast<double>(partition.of(rank).first + row),
                                       static_cast<double>(csr.columns[at]), csr.values[at]});
      }
    }
    std::ofstream(fmt::format("{}/{}.{}", folder_, lines_, rank))
        .write(reinterpret_cast<const char*>(entries.data()),
               std::ssize(std::as_bytes(std::span(entries))));
    std::string notes;
    for (const std::string& note : source.notes()) notes += note;
    print(fmt::format("{}\t{}\t{}\t{}", label, source.shape().rows, source.shape().cols, notes));
  }

  void print(const std::string& line) {
    if (runtime_.comm().rank() == 0) std::cout << line << '\n';
    ++lines_;
  }

  Runtime runtime_{MPI_COMM_WORLD, {.device = "cpu", .threads = 1}};
  std::string folder_;
  int lines_ = 0;
};

}  // namespace

int main(int argc, char** argv) {  // NOLINT(bugprone-exception-escape)
  if (argc != 3) return 2;
  MPI_Init(&argc, &argv);
  {
    Dump dump(argv[2]);
    std::ifstream list(argv[1]);
    for (std::string name; std::getline(list, name);) dump.input(name);
  }
  MPI_Finalize();
}
