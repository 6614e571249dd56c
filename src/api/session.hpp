// What lies behind the public classes, and the boundary where failures become Errors.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>

#include "dense/grid_matrix.hpp"
#include "foxgrid/context.hpp"
#include "foxgrid/dense_matrix.hpp"
#include "foxgrid/error.hpp"
#include "foxgrid/sparse_matrix.hpp"
#include "mpi/runtime.hpp"
#include "sparse/given_matrix.hpp"

namespace foxgrid::detail {

class FileLock;

using FatalHandler = std::function<void(const std::string&)>;

void print_fatal_error(const std::string& message);

// For a catch block. Throws an Error if all ranks have this exception, and else ends the job.
[[noreturn]] void fail(MPI_Comm comm, const FatalHandler& handler);

class Session : public Runtime {
 public:
  Session(MPI_Comm comm, const RuntimeOptions& options, FatalHandler handler)
      : Runtime(comm, options), handler_(std::move(handler)) {}

  // Every collective call of the API runs inside this.
  template <class Call>
  auto guard(const Call& call) const {
    const CallersGpu callers(!device_is_host());
    try {
      return call();
    } catch (...) {
      fail(comm().get(), handler_);
    }
  }

  // Null unless check_files() has locked that checkpoint, on rank 0.
  std::shared_ptr<const FileLock>& checkpoint_lock(const std::string& path) {
    return checkpoint_locks_[path];
  }

 private:
  FatalHandler handler_;
  std::map<std::string, std::shared_ptr<const FileLock>> checkpoint_locks_;
};

using SessionPointer = std::shared_ptr<Session>;

template <class T>
struct DenseState {
  SessionPointer session;
  GridMatrix<T> matrix;
};

template <class T>
struct SparseState {
  SessionPointer session;
  GivenMatrix<T> matrix;
  bool is_callers_csr = false;  // so that the caller knows the order of its values
};

struct Access {
  static const SessionPointer& session(const Context& context) { return context.state_; }

  template <class Public>
  static auto& state(const Public& object) {
    return *object.state_;
  }

  template <class T>
  static SparseMatrix<T> sparse_matrix(const SessionPointer& session, GivenMatrix<T> matrix) {
    return SparseMatrix<T>(
        std::make_unique<SparseState<T>>(SparseState<T>{session, std::move(matrix)}));
  }
};

// Refuses to mix objects of two contexts.
void require_one_context(const SessionPointer& a, const SessionPointer& b);

}  // namespace foxgrid::detail
