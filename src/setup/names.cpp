// The version, and the names of the enumerators, as the command and the C API spell them.
#include <array>

#include "foxgrid/solver.hpp"

namespace foxgrid {
namespace {

template <class Value, class... Names>
std::string pick_name(Value value, Names... names) {
  const std::array list{static_cast<const char*>(names)...};
  const auto index = static_cast<std::size_t>(value);
  return index < list.size() ? list[index] : "";
}

}  // namespace

std::string version() { return FOXGRID_VERSION; }

std::string to_string(Method method) {
  return pick_name(method, "cg", "pipelined-cg", "jacobi", "gauss-seidel", "sor", "cholesky",
                   "direct", "minres", "gmres", "bicgstab", "auto");
}

std::string to_string(Preconditioner preconditioner) {
  return pick_name(preconditioner, "auto", "none", "jacobi", "block-jacobi", "ssor", "amg",
                   "direct", "ilu");
}

std::string to_string(Kernel kernel) {
  return pick_name(kernel, "auto", "row", "shared", "warp", "vendor");
}

std::string to_string(Reordering reordering) {
  return pick_name(reordering, "auto", "none", "graph");
}

std::string to_string(Reuse reuse) {
  return pick_name(reuse, "auto", "keep", "refresh", "rebuild");
}

std::string to_string(Status status) {
  return pick_name(status, "converged", "ok", "max_iterations", "stagnated", "interrupted",
                   "diverged", "not_positive_definite", "singular", "breakdown");
}

}  // namespace foxgrid
