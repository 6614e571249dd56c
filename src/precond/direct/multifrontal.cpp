#include "precond/direct/multifrontal.hpp"

#include "precond/direct/elimination.hpp"
#include "precond/direct/entry_loader.hpp"
#include "precond/direct/extend_add.hpp"

namespace foxgrid::detail {
namespace {

template <class T>
class Multifrontal {
 public:
  // Collective. All memory is taken here or between the steps, where the ranks can agree.
  Multifrontal(Runtime& runtime, const FactorPlan& plan, Pivoting pivoting)
      : runtime_(runtime),
        host_(runtime.host_site()),
        plan_(plan),
        tree_(*plan.tree),
        pivoting_(pivoting) {
    agree(runtime.comm(), [&] {
      values_ = {zeroed<T>(host_.device, plan.factor_values, host_.on),
                 {host_.device, plan.pivot_count}};
      stack_ = {host_.device,
                std::max(runtime.device_is_host() ? plan.top_stack : 0, plan.subtree_stacks())};
    });
  }

  [[nodiscard]] T* panels() { return values_.panels.span().data(); }

  FactorValues<T> run() && {
    agree(runtime_.comm(), [&] {
      factor_subtrees();
      if (!runtime_.device_is_host()) move_to_device();
      top_room_ = {runtime_.device(), plan_.top_panels};
      runtime_.device().kernels<T>().front->prepare(runtime_.compute());
    });
    TeamElimination<T> elimination(runtime_, pivoting_, top_room_.span().data());
    for (auto i = plan_.top.first; i < plan_.top.last; ++i) {
      const FactorPlan::OwnFront& own = plan_.fronts[i];
      elimination.run(assemble_top(own), plan_.teams[own.number]);
    }
    runtime_.compute().synchronize();
    return std::move(values_);
  }

 private:
  struct Lists {
    std::vector<std::int32_t> parent_rows;
    ExtendAdd part;
    std::vector<ColumnMove<T>> moves;
  };
  struct ThreadRoom {
    Buffer<T> panels;
    Lists lists;
  };

  void factor_subtrees() {
    std::vector<ThreadRoom> rooms(plan_.threads);
    const auto work = [&](std::int64_t subtree, int thread, FrontKernels<T>& kernels) {
      T* const stack = stack_.span().data() + plan_.roots_values + thread * plan_.thread_stack;
      factor_subtree(plan_.subtrees[subtree], stack, rooms[thread], kernels);
    };
    share_among_threads<T>(host_.device, std::ssize(plan_.subtrees), work);
  }

  void factor_subtree(Range fronts, T* stack, ThreadRoom& room, FrontKernels<T>& kernels) {
    if (room.panels.size() == 0) {
      room.panels = {host_.device, plan_.thread_panels};
      kernels.prepare(host_.on);
    }
    auto& [parent_rows, part, moves] = room.lists;
    for (auto i = fronts.first; i < fronts.last; ++i) {
      const FactorPlan::OwnFront& own = plan_.fronts[i];
      const Front<T> front = values_.front(own, i + 1 < fronts.last ? stack : stack_.span().data());
      kernels.clear(front.contribution, own.shape.contribution_values(), host_.on);
      for (const std::int32_t number : tree_.children_of(own.number)) {
        const Front<T> child = values_.front(plan_.own(number), stack);
        tree_.rows_in_parent(number, parent_rows);
        part.select(child.shape, front.shape, parent_rows);
        kernels.move_entries(part.template entries<T>(&child, &front, nullptr, moves), host_.on);
      }
      eliminate_alone(kernels, front, pivoting_, room.panels.span().data(), host_.on);
    }
  }

  void move_to_device() {
    const auto move = [&]<class V>(Buffer<V>& buffer, std::int64_t filled, std::int64_t size) {
      Buffer<V> moved(runtime_.device(), size);
      upload<V>(runtime_.device(), {buffer.span().data(), static_cast<std::size_t>(filled)},
                moved.span().subspan(0, filled), runtime_.compute());
      buffer = std::move(moved);
    };
    move(values_.panels, plan_.factor_values, plan_.factor_values);
    move(values_.pivots, plan_.pivot_count, plan_.pivot_count);
    move(stack_, plan_.roots_values, plan_.top_stack);
  }

