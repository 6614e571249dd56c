// The MPI calls that the command makes, as the real MPI declares them, passed on to SimGrid's. The
// two have the same arguments, but other handles and constants. Only a probe fills in a status.
#include <dlfcn.h>
#include <hdf5.h>
#include <mpi.h>

#include <unordered_map>
#include <vector>

#include "handles.hpp"
#include "kernels/base/failure.hpp"

namespace {

using foxgrid::simulator::simgrid_constants;

foxgrid::simulator::Handles& handles() {
  static foxgrid::simulator::Handles table;
  return table;
}

// SimGrid's launcher was loaded first, so its function is the one that has this name outside.
template <class Result = int, class... Arguments>
Result call(const char* name, Arguments... arguments) {
  static std::unordered_map<const char*, void*> functions;
  void*& function = functions[name];
  if (function == nullptr) function = dlsym(RTLD_DEFAULT, name);
  return reinterpret_cast<Result (*)(Arguments...)>(function)(arguments...);
}

template <class Handle>
void* its(Handle handle) {
  return handles().object_of(handle);
}

const void* source(const void* buffer) {
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  return buffer == MPI_IN_PLACE ? simgrid_constants().in_place : buffer;
}

int peer(int rank) {
  if (rank == MPI_ANY_SOURCE) return simgrid_constants().any_source;
  return rank == MPI_PROC_NULL ? simgrid_constants().no_process : rank;
}

// For a call whose last argument receives a new object.
template <class Handle, class... Arguments>
int create(Handle* handle, Handle null, const char* name, Arguments... arguments) {
  void* object = nullptr;
  const int code = call(name, arguments..., &object);
  *handle = object == nullptr ? null : handles().add<Handle>(object);
  return code;
}

template <class... Arguments>
int start(MPI_Request* request, const char* name, Arguments... arguments) {
  return create<MPI_Request>(request, MPI_REQUEST_NULL, name, arguments...);
}

// Calls test(objects), and forgets the requests that it has completed.
template <class Test>
int complete(int count, MPI_Request* requests, const Test& test) {
  std::vector<void*> objects(count);
  for (int i = 0; i < count; ++i) objects[i] = its(requests[i]);
  const int code = test(objects.data());
  for (int i = 0; i < count; ++i) {
    if (objects[i] == nullptr) handles().remove<MPI_Request>(requests[i], MPI_REQUEST_NULL);
  }
  return code;
}

constexpr void* no_status = nullptr;

}  // namespace

// Each MPI names the parameters in its own way.
// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)

int MPI_Init_thread(int* argc, char*** argv, int wanted, int* provided) {
  // Started after MPI, HDF5 would register itself with SimGrid, by the real MPI's handles.
  H5open();
  *provided = wanted;
  return call("MPI_Init", argc, argv);
}

int MPI_Query_thread(int* level) {
  *level = MPI_THREAD_SINGLE;
  return MPI_SUCCESS;
}

int MPI_Initialized(int* flag) { return call(__func__, flag); }
int MPI_Finalize() { return call(__func__); }
int MPI_Finalized(int* flag) { return call(__func__, flag); }
int MPI_Abort(MPI_Comm comm, int code) { return call(__func__, its(comm), code); }
int MPI_Error_string(int code, char* text, int* size) { return call(__func__, code, text, size); }
int MPI_Get_library_version(char* text, int* size) { return call(__func__, text, size); }
int MPI_Get_processor_name(char* text, int* size) { return call(__func__, text, size); }
double MPI_Wtime() { return call<double>(__func__); }

int MPI_Comm_rank(MPI_Comm comm, int* rank) { return call(__func__, its(comm), rank); }
int MPI_Comm_size(MPI_Comm comm, int* size) { return call(__func__, its(comm), size); }

int MPI_Comm_set_errhandler(MPI_Comm comm, MPI_Errhandler handler) {
  return call(__func__, its(comm), its(handler));
}

int MPI_Comm_dup(MPI_Comm comm, MPI_Comm* copy) {
  return create<MPI_Comm>(copy, MPI_COMM_NULL, __func__, its(comm));
}

int MPI_Comm_split(MPI_Comm comm, int colour, int key, MPI_Comm* part) {
  const int group = colour == MPI_UNDEFINED ? simgrid_constants().undefined : colour;
  return create<MPI_Comm>(part, MPI_COMM_NULL, __func__, its(comm), group, key);
}

// Each rank has a node to itself.
int MPI_Comm_split_type(MPI_Comm comm, int type, int key, MPI_Info /*info*/, MPI_Comm* part) {
  if (type != MPI_COMM_TYPE_SHARED) return MPI_ERR_ARG;
  int rank = 0;
  MPI_Comm_rank(comm, &rank);
  return MPI_Comm_split(comm, rank, key, part);
}

// An attribute is never copied, and `release` must not use its communicator, which is SimGrid's.
int MPI_Comm_create_keyval(MPI_Comm_copy_attr_function* /*copy*/,
                           MPI_Comm_delete_attr_function* release, int* key, void* extra) {
  return call(__func__, nullptr, release, key, extra);
}

int MPI_Comm_get_attr(MPI_Comm comm, int key, void* value, int* found) {
  return call(__func__, its(comm), key, value, found);
}

int MPI_Comm_set_attr(MPI_Comm comm, int key, void* value) {
  return call(__func__, its(comm), key, value);
}

int MPI_Comm_free(MPI_Comm* comm) {
  void* object = its(*comm);
  handles().remove<MPI_Comm>(*comm, MPI_COMM_NULL);
  return call(__func__, &object);
}

