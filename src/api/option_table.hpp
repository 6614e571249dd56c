// Every option that can be set by its name: `--rtol 1e-10` in the command, "rtol=1e-10" in C and
// Fortran. Each of them passes a reader, which has a function for each kind of value:
//
//   choice(name, target, names, help)          an enum with these names, or one of the strings
//   number<Number>(name, target, help, least)  below `least` are only the codes for "automatic"
//   number_or_auto(name, target, is_auto, help)
//
// The help ends with the default. The ranges are checked where the options are used.
#pragma once

#include "foxgrid/solver.hpp"

namespace foxgrid::detail {

template <class Reader>
void declare_options(Reader& read, ContextOptions& options) {
  read.template number<int>("threads", options.threads, "In each rank (its share of the cores)", 1);
  read.choice("device", options.device, {"auto", "cpu", "cuda"}, "What computes (auto)");
  read.template number<int>("gpu", options.gpu, "The index of the GPU (one for each rank)", 0);
  read.choice("transport", options.transport, {"auto", "mpi", "nccl"},
              "What moves the data (auto)");
  read.choice("simd", options.simd, {"auto", "avx512", "avx2", "neon", "portable"},
              "The CPU's instruction set (its best)");
}

template <class Reader>
void declare_options(Reader& read, SolverOptions& options) {
  read.choice("method", options.method, all_names<Method>(),
              "CG and Cholesky need a positive definite matrix, and MINRES a symmetric one (auto)");
  read.choice("kernel", options.kernel, all_names<Kernel>(),
              "A GPU's kernel for the product (auto)");
  read.choice("precond", options.preconditioner, all_names<Preconditioner>(),
              "The preconditioner of a Krylov method (auto)");
  read.template number<int>("restart", options.restart, "The iterations in a cycle of GMRES (30)",
                            1);
  read.number_or_auto("omega", options.omega, options.estimate_omega,
                      "The factor of sor (auto), jacobi (1) or ssor (1)");
  read.template number<int>("block-size", options.block_size,
                            "The unknowns of a node (found from A)", 1);
  read.choice("reorder", options.reordering, all_names<Reordering>(),
              "Renumber the nodes inside, so that neighbours are close (auto)");
  read.template number<double>("rtol", options.rtol,
                               "Stop at |b - Ax| <= rtol |b| (1e-8; 1e-5 in f32)", 0);
  read.template number<double>("atol", options.atol, "Or at |b - Ax| <= atol (0)", 0);
  read.template number<std::int64_t>("max-iterations", options.max_iterations,
                                     "Give up after so many (10 a row, and at least 10,000)", 0);
  read.template number<std::int64_t>("iterations", options.iterations,
                                     "Run exactly so many, for timing", 0);
}

}  // namespace foxgrid::detail
