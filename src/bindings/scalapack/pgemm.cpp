// psgemm_, pdgemm_, pcgemm_ and pzgemm_, which take the place of ScaLAPACK's.
#include <complex>
#include <cstdio>
#include <cstdlib>

#include "bindings/scalapack/arguments.hpp"
#include "bindings/scalapack/grid_state.hpp"
#include "bindings/scalapack/through_gpu.hpp"

namespace foxgrid::detail::pblas {
namespace {

// Whether there are enough multiplies for each entry to pay for its way to the GPU.
bool gpu_would_pay(double m, double n, double k) {
  constexpr double least_multiplies = 256;
  return m * n * k >= least_multiplies * (m * k + k * n + m * n);
}

template <class V>
void multiply_on(const BlacsGrid& grid, const char* routine, fox::Multiplication<V> product) {
  const std::int64_t m = product.rows();
  const std::int64_t n = product.cols();
  const std::int64_t k = product.alpha == V{0} ? 0 : product.depth();
  if (m == 0 || n == 0 || (k == 0 && product.beta == V{1})) return;

  product.layers = 1;  // small cyclic blocks would make a rearrangement many short rounds
  GridState& state = GridState::of(grid);
  const DropInSettings& settings = state.settings();
  Runtime* const gpu = k == 0
                           ? nullptr
                           : state.gpu(gpu_would_pay(static_cast<double>(m), static_cast<double>(n),
                                                     static_cast<double>(k)));
  const CallersGpu callers(gpu != nullptr);
  if (gpu == nullptr) product.scratch = &state.scratch();
  const fox::Report report =
      gpu != nullptr
          ? multiply_through_gpu(*gpu, state.staging(), product, settings.workspace_bytes)
          : fox::multiply(state.cpu(), product, settings.workspace_bytes);
  state.release_large_scratch();
  if (settings.verbose && grid.rank() == 0) {
    fmt::print(stderr, "foxgrid: {} {} x {} x {} on a {}x{} grid: {}, {}, {} bytes of workspace\n",
               routine, m, n, product.depth(), grid.rows, grid.cols,
               gpu != nullptr ? "cuda" : "cpu", report.method, report.workspace_bytes);
  }
}

// For a catch block. The PBLAS have no way to return an error.
[[noreturn]] void end_job(const BlacsGrid& grid, const char* routine, bool is_agreed) {
  const Failure failure = describe(std::current_exception());
  if (!is_agreed || grid.rank() == 0) {
    std::fprintf(stderr, "foxgrid: error: %s: %s\n", routine, failure.what());
  }
  MPI_Comm comm = grid.communicator();
  if (is_agreed) MPI_Barrier(comm);  // the message is out before any rank aborts
  MPI_Abort(comm, failure.blame() == Blame::input ? 2 : 3);
  std::abort();
}

template <class V>
void pgemm(const char* routine, const Arguments& arguments, V alpha, const V* a, const V* b, V beta,
           V* c) {
  const BlacsGrid grid(arguments.a.context);
  try {
    if (const auto fault = arguments.fault(grid)) {
      if (grid.has_this_rank()) PB_Cwarn(grid.context, -1, routine, "%s", fault->message.c_str());
      return PB_Cabort(grid.context, routine, fault->info);
    }
    multiply_on<V>(grid, routine,
                   {alpha, arguments.a.submatrix(a, grid), arguments.b.submatrix(b, grid), beta,
                    arguments.c.submatrix(c, grid), arguments.op_a.value_or(Transposition::none),
                    arguments.op_b.value_or(Transposition::none), grid.rows});
  } catch (const AgreedFailure&) {
    end_job(grid, routine, true);
  } catch (...) {
    end_job(grid, routine, false);
  }
}

}  // namespace
}  // namespace foxgrid::detail::pblas

// Fortran also passes the lengths of the two flags, last. They are not needed, and C callers omit
// them. NOLINTBEGIN(bugprone-macro-parentheses, readability-identifier-naming)
#define FOXGRID_PGEMM(symbol, routine, V)                                                        \
  extern "C" [[gnu::visibility("default")]] void symbol(                                         \
      const char* transa, const char* transb, const int* m, const int* n, const int* k,          \
      const V* alpha, const V* a, const int* ia, const int* ja, const int* desca, const V* b,    \
      const int* ib, const int* jb, const int* descb, const V* beta, V* c, const int* ic,        \
      const int* jc, const int* descc) {                                                         \
    foxgrid::detail::pblas::pgemm(                                                               \
        routine,                                                                                 \
        {*transa, *transb, *m, *n, *k, {*ia, *ja, desca}, {*ib, *jb, descb}, {*ic, *jc, descc}}, \
        *alpha, a, b, *beta, c);                                                                 \
  }

FOXGRID_PGEMM(psgemm_, "PSGEMM", float)
FOXGRID_PGEMM(pdgemm_, "PDGEMM", double)
FOXGRID_PGEMM(pcgemm_, "PCGEMM", std::complex<float>)
FOXGRID_PGEMM(pzgemm_, "PZGEMM", std::complex<double>)
// NOLINTEND(bugprone-macro-parentheses, readability-identifier-naming)
