// A solve between two iterations, saved so that any number of ranks can go on from it.
//
// It has x in the caller's order and units, with zeros at the supports, which serves any solver of
// the same system as a guess. It also has the method's own state, from which the same solver goes
// on with the same bits.
#pragma once

#include "krylov/driver.hpp"
#include "setup/checkpoint_store.hpp"
#include "setup/system.hpp"

namespace foxgrid::detail {

// It borrows all that it is given.
template <class T>
class Checkpoint {
 public:
  // Collective. The state has its b, and its other vectors are overwritten. Its x is to be the
  // caller's times 2^exponents.
  Checkpoint(CheckpointStore& store, const CheckpointOptions& options, const System<T>& system,
             Workspace<T>& workspace, const std::vector<int>& exponents);

  // Collective. Has the run save checkpoints, and go on from the last one if that is wanted.
  void attach_to(Run& run);
  // Collective. For a solve that goes on with another preconditioner. It keeps the state's b and x.
  void follow(Workspace<T>& workspace);
  void describe(SolveResult& result) const;

 private:
  void identify(Workspace<T>& workspace);
  void save(const Archive& scalars, std::int64_t iteration) const;
  void resume(CheckpointHeader header, Run& run);
  [[nodiscard]] std::int64_t state_vectors(std::uint64_t version) const;
  void load_state(std::uint64_t version) const;
  // The first of the file's vectors, as they are stored.
  [[nodiscard]] std::vector<std::vector<T>> read_x(std::int64_t vectors) const;
  [[nodiscard]] std::vector<T> own_values(const Vector<T>& vector, std::int64_t column) const;
  [[nodiscard]] std::uint64_t hash_of_solver() const;
  [[nodiscard]] std::uint64_t hash_of_system() const;

  CheckpointStore& store_;
  const CheckpointOptions& options_;
  const System<T>& system_;
  const Communicator& comm_;
  State<T>* state_;
  const std::vector<int>& exponents_;
  std::int64_t columns_;
  std::vector<Vector<T>*> vectors_;
  std::string settings_;
  std::uint64_t solver_hash_ = 0;
  std::uint64_t system_hash_;
  std::optional<std::int64_t> resumed_from_;
  bool resumed_as_guess_ = false;
};

// Collective. If there is a checkpoint, the system makes the automatic choices of its solve.
template <class T>
void catch_up_with(CheckpointStore& store, System<T>& system);

// Collective. Refuses bad options.
void check_checkpoint_options(const Communicator& comm, const CheckpointOptions& options,
                              Method method);

}  // namespace foxgrid::detail
