// Preloaded into the command, this makes one rank fail. FOXGRID_FAULT is "RANK PHASE KIND".
// A phase is known by a call that only it makes.
#include <dlfcn.h>
#include <mpi.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <cstdlib>
#include <new>
#include <sstream>
#include <string>

namespace {

std::atomic<bool> refuses_memory{false};
int rank = -1;  // until the command starts MPI

void reach(const std::string& phase) {
  static bool has_struck = false;
  if (has_struck) return;
  int victim = -2;
  std::string when;
  std::string kind;
  const char* fault = std::getenv("FOXGRID_FAULT");
  std::istringstream(fault != nullptr ? fault : "") >> victim >> when >> kind;
  if (rank != victim || phase != when) return;
  has_struck = true;
  if (kind == "memory") refuses_memory = true;
  if (kind == "kill") std::raise(SIGKILL);
  if (kind == "stop") std::raise(SIGSTOP);
  if (kind == "notice") std::raise(SIGUSR1);
  if (kind == "slow") sleep(3);
}

template <class Function>
Function* original(const char* name) {
  return reinterpret_cast<Function*>(dlsym(RTLD_NEXT, name));
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming,readability-inconsistent-declaration-parameter-name)
extern "C" ssize_t pread(int file, void* to, size_t bytes, off_t offset) {
  if (bytes > 1000) reach("read");
  return original<decltype(pread)>("pread")(file, to, bytes, offset);
}

extern "C" int ilogb(double value) {
  reach("setup");
  return original<int(double)>("ilogb")(value);
}

// The exact sums are the only reductions of several words that come again and again.
int MPI_Allreduce(const void* from, void* to, int count, MPI_Datatype type, MPI_Op op,
                  MPI_Comm comm) {
  static int sums = 0;
  if (count > 3 && type == MPI_INT64_T && ++sums == 100) reach("iterate");
  return PMPI_Allreduce(from, to, count, type, op, comm);
}

int MPI_Init_thread(int* argc, char*** argv, int required, int* provided) {
  // More can cost a site its InfiniBand.
  if (required > MPI_THREAD_FUNNELED) std::abort();
  for (const char* name : {"PMIX_RANK", "PMI_RANK"}) {
    if (const char* number = std::getenv(name)) rank = std::atoi(number);
  }
  reach("launch");
  rank = -1;  // what MPI reads while it starts is not the phase "read"
  const int code = PMPI_Init_thread(argc, argv, required, provided);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  reach("started");
  return code;
}

int MPI_Finalize() {
  reach("finalize");
  const int code = PMPI_Finalize();
  reach("exit");
  return code;
}

int MPI_File_open(MPI_Comm comm, const char* name, int mode, MPI_Info info, MPI_File* file) {
  if ((mode & MPI_MODE_RDONLY) == 0) reach("write");
  return PMPI_File_open(comm, name, mode, info, file);
}
// NOLINTEND(readability-identifier-naming,readability-inconsistent-declaration-parameter-name)

void* operator new(std::size_t bytes) {
  void* memory = refuses_memory.exchange(false) ? nullptr : std::malloc(bytes + 1);
  if (memory == nullptr) throw std::bad_alloc();
  return memory;
}
void operator delete(void* memory) noexcept { std::free(memory); }
void operator delete(void* memory, std::size_t /*bytes*/) noexcept { std::free(memory); }

// With FOXGRID_OWN_NODES set, each rank seems to be alone on its node.
extern "C" int MPI_Comm_split_type(MPI_Comm comm, int type, int key, MPI_Info info,
                                   MPI_Comm* newcomm) {
  if (std::getenv("FOXGRID_OWN_NODES") == nullptr)
    return PMPI_Comm_split_type(comm, type, key, info, newcomm);
  return MPI_Comm_dup(MPI_COMM_SELF, newcomm);
}
