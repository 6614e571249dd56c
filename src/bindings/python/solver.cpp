#include "foxgrid/solver.hpp"

#include <algorithm>
#include <chrono>
#include <climits>
#include <variant>

#include "bindings/option_setters.hpp"
#include "bindings/python/binding.hpp"

namespace foxgrid::python {
namespace {

using namespace py::literals;

struct Csr {
  Array starts;
  Array columns;
  Array values;

  // Collective.
  template <class T>
  [[nodiscard]] SparseMatrix<T> matrix(const Context& context) const {
    const auto indices = [](const Array& array) {
      return array.item_bytes == 4 ? IndexSpan(array.on_host<const std::int32_t>())
                                   : IndexSpan(array.on_host<const std::int64_t>());
    };
    return {context, indices(starts), indices(columns), values.on_host<const T>()};
  }
};

// A solve's monitor. It lets Python handle its signals, and calls the user's function. An exception
// from either stops the solve on all ranks, and is raised once that has ended.
class Watcher {
 public:
  explicit Watcher(const py::object& function)
      : function_(function), has_function_(!function.is_none()) {}

  // Called without the GIL, which a busy thread gives up only every 5 ms.
  bool operator()(const Progress& progress) {
    constexpr std::chrono::milliseconds between_signals(50);
    const auto now = std::chrono::steady_clock::now();
    if (is_stopped_ || (!has_function_ && now - checked_ < between_signals)) return !is_stopped_;
    checked_ = now;
    const py::gil_scoped_acquire gil;
    try {
      if (PyErr_CheckSignals() != 0) throw py::error_already_set();
      is_stopped_ = has_function_ &&
                    !function_(progress.iteration, progress.relative_residual, progress.load_case)
                         .cast<bool>();
    } catch (const py::error_already_set&) {
      raised_ = std::current_exception();
      is_stopped_ = true;
    }
    return !is_stopped_;
  }

  void raise() const {
    if (raised_) std::rethrow_exception(raised_);
  }

 private:
  const py::object& function_;
  bool has_function_;
  bool is_stopped_ = false;
  std::chrono::steady_clock::time_point checked_ = std::chrono::steady_clock::now();
  std::exception_ptr raised_;
};

// In the precision of its first matrix. The caller gives all later arrays in that.
class AnySolver {
 public:
  template <class T>
  AnySolver(Context context, Solver<T> solver)
      : context_(std::move(context)), solver_(std::move(solver)) {}

  void update(const Csr& a, const std::string& reuse_name) {
    Reuse reuse{};
    bindings::OptionSetters setters;
    setters.choice("reuse", reuse, all_names<Reuse>(), "");
    setters.apply({{"reuse", reuse_name}});
    in_turn([&]<class T>(Solver<T>& solver) { solver.update(a.matrix<T>(context_), reuse); });
  }

  py::dict solve(const Array& b, const Array& x, std::int64_t columns, const py::object& monitor,
                 const std::string& checkpoint, std::int64_t every, bool resume) {
    Watcher watcher(monitor);
    SolveResult result;
    with_vectors(b, x, [&](auto& solver, auto loads, auto solutions) {
      result =
          solver.solve(loads, solutions, columns, std::ref(watcher), {checkpoint, every, resume});
    });
    watcher.raise();
    return py::dict("status"_a = to_string(result.status), "iterations"_a = result.iterations,
                    "relative_residual"_a = result.relative_residual,
                    "backward_error"_a = result.backward_error, "condition"_a = result.condition,
                    "message"_a = result.message, "warning"_a = result.warning);
  }

  void precondition(const Array& r, const Array& z, std::int64_t columns) {
    with_vectors(r, z,
                 [&](auto& solver, auto in, auto out) { solver.precondition(in, out, columns); });
  }

  std::vector<double> reactions(const Array& b, const Array& x, std::int64_t columns) {
    std::vector<double> forces;
    in_turn([&]<class T>(Solver<T>& solver) {
      forces = solver.reactions(b.on_host<const T>(), x.on_host<const T>(), columns);
    });
    return forces;
  }

  py::dict setup() {
    SolverSetup setup;
    in_turn([&](const auto& solver) { setup = solver.setup(); });
    return py::dict("method"_a = to_string(setup.options.method),
                    "precond"_a = to_string(setup.options.preconditioner),
                    "method_reason"_a = setup.method_reason, "precond_reason"_a = setup.reason,
                    "rows"_a = setup.rows, "nonzeros"_a = setup.nonzeros,
                    "symmetric"_a = setup.symmetric && setup.identity_rows == 0,
                    "block_size"_a = setup.options.block_size, "modes"_a = setup.modes,
                    "reuse"_a = to_string(setup.reuse));
  }

 private:
  template <class Body>
  void in_turn(const Body& body) {
    const Turn turn;
    if (std::exchange(is_busy_, true))
      throw Error(Error::Kind::input, "a solver cannot be used by its own monitor");
    const std::unique_ptr<bool, void (*)(bool*)> at_end(&is_busy_, [](bool* is) { *is = false; });
    std::visit(body, solver_);
  }

  template <class Body>
  void with_vectors(const Array& in, const Array& out, const Body& body) {
    in_turn([&]<class T>(Solver<T>& solver) {
      if (in.on_gpu) return body(solver, in.on_device<const T>(), out.on_device<T>());
      body(solver, in.on_host<const T>(), out.on_host<T>());
    });
  }

  Context context_;
  std::variant<Solver<float>, Solver<double>> solver_;
  bool is_busy_ = false;
};

template <class Matrix>
Held<AnySolver> make_solver(const Context& context, const Matrix& a, const SolverOptions& options,
                            const Array& coordinates, int dimensions, const Array& near_null_space,
                            int modes, const Array& fixed_unknowns, const Array& fixed_values,
                            const Array& dof_table) {
  const Turn turn;
  std::vector<Support> supports(fixed_unknowns.size);
  for (std::size_t i = 0; i < supports.size(); ++i)
    supports[i] = {fixed_unknowns.on_host<std::int64_t>()[i], fixed_values.on_host<double>()[i]};
  const auto nodes_then_components = dof_table.on_host<const std::int64_t>();
  std::vector<Dof> dofs(dof_table.size / 2);
  for (std::size_t i = 0; i < dofs.size(); ++i) {
    const std::int64_t component = nodes_then_components[dofs.size() + i];
    dofs[i] = {nodes_then_components[i],
               static_cast<int>(std::clamp<std::int64_t>(component, -1, INT_MAX))};
  }
  const Structure structure{.coordinates = coordinates.on_host<const double>(),
                            .dimensions = dimensions,
                            .near_null_space = near_null_space.on_host<const double>(),
                            .modes = modes,
                            .supports = supports,
                            .dofs = dofs};
  const auto make = [&]<class T>(T) {
    return Held<AnySolver>(
        new AnySolver(context, Solver<T>(a.template matrix<T>(context), options, structure)));
  };
  return a.values.item_bytes == sizeof(float) ? make(float{}) : make(double{});
}

}  // namespace

void bind_solver(py::module_& core) {
  py::class_<Csr>(core, "Csr").def(py::init<Array, Array, Array>());
  py::class_<AnySolver, Held<AnySolver>>(core, "Solver")
      .def(py::init(&make_solver<Csr>))
      .def(py::init(&make_solver<Dense>))
      .def("update", &AnySolver::update)
      .def("solve", &AnySolver::solve)
      .def("precondition", &AnySolver::precondition)
      .def("reactions", &AnySolver::reactions)
      .def("setup", &AnySolver::setup);
}

}  // namespace foxgrid::python
