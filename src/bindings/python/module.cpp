#include "bindings/python/binding.hpp"
#include "foxgrid/error.hpp"

namespace foxgrid::python {

// It is never destroyed, since a thread may still hold it when the process ends.
std::recursive_mutex& Turn::mutex() {
  static auto* const mutex = new std::recursive_mutex;
  return *mutex;
}

PYBIND11_MODULE(_core, core) {
  py::register_local_exception_translator([](std::exception_ptr thrown) {
    try {
      std::rethrow_exception(std::move(thrown));
    } catch (const Error& error) {
      // A message may quote a file that is not UTF-8.
      const std::string_view text = error.what();
      const auto message = py::reinterpret_steal<py::object>(
          PyUnicode_DecodeUTF8(text.data(), std::ssize(text), "replace"));
      PyErr_SetObject(error.kind() == Error::Kind::input ? PyExc_ValueError : PyExc_RuntimeError,
                      message.ptr());
    }
  });
  core.attr("version") = version();
  py::class_<Array>(core, "Array")
      .def(py::init<std::uintptr_t, std::size_t, char, int, bool, std::uintptr_t>());
  py::class_<Dense>(core, "Dense").def(py::init<Array, std::int64_t, std::int64_t, bool>());
  py::class_<Memory>(core, "Memory", py::buffer_protocol()).def_buffer([](const Memory& memory) {
    return py::buffer_info(reinterpret_cast<std::uint8_t*>(memory.bytes.data()),
                           std::ssize(memory.bytes));
  });
  bind_context(core);
  bind_solver(core);
  bind_gemm(core);
  bind_primitives(core);
  bind_files(core);
}

}  // namespace foxgrid::python
