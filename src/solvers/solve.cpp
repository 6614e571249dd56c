#include "solvers/solve.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "solvers/cg.hpp"
#include "solvers/cholesky.hpp"
#include "solvers/driver.hpp"
#include "solvers/host_vectors.hpp"
#include "solvers/pipelined_cg.hpp"
#include "solvers/singularity.hpp"
#include "solvers/stationary.hpp"
#include "solvers/vendor_cg.hpp"

namespace foxgrid::detail {
namespace {

// The exponent that brings a magnitude into [1, 2).
template <class T>
int normalizing_exponent(T largest) {
  return largest > 0 ? -std::ilogb(largest) : 0;
}

// `vectors` are on the device, and two more on the host.
template <class T>
void require_vector_memory(const System<T>& system, std::int64_t columns, int vectors) {
  const double rows = static_cast<double>(system.leaves.padded_rows) * sizeof(T);
  if (system.runtime.device_is_host()) vectors += 2;
  system.runtime.require_device_memory(rows * static_cast<double>(columns) * vectors,
                                       fmt::format("a solve with {} load cases", columns));
}

template <class T>
std::unique_ptr<IterativeMethod<T>> make_method(State<T>& state) {
  if (state.system.cholesky) return std::make_unique<Cholesky<T>>(state);
  if (state.system.vendor) return std::make_unique<VendorCg<T>>(state);
  const Method method = state.system.setup.options.method;
  if (method == Method::cg) return std::make_unique<Cg<T>>(state);
  if (method == Method::pipelined_cg) return std::make_unique<PipelinedCg<T>>(state);
  return std::make_unique<Stationary<T>>(state);
}

// Collective. Scales a column back, unless that would spoil a result that passed as good.
template <class T>
void restore(HostVectors<T>& vectors, std::int64_t column, int exponent, std::string_view what) {
  const T largest = vectors.largest(column);
  const T restored = std::ldexp(largest, exponent);
  if (largest > 0 && !std::isnormal(restored)) {
    throw refusal("{} is too {} for {}; change the units", what,
                  std::isfinite(restored) ? "small" : "large", precision_name<T>);
  }
  vectors.scale(column, exponent);
}

SolveResult combine(const std::vector<SolveResult>& results) {
  const auto worst = std::max_element(results.begin(), results.end(),
                                      [](auto& a, auto& b) { return a.status < b.status; });
  SolveResult all = *worst;
  if (results.size() > 1 && !all.message.empty()) {
    all.message = fmt::format("load case {}: {}", worst - results.begin() + 1, all.message);
  }
  for (const SolveResult& one : results) {
    all.iterations = std::max(all.iterations, one.iterations);
    all.condition = std::max(all.condition, one.condition);
    all.seconds = std::max(all.seconds, one.seconds);
    all.relative_residual = std::max(all.relative_residual, one.relative_residual);
  }
  return all;
}

}  // namespace

template <class T>
SolveResult solve(const System<T>& system, std::unique_ptr<State<T>>& kept, std::span<const T> b,
                  std::span<T> x, std::int64_t columns, const Monitor& monitor,
                  const CheckpointOptions& checkpoints) {
  const Communicator& comm = system.runtime.comm();
  check_checkpoint_options(comm, checkpoints, system.setup.options.method);
  HostVectors<T> loads(system, b.size(), columns, "the right-hand side");
  HostVectors<T> solution(system, x.size(), columns, "the guess");
  const Supports<T>* supports = system.supports.get();
  loads.take(b, [&](std::int64_t /*column*/, std::span<T> load) {
    if (supports) supports->reduce_load(load);
  });
  solution.take(x, [&](std::int64_t /*column*/, std::span<T> guess) {
    if (supports) supports->clear(guess);
  });
  std::unique_ptr<State<T>> state = std::move(kept);
  if (!state || state->iterations.size() != columns) {
    state.reset();
    require_vector_memory(system, columns,
                          (system.vendor ? 6 : 5) + (system.inverse ? 3 : 0) +
                              (system.setup.options.method == Method::pipelined_cg ? 6 : 0));
  }
  std::unique_ptr<IterativeMethod<T>> method;
  agree(comm, [&] {
    if (system.inverse) system.inverse->reserve(columns);
    if (state) {
      state->clear();
    } else {
      state = std::make_unique<State<T>>(system, columns);
    }
    method = make_method(*state);
  });

  // With A and b both near 1, no sum of squares can overflow or underflow. Powers of two change
  // no rounding.
  std::vector<int> x_exponents;
  std::vector<double> atol;
  for (std::int64_t c = 0; c < columns; ++c) {
    const T largest = loads.largest(c, system.host_weights);
    if (std::isinf(largest)) {
      throw refusal("the supports' values times the matrix are too large for {}",
                    precision_name<T>);
    }
    const int exponent = normalizing_exponent(largest);
    loads.scale(c, exponent);
    state->b.set(c, loads.column(c));
    atol.push_back(std::ldexp(system.setup.options.atol, exponent));
    x_exponents.push_back(exponent - system.exponent);
  }
  std::optional<Checkpoint<T>> checkpoint;
  if (!checkpoints.path.empty()) checkpoint.emplace(checkpoints, *state, *method, x_exponents);
  Run<T> run{.atol = atol, .monitor = monitor, .checkpoint = checkpoint ? &*checkpoint : nullptr};
  for (std::int64_t c = 0; c < columns; ++c) {
    if (solution.largest(c) == 0) continue;
    run.has_guess = true;
    solution.scale(c, x_exponents[c]);
    state->x.set(c, solution.column(c));
  }

  std::vector<SolveResult> results = drive(*state, *method, run);

  for (std::int64_t c = 0; c < columns; ++c) state->x.get(c, solution.column(c));
  mark_unconstrained(*state, solution, results);
  for (std::int64_t c = 0; c < columns; ++c) {
    if (results[c].status < Status::diverged && !system.setup.options.iterations) {
      restore(solution, c, -x_exponents[c], "the solution");
    } else {
      solution.scale(c, -x_exponents[c]);
    }
  }
  solution.hand_back(x, [&](std::int64_t /*column*/, std::span<T> found) {
    if (supports) supports->impose(found);
  });
  kept = std::move(state);
  return combine(results);
}

template <class T>
void multiply(const System<T>& system, std::span<const T> x, std::span<T> y, std::int64_t columns) {
  HostVectors<T> factor(system, x.size(), columns, "x");
  HostVectors<T> product(system, y.size(), columns, "y");
  std::vector<std::vector<double>> by_supports;
  factor.take(x, [&](std::int64_t /*column*/, std::span<T> values) {
    if (!system.supports) return;
    by_supports.push_back(system.supports->removed_product(values));
    system.supports->clear(values);
  });
  require_vector_memory(system, columns, 4);
  std::optional<State<T>> state;
  agree(system.runtime.comm(), [&] { state.emplace(system, columns); });
  std::vector<int> exponents;
  for (std::int64_t c = 0; c < columns; ++c) {
    exponents.push_back(normalizing_exponent(factor.largest(c)));
    factor.scale(c, exponents[c]);
    state->x.set(c, factor.column(c));
  }
  state->multiply();
  for (std::int64_t c = 0; c < columns; ++c) {
    state->q.get(c, product.column(c));
    restore(product, c, -exponents[c] - system.exponent, "the product of the matrix and x");
  }
  product.hand_back(y, [&](std::int64_t c, std::span<T> values) {
    for (std::size_t row = 0; system.supports && row < values.size(); ++row) {
      values[row] = static_cast<T>(values[row] + by_supports[c][row]);
    }
  });
}

template <class T>
std::vector<double> reactions(const System<T>& system, std::span<const T> b, std::span<const T> x,
                              std::int64_t columns) {
  std::vector<double> forces;
  if (!system.supports) return forces;
  std::vector<std::vector<T>> loads;
  HostVectors<T>(system, b.size(), columns, "the right-hand side")
      .take(b, [&](std::int64_t /*column*/, std::span<T> load) {
        loads.emplace_back(load.begin(), load.end());
      });
  HostVectors<T>(system, x.size(), columns, "x")
      .take(x, [&](std::int64_t c, std::span<T> solution) {
        const std::vector<double> of_column = system.supports->reactions(loads[c], solution);
        forces.insert(forces.end(), of_column.begin(), of_column.end());
      });
  return forces;
}

template std::vector<double> reactions(const System<float>&, std::span<const float>,
                                       std::span<const float>, std::int64_t);
template std::vector<double> reactions(const System<double>&, std::span<const double>,
                                       std::span<const double>, std::int64_t);
template SolveResult solve(const System<float>&, std::unique_ptr<State<float>>&,
                           std::span<const float>, std::span<float>, std::int64_t, const Monitor&,
                           const CheckpointOptions&);
template SolveResult solve(const System<double>&, std::unique_ptr<State<double>>&,
                           std::span<const double>, std::span<double>, std::int64_t, const Monitor&,
                           const CheckpointOptions&);
template void multiply(const System<float>&, std::span<const float>, std::span<float>,
                       std::int64_t);
template void multiply(const System<double>&, std::span<const double>, std::span<double>,
                       std::int64_t);

}  // namespace foxgrid::detail
