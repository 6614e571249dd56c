// A matrix that has been checked, scaled and put on the device.
#pragma once

#include <memory>
#include <optional>
#include <string_view>
#include <vector>

#include "foxgrid/solver.hpp"
#include "kernels/buffer.hpp"
#include "solvers/inverse.hpp"
#include "solvers/nodes.hpp"
#include "solvers/operator.hpp"
#include "solvers/options.hpp"
#include "solvers/root_factor.hpp"
#include "solvers/supports.hpp"
#include "sparse/block_matrix.hpp"
#include "sparse/permutation.hpp"

namespace foxgrid::detail {

template <class T>
inline constexpr std::string_view precision_name = std::is_same_v<T, float> ? "f32" : "f64";

// The part of a set-up that also serves new values on the same pattern.
struct Plan {
  bool is_made = false;
  std::optional<std::uint64_t> pattern;  // a hash of a sparse matrix's
  bool natural_order = false;            // as a dense matrix is swept in
  bool has_supports = false;             // on any rank
  std::vector<Support> supports;
  std::optional<Permutation> permutation;
  std::vector<BlockMatrix> prolongators;
};

template <class T>
struct System {
  // Collective. Refuses bad options, and a matrix that the method cannot work on.
  System(Runtime& on, const SystemMatrix<T>& matrix, const SolverOptions& options,
         const Structure& structure);
  // Collective. For new values on the same pattern.
  System(const System& earlier, const SystemMatrix<T>& matrix);

  [[nodiscard]] Diagonals<T> diagonals() const { return {weights.span(), preconditioner.span()}; }

  Runtime& runtime;
  SolverSetup setup;
  Split given_rows;  // in the user's order, as the supports are; all else is in the plan's
  std::shared_ptr<Plan> plan;
  std::unique_ptr<Supports<T>> supports;
  std::optional<std::int64_t> negative_row;  // the user's first with a negative diagonal
  Split rows;
  Leaves leaves;

  // `a` is the matrix times 2^exponent, which brings its typical diagonal entry near 1.
  int exponent = 0;
  std::shared_ptr<Operator<T>> a;
  // These three are of `a`, if the options call for them.
  std::unique_ptr<VendorOperator<T>> vendor;
  std::unique_ptr<RootFactor<T>> cholesky;
  std::unique_ptr<Inverse<T>> inverse;
  std::vector<T> host_weights;  // of the rows in norms; empty unless there are penalty rows
  Buffer<T> weights;
  Buffer<T> preconditioner;  // the diagonal one, which also weighs rz; empty for the identity

 private:
  void set_up(const SystemMatrix<T>& given, Nodes nodes);
  // Chooses the exponent and the weights, and returns the inverse of a's diagonal.
  std::vector<T> scale(const Survey<T>& survey);
};

}  // namespace foxgrid::detail