  // Collective over the front's team.
  Front<T> assemble_top(const FactorPlan::OwnFront& own) {
    T* const stack = stack_.span().data();
    const Front<T> front = values_.front(own, stack);
    runtime_.device().kernels<T>().front->clear(front.contribution, own.shape.contribution_values(),
                                                runtime_.compute());
    for (const std::int32_t child : tree_.children_of(own.number))
      add_child(child, front, stack + own.messages);
    return front;
  }

  // Each entry comes from one rank, so the order of the ranks changes no sum.
  void add_child(std::int32_t number, const Front<T>& front, T* messages) {
    FrontKernels<T>& kernels = *runtime_.device().kernels<T>().front;
    Stream& on = runtime_.compute();
    std::vector<std::int32_t>& parent_rows = top_lists_.parent_rows;
    ExtendAdd& part = top_lists_.part;
    std::vector<ColumnMove<T>>& moves = top_lists_.moves;
    const std::int32_t parent = tree_.fronts[number].parent;
    const FrontTeam& sources = plan_.teams[number];
    const FrontTeam& targets = plan_.teams[parent];
    tree_.rows_in_parent(number, parent_rows);
    const auto next_message = [&] {
      const std::int64_t values = part.message_values();
      return DeviceSpan(std::exchange(messages, messages + values), values);
    };

    std::vector<Send> sends;
    std::vector<Receive> receives;
    if (sources.has(plan_.rank)) {
      const Front<T> child = values_.front(plan_.own(number), stack_.span().data());
      for (int peer = targets.first; peer < targets.first + targets.size(); ++peer) {
        part.select(child.shape, plan_.shape_at(parent, peer), parent_rows);
        const DeviceSpan<T> message = peer == plan_.rank ? DeviceSpan<T>() : next_message();
        kernels.move_entries(
            part.entries(&child, peer == plan_.rank ? &front : nullptr, message.data(), moves), on);
        if (!message.empty()) sends.push_back({peer, readable_bytes(message)});
      }
    }
    for (int peer = sources.first; peer < sources.first + sources.size(); ++peer) {
      if (peer == plan_.rank) continue;
      part.select(plan_.shape_at(number, peer), front.shape, parent_rows);
      if (part.message_values() > 0) receives.push_back({peer, writable_bytes(next_message())});
    }
    runtime_.transport().exchange(sends, receives, on);
    for (const auto& [peer, bytes] : receives) {
      part.select(plan_.shape_at(number, peer), front.shape, parent_rows);
      kernels.move_entries(
          part.template entries<T>(nullptr, &front, reinterpret_cast<T*>(bytes.data()), moves), on);
    }
  }

  Runtime& runtime_;
  Site host_;
  const FactorPlan& plan_;
  const AssemblyTree& tree_;
  Pivoting pivoting_;
  // These two are on the host until the subtrees are done.
  FactorValues<T> values_;
  Buffer<T> stack_;
  Buffer<T> top_room_;
  Lists top_lists_;
};

}  // namespace

template <class T, class Given>
FactorValues<T> factorize(Runtime& runtime, const FactorPlan& plan, const RowMatrix<Given>& a,
                          Given factor, const Equilibration& scaling, Pivoting pivoting) {
  Multifrontal<T> method(runtime, plan, pivoting);
  EntryLoader<T>(runtime.comm(), plan, method.panels()).load(a, factor, scaling);
  return std::move(method).run();
}

template FactorValues<float> factorize(Runtime&, const FactorPlan&, const RowMatrix<float>&, float,
                                       const Equilibration&, Pivoting);
template FactorValues<float> factorize(Runtime&, const FactorPlan&, const RowMatrix<double>&,
                                       double, const Equilibration&, Pivoting);
template FactorValues<double> factorize(Runtime&, const FactorPlan&, const RowMatrix<double>&,
                                        double, const Equilibration&, Pivoting);

}  // namespace foxgrid::detail
