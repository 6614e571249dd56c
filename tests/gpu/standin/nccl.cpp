// The calls of NCCL that foxgrid makes, on MPI.
#if __has_include(<nccl.h>)
#include <nccl.h>

ncclResult_t ncclGetVersion(int* version) {
  *version = NCCL_VERSION_CODE;
  return ncclSuccess;
}
#endif
