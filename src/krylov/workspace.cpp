#include "krylov/workspace.hpp"

#include <algorithm>

namespace foxgrid::detail {

// The CPU sees at once when all columns have stopped, so it has no use for short launches.
template <class T>
Workspace<T>::Workspace(const LinearSystem<T>& system, const SolverOptions& options,
                        std::int64_t columns)
    : scaler_(system.a.runtime(), columns),
      iterations_per_launch_(system.a.runtime().device_is_host()
                                 ? batch_length
                                 : system.m.traits().iterations_per_launch) {
  assert(batch_length % iterations_per_launch_ == 0);
  agree(system.a.runtime().comm(), [&] {
    state_ = std::make_unique<State<T>>(system, columns);
    method_ = make_method(options, *state_);
  });
  launch_ = make_launch();
}

template <class T>
std::function<void()> Workspace<T>::make_launch() {
  Runtime& runtime = state_->runtime;
  Stream& on = runtime.compute();
  const auto launch = [this, &on] { method_->advance(iterations_per_launch_, on); };
  const LinearSystem<T>& system = state_->system;
  if (!method_->capturable() || !system.a.capturable() || !system.m.traits().capturable)
    return launch;
  if (runtime.replays()) {
    // Kernels load and NCCL connects on first use, which a graph must not be. No column is running
    // yet, so this changes nothing.
    method_->advance(std::min(2, iterations_per_launch_), on);
    on.synchronize();
  }
  return runtime.capture(on, launch);
}

template <class T>
double Workspace<T>::run_batch(std::vector<Iteration>& iterations) {
  Device& device = state_->runtime.device();
  Stream& on = state_->runtime.compute();
  double seconds = 0;
  int queued = 0;
  do {
    seconds += device.seconds_of(on, [&] {
      if (queued == 0) method_->begin_batch(on);
      launch_();
    });
    queued += iterations_per_launch_;
    download(device, state_->iterations.span(), std::span(iterations), on);
  } while (queued < batch_length &&
           std::any_of(iterations.begin(), iterations.end(), std::mem_fn(&Iteration::running)));
  return seconds;
}

template class Workspace<float>;
template class Workspace<double>;

}  // namespace foxgrid::detail
