#include "solvers/checkpoint.hpp"

namespace foxgrid::detail {
namespace {

// All that changes the iterates, but for the data. The limit on iterations does not.
template <class T>
std::string settings_of(const System<T>& system, std::int64_t columns) {
  const SolverOptions& options = system.setup.options;
  const bool has_own_bits = options.kernel == Kernel::warp || options.kernel == Kernel::vendor;
  return fmt::format(
      "rows={} load-cases={} precision={} method={} precond={} omega={} reorder={} {}{}",
      system.setup.rows, columns, precision_name<T>, to_string(options.method),
      to_string(options.preconditioner), options.omega.value_or(1), to_string(options.reordering),
      options.iterations ? "fixed-iterations"
                         : fmt::format("rtol={} atol={}", *options.rtol, options.atol),
      has_own_bits ? " kernel=" + to_string(options.kernel) : "");
}

// Collective. Hashes b, and what the matrix and the preconditioner make of a random vector. Those
// have the same bits on any ranks, whatever form the matrix came in. The preconditioner changes
// only the low 24 bits, so that a version with another one can still recognise the system.
template <class T>
std::uint64_t fingerprint_of(State<T>& state, std::span<const int> exponents) {
  const System<T>& system = state.system;
  const Communicator& comm = system.runtime.comm();
  const Range own = system.rows.of(comm.rank());
  std::vector<T> values;
  agree(comm, [&] { values.resize(own.size()); });
  const auto hash_of = [&](const Vectors<T>& vectors, std::int64_t column) {
    vectors.get(column, values);
    std::uint64_t sum = 0;
    for (std::int64_t i = 0; i < own.size(); ++i) {
      sum += hash_pair(own.first + i, std::bit_cast<std::uint64_t>(values[i] + 0.0));
    }
    return comm.reduced(sum, MPI_SUM);
  };

  for (std::int64_t i = 0; i < own.size(); ++i) {
    values[i] = 1 + static_cast<T>(scramble(own.first + i) >> 44U) * T{0x1p-20};
  }
  state.x.set(0, values);
  state.multiply();
  state.x.clear(0);
  std::uint64_t hash = hash_pair(system.exponent, hash_of(state.q, 0));
  for (std::int64_t c = 0; c < std::ssize(exponents); ++c)
    hash = hash_pair(hash_pair(hash, exponents[c]), hash_of(state.b, c));
  if (!system.inverse) return hash;
  system.inverse->apply(state.q.view(), state.r.view(), {}, system.runtime.compute());
  return hash ^ (hash_of(state.r, 0) >> 40U);
}

template <class T>
std::span<T> as_values(std::span<std::byte> bytes) {
  return {reinterpret_cast<T*>(bytes.data()), bytes.size() / sizeof(T)};
}

}  // namespace

void check_checkpoint_options(const Communicator& comm, const CheckpointOptions& options,
                              Method method) {
  require_same(comm, "the options of checkpoints",
               fmt::format("{} {} {}", options.every, options.resume, options.path));
  if (options.every < 0) throw refusal("checkpoints cannot be {} iterations apart", options.every);
  if (options.path.empty()) {
    if (options.every > 0 || options.resume) throw refusal("name a file for the checkpoint");
    return;
  }
  if (method == Method::cholesky)
    throw refusal("cholesky does not iterate, so it has no checkpoint");
  agree(comm, [&] {
    if (comm.rank() == 0) check_checkpoint_path(options.path);
  });
}

template <class T>
Checkpoint<T>::Checkpoint(const CheckpointOptions& options, State<T>& state,
                          IterativeMethod<T>& method, std::span<const int> exponents)
    : options_(options),
      vectors_{&state.x, &state.r},
      columns_(std::ssize(exponents)),
      file_{.comm = state.system.runtime.comm(),
            .path = options.path,
            .settings = settings_of(state.system, columns_),
            .fingerprint = fingerprint_of(state, exponents),
            .rows = state.system.rows,
            .value_bytes = sizeof(T)} {
  if (method.direction() != nullptr) vectors_.push_back(method.direction());
  file_.vectors = std::ssize(vectors_) * columns_;
}

template <class T>
void Checkpoint<T>::save(const Archive& scalars) const {
  file_.write(scalars.words(), [&](std::int64_t v, std::span<std::byte> bytes) {
    vectors_[v / columns_]->get(v % columns_, as_values<T>(bytes));
  });
}

template <class T>
std::optional<Archive> Checkpoint<T>::load() const {
  auto words = file_.read([&](std::int64_t v, std::span<std::byte> bytes) {
    vectors_[v / columns_]->set(v % columns_, as_values<T>(bytes));
  });
  return words ? std::optional(Archive(std::move(*words))) : std::nullopt;
}

template class Checkpoint<float>;
template class Checkpoint<double>;

}  // namespace foxgrid::detail
