#include <cstdio>

#include "bindings/c/handles.hpp"
#include "bindings/c/option_text.hpp"

using namespace foxgrid;
using namespace foxgrid::detail;

int foxgrid_context_create(MPI_Comm comm, const char* options, foxgrid_context** context) {
  if (context == nullptr) return FOXGRID_BAD_INPUT;
  *context = new foxgrid_context{std::make_shared<Home>()};
  Home& home = *(*context)->home;
  // A rank with bad options joins the others all the same, to tell them.
  ContextOptions parsed;
  std::exception_ptr error;
  try {
    parsed = context_options_from(options != nullptr ? options : "");
  } catch (const Failure&) {
    error = std::current_exception();
  }
  parsed.on_fatal_error = [&home](const std::string& message) {
    if (home.on_fatal_error == nullptr) return print_fatal_error(message);
    home.on_fatal_error(message.c_str(), home.fatal_data);
  };
  return home.attempt([&] {
    const Context made(comm, parsed);
    const Session& session = *Access::session(made);
    session.guard([&] { share_error(session.comm(), error); });
    home.context = made;
  });
}

int foxgrid_context_create_fortran(MPI_Fint comm, const char* options, foxgrid_context** context) {
  int started = 0;
  MPI_Initialized(&started);
  return foxgrid_context_create(started != 0 ? MPI_Comm_f2c(comm) : MPI_COMM_NULL, options,
                                context);
}

void foxgrid_context_destroy(foxgrid_context* context) { delete context; }

const char* foxgrid_message(const foxgrid_context* context) {
  return context != nullptr ? context->home->message.c_str() : "the context is NULL";
}

void foxgrid_on_fatal_error(foxgrid_context* context, void (*handler)(const char*, void*),
                            void* data) {
  if (context == nullptr) return;
  context->home->on_fatal_error = handler;
  context->home->fatal_data = data;
}
