// While it is being loaded, OpenBLAS starts a thread for each core, and each maps 128 MiB. Under
// `ulimit -v` or `-d` those that cannot do so retry for ever, and the program never exits. So a
// limited command starts itself again with OPENBLAS_NUM_THREADS=1. That costs no speed: the library
// sets the threads for each BLAS call, once it has checked that they fit.
#include <sys/auxv.h>
#include <sys/resource.h>
#include <unistd.h>

#include <string_view>
#include <vector>

namespace foxgrid::cli {
namespace {

bool has_address_space_limit() {
  for (const auto resource : {RLIMIT_AS, RLIMIT_DATA}) {
    rlimit limit{};
    if (getrlimit(resource, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY) return true;
  }
  return false;
}

// setenv() would not do: this early, the C library has yet to take over the environment.
void restart_with_one_blas_thread(int /*argc*/, char** argv, char** environment) {
  constexpr std::string_view wanted = "OPENBLAS_NUM_THREADS=1";
  // Started as `ld.so foxgrid`, it would lose the loader's options.
  const bool was_started_directly = getauxval(AT_BASE) != 0;
  if (!has_address_space_limit() || !was_started_directly) return;
  std::vector<char*> changed{const_cast<char*>(wanted.data())};
  for (char** entry = environment; *entry != nullptr; ++entry) {
    const std::string_view setting = *entry;
    if (setting == wanted) return;
    if (!setting.starts_with("OPENBLAS_NUM_THREADS=")) changed.push_back(*entry);
  }
  changed.push_back(nullptr);
  // NOLINTNEXTLINE(performance-no-int-to-ptr): the kernel gives the path's address as a number.
  execve(reinterpret_cast<const char*>(getauxval(AT_EXECFN)), argv, changed.data());
}

// The loader calls the entries of this section before it initialises any library.
[[gnu::used, gnu::section(".preinit_array")]] const auto before_libraries =
    &restart_with_one_blas_thread;

}  // namespace
}  // namespace foxgrid::cli
