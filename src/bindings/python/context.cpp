// Options, contexts, and the MPI that a program without mpi4py never sees.
#include <unistd.h>

#include <cstdlib>

#include "bindings/option_setters.hpp"
#include "bindings/python/binding.hpp"

namespace foxgrid::python {
namespace {

using bindings::OptionSetters;
using bindings::OptionTexts;

std::map<std::string, std::string> environment() {
  std::map<std::string, std::string> variables;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string text = *entry;
    const std::size_t sign = text.find('=');
    if (sign != std::string::npos) variables[text.substr(0, sign)] = text.substr(sign + 1);
  }
  return variables;
}

// Without a launcher, Open MPI would start a daemon, look for networks, or expect peers from Slurm.
// It also leaves variables behind that would break an mpirun which this process starts.
void start_mpi() {
  const std::map<std::string, std::string> before = environment();
  const bool is_alone = std::ranges::none_of(
      std::array{"PMIX_RANK", "PMI_RANK", "OMPI_COMM_WORLD_RANK", "OMPI_MCA_pmix"},
      [&](const char* name) { return before.contains(name); });
  if (is_alone) {
    setenv("OMPI_MCA_ess_singleton_isolated", "1", 0);
    setenv("OMPI_MCA_pml", "ob1", 0);
    setenv("OMPI_MCA_btl", "self", 0);
    unsetenv("SLURM_STEP_ID");
  }
  int provided = 0;
  MPI_Init_thread(nullptr, nullptr, MPI_THREAD_SERIALIZED, &provided);
  if (!is_alone) return;
  for (const auto& variable : environment()) {
    if (!before.contains(variable.first)) unsetenv(variable.first.c_str());
  }
  for (const auto& variable : before) setenv(variable.first.c_str(), variable.second.c_str(), 1);
}

void stop_mpi() {
  const std::unique_lock lock(Turn::mutex(), std::try_to_lock);
  int is_finished = 0;
  MPI_Finalized(&is_finished);
  if (lock.owns_lock() && is_finished == 0) MPI_Finalize();
}

// `handle` is a communicator's Fortran handle. Without one, this process works alone.
Held<Context> make_context(std::optional<MPI_Fint> handle, const ContextOptions& options) {
  int is_started = 0;
  MPI_Initialized(&is_started);
  if (is_started == 0 && handle) {
    throw Error(Error::Kind::input,
                "mpi4py uses another MPI than foxgrid does; build both with the same one");
  }
  if (is_started == 0) {
    start_mpi();
    py::module_::import("atexit").attr("register")(py::cpp_function(stop_mpi));
  }
  const Turn turn;
  return Held<Context>(new Context(handle ? MPI_Comm_f2c(*handle) : MPI_COMM_SELF, options));
}

template <class Options>
void bind_options(py::module_& core, const char* name, Options defaults) {
  py::class_<Options> type(core, name);
  type.def(py::init([defaults](const OptionTexts& texts) {
    Options options = defaults;
    OptionSetters(options).apply(texts);
    return options;
  }));
  py::list names;
  const OptionSetters setters(defaults);
  for (const auto& setter : setters.all()) names.append(setter.name);
  type.attr("names") = names;
}

}  // namespace

void bind_context(py::module_& core) {
  bind_options(core, "ContextOptions", ContextOptions{});
  bind_options(core, "SolverOptions", bindings::default_solver_options());
  py::class_<Context, Held<Context>>(core, "Context")
      .def(py::init(&make_context))
      .def_property_readonly("gpu", [](const Context& context) {
        const Turn turn;
        return context.resources().gpu;
      });
}

}  // namespace foxgrid::python
