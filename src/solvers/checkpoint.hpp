// A solve's state between two iterations, in a file that any number of ranks can go on from.
#pragma once

#include "io/checkpoint_file.hpp"
#include "solvers/archive.hpp"
#include "solvers/state.hpp"

namespace foxgrid::detail {

template <class T>
class Checkpoint {
 public:
  // Collective. The state has its b, which was scaled by 2^exponents, and x is zero.
  Checkpoint(const CheckpointOptions& options, State<T>& state, IterativeMethod<T>& method,
             std::span<const int> exponents);

  [[nodiscard]] const CheckpointOptions& options() const { return options_; }
  // Collective. These move the vectors, and leave the scalars to the caller.
  void save(const Archive& scalars) const;
  [[nodiscard]] std::optional<Archive> load() const;

 private:
  const CheckpointOptions& options_;
  std::vector<Vectors<T>*> vectors_;
  std::int64_t columns_;
  CheckpointFile file_;
};

// Collective. Refuses bad options.
void check_checkpoint_options(const Communicator& comm, const CheckpointOptions& options,
                              Method method);

}  // namespace foxgrid::detail
