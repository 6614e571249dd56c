#include "setup/checkpoint.hpp"

#include <algorithm>
#include <sstream>

namespace foxgrid::detail {
namespace {

// The scalars that come before the driver's.
enum Leading : std::size_t { system_hash, iteration_count, vector_count, leading_scalars };

// The preconditioner changes only so many low bits of the solver's hash.
constexpr unsigned preconditioner_bits = 24;

// All that changes the iterates, but for the data. The limit on iterations does not.
template <class T>
std::string settings_of(const SolverSetup& setup, std::int64_t columns) {
  const SolverOptions& options = setup.options;
  const bool has_own_bits = options.kernel == Kernel::warp || options.kernel == Kernel::vendor;
  return fmt::format(
      "rows={} load-cases={} precision={} method={} precond={} omega={} reorder={} {}{}{}",
      setup.rows, columns, precision_name<T>, to_string(options.method),
      to_string(options.preconditioner), options.omega.value_or(1), to_string(options.reordering),
      options.iterations ? "fixed-iterations"
                         : fmt::format("rtol={} atol={}", *options.rtol, options.atol),
      has_own_bits ? " kernel=" + to_string(options.kernel) : "",
      options.method == Method::gmres
          ? fmt::format(" restart={}", basis_length(options, setup.rows))
          : "");
}

// Without those that set-up may choose otherwise.
std::vector<std::string> binding_settings(const std::string& settings) {
  std::vector<std::string> binding;
  std::istringstream words(settings);
  for (std::string word; words >> word;) {
    const bool may_change =
        word.starts_with("precond=") || word.starts_with("omega=") || word.starts_with("reorder=");
    if (!may_change) binding.push_back(word);
  }
  return binding;
}

// Version 1 lacks the leading scalars, and has an empty Lanczos matrix for methods other than CG.
std::vector<std::uint64_t> scalars_of_version_1(const std::vector<std::uint64_t>& old,
                                                Method method, std::uint64_t system,
                                                std::int64_t vectors) {
  constexpr std::size_t count_place = 1;
  constexpr std::size_t before_lanczos = 16;
  const bool has_lanczos = method == Method::cg || method == Method::pipelined_cg;
  std::vector<std::uint64_t> scalars{system, 0, static_cast<std::uint64_t>(vectors)};
  for (std::size_t first = 0; first < old.size();) {
    const std::size_t lanczos_words = 4 + 2 * old.at(first + before_lanczos);
    scalars[iteration_count] = std::max(scalars[iteration_count], old[first + count_place]);
    for (std::size_t i = 0; i < before_lanczos + (has_lanczos ? lanczos_words : 0); ++i)
      scalars.push_back(old.at(first + i));
    first += before_lanczos + lanczos_words;
  }
  return scalars;
}

template <class T>
std::span<T> as_values(std::span<std::byte> bytes) {
  return {reinterpret_cast<T*>(bytes.data()), bytes.size() / sizeof(T)};
}

// Collective. Of the values times 2^exponent, each with its row's number.
template <class T>
std::uint64_t hash_of_rows(const Communicator& comm, const RowPartition& rows,
                           const std::vector<T>& values, int exponent = 0) {
  std::uint64_t sum = 0;
  std::int64_t row = rows.of(comm.rank()).first;
  for (const T value : values)
    sum += hash_pair(row++, std::bit_cast<std::uint64_t>(std::ldexp(value + 0.0, exponent)));
  return comm.reduced(sum, MPI_SUM);
}

// What some settings say of a choice.
template <class Choice>
std::optional<Choice> choice_in(const std::string& settings, std::string_view name) {
  const std::vector<std::string> names = all_names<Choice>();
  for (std::size_t i = 0; i < names.size(); ++i) {
    if (settings.find(fmt::format(" {}={} ", name, names[i])) != std::string::npos)
      return static_cast<Choice>(i);
  }
  return std::nullopt;
}

// Version 1 has x only in the order of the solver that wrote it.
bool needs_order_of_version_1(const CheckpointHeader& header) {
  return header.version == 1 &&
         choice_in<Reordering>(header.settings, "reorder") == Reordering::graph;
}

}  // namespace

template <class T>
void catch_up_with(CheckpointStore& store, System<T>& system) {
  const std::optional<CheckpointHeader> header = store.read_header();
  if (!header) return;
  system.settle_order_of_version_1(needs_order_of_version_1(*header));
  const auto method = choice_in<Method>(header->settings, "method");
  const auto preconditioner = choice_in<PreconditionerKind>(header->settings, "precond");
  if (method && preconditioner) system.catch_up(*method, *preconditioner);
}

void check_checkpoint_options(const Communicator& comm, const CheckpointOptions& options,
                              Method method) {
  require_same(comm, "the options of checkpoints",
               fmt::format("{} {} {}", options.every, options.resume, options.path));
  if (options.every < 0) throw refusal("checkpoints cannot be {} iterations apart", options.every);
  if (options.path.empty()) {
    if (options.every > 0 || options.resume) throw refusal("name a file for the checkpoint");
  } else if (!method_traits(method).has_checkpoints) {
    throw refusal("{} does not iterate, so it has no checkpoint", to_string(method));
  }
}

template <class T>
Checkpoint<T>::Checkpoint(CheckpointStore& store, const CheckpointOptions& options,
                          const System<T>& system, Workspace<T>& workspace,
                          const std::vector<int>& exponents)
    : store_(store),
      options_(options),
      system_(system),
      comm_(system.runtime().comm()),
      state_(&workspace.state()),
      exponents_(exponents),
      columns_(state_->columns()),
      system_hash_(hash_of_system()) {
  identify(workspace);
}

template <class T>
void Checkpoint<T>::identify(Workspace<T>& workspace) {
  vectors_ = workspace.method().saved_vectors();
  vectors_.insert(vectors_.begin(), {&state_->x, &state_->r});
  vectors_.push_back(&state_->best);
  settings_ = settings_of<T>(system_.setup(), columns_);
  solver_hash_ = hash_of_solver();
}

template <class T>
void Checkpoint<T>::follow(Workspace<T>& workspace) {
  state_ = &workspace.state();
  std::vector<std::vector<T>> x;
  for (std::int64_t c = 0; c < columns_; ++c) x.push_back(own_values(state_->x, c));
  identify(workspace);
  for (std::int64_t c = 0; c < columns_; ++c) state_->x.set(c, x[c]);
}

template <class T>
std::vector<T> Checkpoint<T>::own_values(const Vector<T>& vector, std::int64_t column) const {
  std::vector<T> values;
  agree(comm_, [&] { values.resize(state_->system.a.own_rows().size()); });
  vector.get(column, values);
  return values;
}

// Hashes b, and what the matrix and the preconditioner make of a random vector. Those have the same
// bits on any ranks, whatever form the matrix came in.
template <class T>
std::uint64_t Checkpoint<T>::hash_of_solver() const {
  const auto hash_of = [&](const Vector<T>& vector, std::int64_t column) {
    return hash_of_rows(comm_, system_.order().rows(), own_values(vector, column));
  };
  const LinearSystem<T>& equations = state_->system;
  Stream& on = state_->runtime.compute();
  std::vector<T> probe = own_values(state_->x, 0);
  std::int64_t row = equations.a.own_rows().first;
  for (T& value : probe) value = 1 + static_cast<T>(scramble(row++) >> 44U) * T{0x1p-20};
  for (std::int64_t c = 1; c < columns_; ++c) state_->x.clear(c);
  state_->x.set(0, probe);
  equations.a.multiply_compensated(state_->x.view(), state_->q.view(), state_->r.view(), on);
  std::uint64_t hash = hash_pair(system_.exponent(), hash_of(state_->q, 0));
  for (std::int64_t c = 0; c < columns_; ++c)
    hash = hash_pair(hash_pair(hash, exponents_[c]), hash_of(state_->b, c));
  if (equations.m.as_diagonal()) return hash;
  equations.m.apply(state_->q.view(), state_->r.view(), {}, on);
  return hash ^ (hash_of(state_->r, 0) >> (64 - preconditioner_bits));
}

// Hashes the matrix and b in the caller's order and units.
template <class T>
std::uint64_t Checkpoint<T>::hash_of_system() const {
  const RowOrder& order = system_.order();
  std::uint64_t hash = system_.checksum();
  for (std::int64_t c = 0; c < columns_; ++c) {
    hash =
        hash_pair(hash, hash_of_rows(comm_, order.given(), order.to_given(own_values(state_->b, c)),
                                     -exponents_[c] - system_.exponent()));
  }
  return hash;
}

template <class T>
void Checkpoint<T>::attach_to(Run& run) {
  run.save = [this](const Archive& scalars, std::int64_t iteration) { save(scalars, iteration); };
  run.save_every = options_.every;
  if (!options_.resume) return;
  if (std::optional<CheckpointHeader> header = store_.read_header())
    resume(std::move(*header), run);
}

template <class T>
void Checkpoint<T>::describe(SolveResult& result) const {
  result.resumed_from = resumed_from_;
  result.resumed_as_guess = resumed_as_guess_;
}

template <class T>
void Checkpoint<T>::save(const Archive& scalars, std::int64_t iteration) const {
  const RowOrder& order = system_.order();
  const ScatterPlan to_user = order.plan_to(order.rows());
  std::vector<std::vector<T>> callers_x;
  for (std::int64_t c = 0; c < columns_; ++c) {
    std::vector<T> x = own_values(state_->x, c);
    for (T& value : x) value = std::ldexp(value, -exponents_[c]);
    callers_x.push_back(to_user.forward<T>(x));
  }
  const std::int64_t count = (1 + std::ssize(vectors_)) * columns_;
  CheckpointHeader header{.settings = settings_, .fingerprint = solver_hash_};
  header.scalars = {system_hash_, static_cast<std::uint64_t>(iteration),
                    static_cast<std::uint64_t>(count)};
  header.scalars.insert(header.scalars.end(), scalars.words().begin(), scalars.words().end());
  store_.write(header,
               {order.rows(), sizeof(T), count, [&](std::int64_t v, std::span<std::byte> bytes) {
                  const std::span<T> values = as_values<T>(bytes);
                  if (v >= columns_) return vectors_[v / columns_ - 1]->get(v % columns_, values);
                  std::copy(callers_x[v].begin(), callers_x[v].end(), values.begin());
                }});
}

template <class T>
void Checkpoint<T>::resume(CheckpointHeader header, Run& run) {
  const std::string& path = options_.path;
  const bool is_version_1 = header.version == 1;
  const bool is_reordered = needs_order_of_version_1(header);
  if (binding_settings(header.settings) != binding_settings(settings_)) {
    throw refusal("the checkpoint {} is of another run: it has {}, but this one has {}", path,
                  header.settings, settings_);
  }
  if (is_reordered && !system_.order_of_version_1()) {
    throw refusal(
        "the checkpoint {} is of version 1, and holds x in an order of its own; resume it with "
        "--reorder graph, in a solver's first solve",
        path);
  }
  if (is_version_1) {
    // Its fingerprint cannot be made in another order. No guess can make the answer wrong.
    const bool has_same_data = is_reordered || !system_.order().is_natural() ||
                               (header.fingerprint ^ solver_hash_) >> preconditioner_bits == 0;
    header.scalars =
        scalars_of_version_1(header.scalars, system_.setup().options.method,
                             has_same_data ? system_hash_ : ~system_hash_, state_vectors(1));
  }
  if (header.scalars.at(system_hash) != system_hash_) {
    throw refusal(
        "the checkpoint {} is of another system: the matrix, the right-hand side{} differ", path,
        is_version_1 ? ", the supports or the coordinates" : " or the supports");
  }
  resumed_from_ = static_cast<std::int64_t>(header.scalars.at(iteration_count));
  if (*resumed_from_ > run.criteria.limit) {
    throw refusal("the checkpoint {} is at iteration {}, past this run's limit of {}", path,
                  *resumed_from_, run.criteria.limit);
  }

  resumed_as_guess_ = header.settings != settings_ || header.fingerprint != solver_hash_;
  if (!resumed_as_guess_) {
    header.scalars.erase(header.scalars.begin(), header.scalars.begin() + leading_scalars);
    run.load = [this, version = header.version, scalars = std::move(header.scalars)] {
      load_state(version);
      return Archive(scalars);
    };
    return;
  }
  std::vector<std::vector<T>> x =
      read_x(static_cast<std::int64_t>(header.scalars.at(vector_count)));
  const RowOrder& order = system_.order();
  for (std::int64_t c = 0; c < columns_; ++c) {
    if (is_reordered)
      x[c] = ScatterPlan(comm_, order.given(), *system_.order_of_version_1()).forward<T>(x[c]);
    for (T& value : x[c]) value = std::ldexp(value, is_version_1 ? 0 : exponents_[c]);
    state_->x.set(c, order.to_solver(std::move(x[c])));
  }
  run.has_guess = true;
  run.done.assign(columns_, *resumed_from_);
}

template <class T>
std::int64_t Checkpoint<T>::state_vectors(std::uint64_t version) const {
  const bool has_best = version >= 3;
  return (std::ssize(vectors_) - (has_best ? 0 : 1)) * columns_;
}

template <class T>
void Checkpoint<T>::load_state(std::uint64_t version) const {
  const std::int64_t leading_vectors = version == 1 ? 0 : columns_;
  store_.read_vectors({system_.order().rows(), sizeof(T), leading_vectors + state_vectors(version),
                       [&](std::int64_t v, std::span<std::byte> bytes) {
                         v -= leading_vectors;
                         if (v >= 0) vectors_[v / columns_]->set(v % columns_, as_values<T>(bytes));
                       }});
}

template <class T>
std::vector<std::vector<T>> Checkpoint<T>::read_x(std::int64_t vectors) const {
  std::vector<std::vector<T>> x(columns_);
  store_.read_vectors({system_.order().given(), sizeof(T), std::max(vectors, columns_),
                       [&](std::int64_t v, std::span<std::byte> bytes) {
                         const std::span<T> values = as_values<T>(bytes);
                         if (v < columns_) x[v].assign(values.begin(), values.end());
                       }});
  return x;
}

template void catch_up_with(CheckpointStore&, System<float>&);
template void catch_up_with(CheckpointStore&, System<double>&);
template class Checkpoint<float>;
template class Checkpoint<double>;

}  // namespace foxgrid::detail
