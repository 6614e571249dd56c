// What the parts of foxgrid._core share. That module is private: the package's Python code checks
// the user's arrays, and hands them over as the plain descriptions below.
#pragma once

#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include <mutex>
#include <span>

#include "foxgrid/dense_matrix.hpp"
#include "foxgrid/spans.hpp"

namespace foxgrid::python {

namespace py = pybind11;

// Borrowed, contiguous items.
struct Array {
  std::uintptr_t address = 0;
  std::size_t size = 0;
  char kind = 'f';  // or 'i' or 'u', as in NumPy
  int item_bytes = 0;
  bool on_gpu = false;
  std::uintptr_t stream = 0;

  // NOLINTBEGIN(performance-no-int-to-ptr): Python's protocols give pointers as numbers.
  template <class T>
  [[nodiscard]] std::span<T> on_host() const {
    return {reinterpret_cast<T*>(address), size};
  }
  template <class T>
  [[nodiscard]] GpuSpan<T> on_device() const {
    return {reinterpret_cast<T*>(address), size, reinterpret_cast<CUstream_st*>(stream)};
  }
  // NOLINTEND(performance-no-int-to-ptr)
};

// A matrix on a grid with one row or one column of ranks, which each have one block.
struct Dense {
  Array values;  // this rank's, column after column
  std::int64_t rows = 0;
  std::int64_t cols = 0;
  bool is_split_by_rows = true;

  // Collective. With no values at all it is zero.
  template <class T>
  [[nodiscard]] DenseMatrix<T> matrix(const Context& context) const {
    const Grid grid = is_split_by_rows ? Grid{context.ranks(), 1} : Grid{1, context.ranks()};
    DenseMatrix<T> made(context, rows, cols, {grid});
    if (values.item_bytes != 0) made.set_local_values(values.on_host<const T>());
    return made;
  }
};

// A list that the library made, which NumPy uses in place.
struct Memory {
  template <class T>
  static Memory of(std::vector<T> items) {
    const auto owner = std::make_shared<std::vector<T>>(std::move(items));
    return {owner, std::as_writable_bytes(std::span(*owner))};
  }

  std::shared_ptr<void> owner;
  std::span<std::byte> bytes;
};

// Every call of the library holds one. Other Python threads run meanwhile, but they wait here,
// since MPI takes one caller at a time. A monitor may call the library again.
class Turn {
 public:
  static std::recursive_mutex& mutex();

 private:
  py::gil_scoped_release without_gil_;
  std::lock_guard<std::recursive_mutex> lock_{mutex()};
};

struct DeleteInTurn {
  template <class T>
  void operator()(T* object) const {
    const Turn turn;
    delete object;
  }
};

template <class T>
using Held = std::unique_ptr<T, DeleteInTurn>;

void bind_context(py::module_& core);
void bind_solver(py::module_& core);
void bind_gemm(py::module_& core);
void bind_primitives(py::module_& core);
void bind_files(py::module_& core);

}  // namespace foxgrid::python
