#include "cli/machine.hpp"

#include <mpi.h>
#include <sys/utsname.h>

#include <array>
#include <fstream>
#include <sstream>

namespace foxgrid::cli {
namespace {

std::string single_spaced(const std::string& text) {
  std::istringstream words(text);
  std::string joined;
  for (std::string word; words >> word;) joined += (joined.empty() ? "" : " ") + word;
  return joined;
}

}  // namespace

std::string cpu_name() {
  std::ifstream lines("/proc/cpuinfo");
  for (std::string line; std::getline(lines, line);) {
    if (line.starts_with("model name")) return single_spaced(line.substr(line.find(':') + 1));
  }
  utsname system{};
  uname(&system);
  return system.machine;
}

std::string mpi_name() {
  std::array<char, MPI_MAX_LIBRARY_VERSION_STRING> buffer{};
  int length = 0;
  MPI_Get_library_version(buffer.data(), &length);
  // The options of the library's build follow: after a comma in Open MPI, on more lines in MPICH.
  const std::string text = buffer.data();
  return single_spaced(text.substr(0, text.find_first_of(",\n")));
}

bool is_simulated() { return mpi_name().starts_with("SMPI"); }

}  // namespace foxgrid::cli
