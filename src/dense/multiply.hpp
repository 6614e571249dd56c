// The distributed product behind foxgrid::gemm and the ScaLAPACK drop-in.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>

#include "dense/arrangement.hpp"
#include "dense/grid_matrix.hpp"
#include "dense/product_plan.hpp"
#include "kernels/buffer.hpp"
#include "kernels/dense/gemm_call.hpp"
#include "mpi/nodes.hpp"
#include "mpi/runtime.hpp"

namespace foxgrid::detail::fox {

// C = alpha op_a(A) op_b(B) + beta C. The sizes fit, and C overlaps neither factor.
template <class V>
struct Multiplication {
  V alpha;
  GridView<const V> a;
  GridView<const V> b;
  V beta;
  GridView<V> c;
  Transposition op_a = Transposition::none;
  Transposition op_b = Transposition::none;
  int grid_rows = 1;  // of C's grid
  // If given, it holds the workspace and grows as needed, so that a later product can reuse it.
  Buffer<std::byte>* scratch = nullptr;
  // 1 keeps the work on C's grid, and 0 leaves the arrangement to the plan. At most the ranks.
  int layers = 0;
  // Sums each entry in ascending k, by our own kernel. V is real, there is one layer, and C is not
  // replicated.
  bool same_bits = false;

  // m, n and k.
  [[nodiscard]] std::int64_t rows() const { return c.layout.rows.size; }
  [[nodiscard]] std::int64_t cols() const { return c.layout.cols.size; }
  [[nodiscard]] std::int64_t depth() const {
    return (op_a == Transposition::none ? a.layout.cols : a.layout.rows).size;
  }

  // The product of some of m, n and k. Only the part at the start of k applies beta.
  [[nodiscard]] Multiplication sub(Range m, Range n, Range k) const {
    return {alpha,
            op_a == Transposition::none ? a.sub(m, k) : a.sub(k, m),
            op_b == Transposition::none ? b.sub(k, n) : b.sub(n, k),
            k.first == 0 ? beta : V{1},
            c.sub(m, n),
            op_a,
            op_b,
            grid_rows,
            scratch,
            layers,
            same_bits};
  }
};

// The same on all ranks.
struct Report {
  const char* method = "scaling";  // of the last part, if there were several
  std::int64_t workspace_bytes = 0;
  std::optional<Arrangement> arrangement = {};  // if it was Fox

  void include(const Report& part, std::int64_t more_bytes) {
    *this = {part.method, std::max(workspace_bytes, part.workspace_bytes + more_bytes),
             part.arrangement};
  }
};

// 32 MiB, or an eighth of a rank's share of the operands if that is more. A GPU's panels are
// deeper, and it gets 256 MiB or a quarter.
template <class V>
std::int64_t default_workspace_bytes(const Runtime& runtime, const Multiplication<V>& product) {
  const std::int64_t m = product.rows();
  const std::int64_t n = product.cols();
  const std::int64_t share = (m * n + (m + n) * product.depth()) / runtime.comm().size();
  const std::int64_t bytes = share * std::int64_t{sizeof(V)};
  constexpr std::int64_t mebibyte = 1 << 20;
  return runtime.device_is_host() ? std::max(32 * mebibyte, bytes / 8)
                                  : std::max(256 * mebibyte, bytes / 4);
}

// Collective. The limit if the caller has set none. It is the default, unless layers could use
// more: they get half of the spare memory, after `pending_bytes` that each rank is yet to allocate.
template <class V>
std::int64_t automatic_workspace_bytes(const Runtime& runtime, const Multiplication<V>& product,
                                       std::int64_t pending_bytes = 0) {
  const std::int64_t usual = default_workspace_bytes(runtime, product);
  const int ranks = runtime.comm().size();
  const int layers = most_layers(ranks, product.layers, product.same_bits);
  const std::int64_t block_bytes =
      product.rows() * product.cols() / ranks * std::int64_t{sizeof(V)};
  // A block of C for each layer, and two for messages, in half of the workspace.
  if (layers == 1 || block_bytes <= usual / 2 / (layers + 2)) return usual;
  return std::max(usual, (runtime.spare_device_bytes() - pending_bytes) / 2);
}

// Collective. V is float or double, real or complex. C is complete on return, with the same bits in
// all its replicas. A workspace of 0 is automatic, and one below 32 KiB may be exceeded. The
// monitor is told the share of the work that is done.
template <class V>
Report multiply(Runtime& runtime, const Multiplication<V>& product, std::int64_t workspace_bytes,
                const std::function<void(double share)>& monitor = {});

// Collective. With C in the layout `c`.
template <class V>
ProductShape shape_of(const Runtime& runtime, const Multiplication<V>& product,
                      const BlockCyclic& c) {
  return {{product.a.layout, product.op_a != Transposition::none},
          {product.b.layout, product.op_b == Transposition::none},
          c,
          runtime.comm().rank(),
          !runtime.device_is_host(),
          ranks_per_node(runtime.comm()),
          product.same_bits};
}

// Collective. The same by a plan for the product's shape, in a workspace of `limit` entries.
template <class V>
Report multiply_by_plan(Runtime& runtime, const Multiplication<V>& product,
                        const ProductShape& shape, Plan plan, std::int64_t limit,
                        const std::function<void(double share)>& monitor);

}  // namespace foxgrid::detail::fox
