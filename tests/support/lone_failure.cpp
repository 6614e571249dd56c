// One rank fails where the others cannot be told. The job must end, with the handler's message.
#include <cstdio>
#include <stdexcept>

#include "foxgrid/foxgrid.hpp"

int main(int argc, char** argv) {  // NOLINT(bugprone-exception-escape)
  MPI_Init(&argc, &argv);
  const auto handler = [](const std::string& message) {
    std::fprintf(stderr, "handler: %s\n", message.c_str());
  };
  const foxgrid::Context context(MPI_COMM_WORLD, {.on_fatal_error = handler});
  const foxgrid::DenseMatrix<double> a(context, 40, 40);
  foxgrid::DenseMatrix<double> c(context, 40, 40);
  const auto monitor = [&](double /*share*/) {
    if (context.rank() == 1) throw std::runtime_error("the monitor broke");
  };
  foxgrid::gemm(1, a, a, 0, c, {.workspace_bytes = 1, .monitor = monitor});
  MPI_Finalize();
}
