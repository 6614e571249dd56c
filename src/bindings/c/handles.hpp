// What the C API's handles hold, and the boundary where Errors become codes.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "api/session.hpp"
#include "foxgrid/assembler.hpp"
#include "foxgrid/foxgrid.h"
#include "foxgrid/solver.hpp"

namespace foxgrid::detail {

// Every handle shares it, so they may be destroyed in any order.
struct Home {
  // Returns the code of what `call` throws.
  template <class Call>
  int attempt(const Call& call) noexcept {
    message.clear();
    try {
      call();
      return FOXGRID_OK;
    } catch (const Error& error) {
      message = error.what();
      return error.kind() == Error::Kind::input ? FOXGRID_BAD_INPUT : FOXGRID_MACHINE;
    }
  }

  // Collective. The same, but that all ranks first agree on what `check` throws.
  template <class Check, class Call>
  int collective(const Check& check, const Call& call) noexcept {
    if (!context) return FOXGRID_BAD_INPUT;  // the message says why there is none
    return attempt([&] {
      const Session& session = *Access::session(*context);
      session.guard([&] {
        agree(session.comm(), check);
        call();
      });
    });
  }

  std::optional<Context> context;
  std::string message;
  void (*on_fatal_error)(const char*, void*) = nullptr;
  void* fatal_data = nullptr;
};

inline void require_pointer(const void* pointer, std::string_view name) {
  if (pointer == nullptr) throw bad_input("{} is NULL", name);
}

template <class T>
std::span<T> checked_array(T* data, std::int64_t rows, std::int64_t columns,
                           std::string_view name) {
  std::int64_t count = 0;
  if (rows < 0 || columns < 0 || __builtin_mul_overflow(rows, columns, &count)) {
    throw bad_input("{} cannot have {} x {} values", name, rows, columns);
  }
  if (count > 0) require_pointer(data, name);
  return {data, static_cast<std::size_t>(count)};
}

inline IndexSpan checked_indices(const void* data, std::int64_t count, int type,
                                 std::string_view name) {
  if (type == FOXGRID_INT32_FROM_0 || type == FOXGRID_INT32_FROM_1) {
    return {checked_array(static_cast<const std::int32_t*>(data), count, 1, name), type % 2};
  }
  if (type == FOXGRID_INT64_FROM_0 || type == FOXGRID_INT64_FROM_1) {
    return {checked_array(static_cast<const std::int64_t*>(data), count, 1, name), type % 2};
  }
  throw bad_input("{} is not a type of index; use one such as FOXGRID_INT32_FROM_0", type);
}

}  // namespace foxgrid::detail

// NOLINTBEGIN(readability-identifier-naming)
struct foxgrid_context {
  std::shared_ptr<foxgrid::detail::Home> home;
};

struct foxgrid_assembler {
  std::shared_ptr<foxgrid::detail::Home> home;
  foxgrid::Assembler<double> assembler;
  std::exception_ptr error = {};  // of the first element with a bad pointer, count or type
};

struct foxgrid_matrix {
  std::shared_ptr<foxgrid::detail::Home> home;
  std::optional<foxgrid::SparseMatrix<double>> entries = {};
  foxgrid::MatrixFree<double> product = {};  // without entries
  std::vector<double> diagonal = {};
  std::vector<double> coordinates = {};
  int dimensions = 0;
  std::vector<double> near_null_space = {};
  int modes = 0;
  std::vector<foxgrid::Support> supports = {};
  std::vector<foxgrid::Dof> dofs = {};
  bool has_dofs = false;  // on any rank
};

struct foxgrid_solver {
  std::shared_ptr<foxgrid::detail::Home> home;
  foxgrid::Solver<double> solver;
  std::int64_t supports = 0;  // that this rank gave
  foxgrid::Monitor monitor = {};
  std::optional<std::int64_t> operator_rows = {};  // of the preconditioner, if it is an operator
};
// NOLINTEND(readability-identifier-naming)

namespace foxgrid::detail {

inline void require_entries(const foxgrid_matrix* matrix) {
  require_pointer(matrix, "matrix");
  if (!matrix->entries) throw bad_input("a matrix-free operator has no new values to take");
}

}  // namespace foxgrid::detail