int MPI_Send(const void* data, int count, MPI_Datatype type, int to, int tag, MPI_Comm comm) {
  return call(__func__, data, count, its(type), peer(to), tag, its(comm));
}

int MPI_Recv(void* data, int count, MPI_Datatype type, int from, int tag, MPI_Comm comm,
             MPI_Status* /*status*/) {
  return call(__func__, data, count, its(type), peer(from), tag, its(comm), no_status);
}

int MPI_Sendrecv(const void* out, int out_count, MPI_Datatype out_type, int to, int out_tag,
                 void* in, int in_count, MPI_Datatype in_type, int from, int in_tag, MPI_Comm comm,
                 MPI_Status* /*status*/) {
  return call(__func__, out, out_count, its(out_type), peer(to), out_tag, in, in_count,
              its(in_type), peer(from), in_tag, its(comm), no_status);
}

int MPI_Sendrecv_replace(void* data, int count, MPI_Datatype type, int to, int out_tag, int from,
                         int in_tag, MPI_Comm comm, MPI_Status* /*status*/) {
  return call(__func__, data, count, its(type), peer(to), out_tag, peer(from), in_tag, its(comm),
              no_status);
}

int MPI_Isend(const void* data, int count, MPI_Datatype type, int to, int tag, MPI_Comm comm,
              MPI_Request* request) {
  return start(request, __func__, data, count, its(type), peer(to), tag, its(comm));
}

int MPI_Issend(const void* data, int count, MPI_Datatype type, int to, int tag, MPI_Comm comm,
               MPI_Request* request) {
  return start(request, __func__, data, count, its(type), peer(to), tag, its(comm));
}

int MPI_Irecv(void* data, int count, MPI_Datatype type, int from, int tag, MPI_Comm comm,
              MPI_Request* request) {
  return start(request, __func__, data, count, its(type), peer(from), tag, its(comm));
}

int MPI_Iprobe(int from, int tag, MPI_Comm comm, int* arrived, MPI_Status* status) {
  foxgrid::simulator::SimgridStatus found{};
  const int code = call(__func__, peer(from), tag, its(comm), arrived, &found);
  status->MPI_SOURCE = found.source;
  status->MPI_TAG = found.tag;
  return code;
}

int MPI_Test(MPI_Request* request, int* done, MPI_Status* /*status*/) {
  return complete(1, request, [&](void** one) { return call("MPI_Test", one, done, no_status); });
}

int MPI_Testall(int count, MPI_Request* requests, int* done, MPI_Status* /*statuses*/) {
  return complete(count, requests,
                  [&](void** all) { return call("MPI_Testall", count, all, done, no_status); });
}

int MPI_Wait(MPI_Request* request, MPI_Status* /*status*/) {
  return complete(1, request, [&](void** one) { return call("MPI_Wait", one, no_status); });
}

int MPI_Waitall(int count, MPI_Request* requests, MPI_Status* /*statuses*/) {
  return complete(count, requests,
                  [&](void** all) { return call("MPI_Waitall", count, all, no_status); });
}

int MPI_Barrier(MPI_Comm comm) { return call(__func__, its(comm)); }

int MPI_Bcast(void* data, int count, MPI_Datatype type, int root, MPI_Comm comm) {
  return call(__func__, data, count, its(type), root, its(comm));
}

int MPI_Ibcast(void* data, int count, MPI_Datatype type, int root, MPI_Comm comm,
               MPI_Request* request) {
  return start(request, __func__, data, count, its(type), root, its(comm));
}

int MPI_Allreduce(const void* own, void* all, int count, MPI_Datatype type, MPI_Op op,
                  MPI_Comm comm) {
  return call(__func__, source(own), all, count, its(type), its(op), its(comm));
}

int MPI_Iallreduce(const void* own, void* all, int count, MPI_Datatype type, MPI_Op op,
                   MPI_Comm comm, MPI_Request* request) {
  return start(request, __func__, source(own), all, count, its(type), its(op), its(comm));
}

int MPI_Gather(const void* own, int own_count, MPI_Datatype own_type, void* all, int count,
               MPI_Datatype type, int root, MPI_Comm comm) {
  return call(__func__, source(own), own_count, its(own_type), all, count, its(type), root,
              its(comm));
}

int MPI_Allgather(const void* own, int own_count, MPI_Datatype own_type, void* all, int count,
                  MPI_Datatype type, MPI_Comm comm) {
  return call(__func__, source(own), own_count, its(own_type), all, count, its(type), its(comm));
}

int MPI_Iallgather(const void* own, int own_count, MPI_Datatype own_type, void* all, int count,
                   MPI_Datatype type, MPI_Comm comm, MPI_Request* request) {
  return start(request, __func__, source(own), own_count, its(own_type), all, count, its(type),
               its(comm));
}

int MPI_Allgatherv(const void* own, int own_count, MPI_Datatype own_type, void* all,
                   const int* counts, const int* starts, MPI_Datatype type, MPI_Comm comm) {
  return call(__func__, source(own), own_count, its(own_type), all, counts, starts, its(type),
              its(comm));
}

// HDF5's own calls of MPI do not come through this file.
herr_t H5Pset_fapl_mpio(hid_t /*access*/, MPI_Comm /*comm*/, MPI_Info /*info*/) {
  throw foxgrid::detail::bad_input(
      "simulated ranks cannot write a dense matrix or a solution to HDF5; name a .npy file");
}

// NOLINTEND(readability-inconsistent-declaration-parameter-name)
