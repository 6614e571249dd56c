// The planned way of a sparse matrix's new values into a solver: past the supports, and into the
// solver's order of rows. They are checked there, where an entry and its mirror are near each
// other.
#pragma once

#include <optional>
#include <vector>

#include "setup/sparse_system.hpp"
#include "setup/supports.hpp"

namespace foxgrid::detail {

// All calls but the accessors are collective.
template <class T>
class NewValues {
 public:
  // `a` has the pattern. It borrows the supports, which may be null.
  NewValues(Runtime& runtime, const RowMatrix<T>& a, const Supports<T>* supports,
            const RowOrder& order)
      : runtime_(runtime), supports_(supports), user_rows_(order.user_rows()) {
    const Communicator& comm = runtime.comm();
    if (supports != nullptr) supports->take_out(a, parts_);
    const RowMatrix<T>& free = free_part(a);
    if (order.is_natural()) {
      agree(comm, [&] { ordered_ = free; });
    } else {
      RowMatrix<double> sources =
          permuted(runtime, numbered_entries(comm, free), order.targets(), order.rows());
      std::vector<std::int64_t> wanted;
      agree(comm, [&] {
        wanted.assign(sources.values.begin(), sources.values.end());
        ordered_ = {std::move(static_cast<RowPattern&>(sources)), std::vector<T>(wanted.size())};
      });
      to_solver_.emplace(comm, partition_of_entries(comm, free), wanted);
    }
  }

  void take(const RowMatrix<T>& a) {
    if (supports_ != nullptr) supports_->take_out(a, parts_);
    const std::vector<T>& values = free_part(a).values;
    if (to_solver_) return to_solver_->forward<T>(values, ordered_.values, room_);
    const Site host = runtime_.host_site();
    host.device.copy_within(values.data(), ordered_.values.data(),
                            std::ssize(std::as_bytes(std::span(values))), host.on);
  }

  // These are of the matrix that was last taken.
  [[nodiscard]] SparseSystem<T> in_solver_order() {
    return {runtime_, ordered_, pairs_, user_rows_};
  }
  [[nodiscard]] SparseSystem<T> in_user_order(const RowMatrix<T>& a) const {
    return {runtime_, free_part(a)};
  }
  [[nodiscard]] const SupportedMatrix<T>& parts() const { return parts_; }

 private:
  [[nodiscard]] const RowMatrix<T>& free_part(const RowMatrix<T>& a) const {
    return supports_ != nullptr ? parts_.free : a;
  }

  Runtime& runtime_;
  const Supports<T>* supports_;
  std::vector<std::int64_t> user_rows_;
  SupportedMatrix<T> parts_;
  std::optional<ScatterPlan> to_solver_;  // of the entries, unless the order is the user's
  std::vector<T> room_;
  RowMatrix<T> ordered_;
  std::optional<MirrorPairs> pairs_;
};

}  // namespace foxgrid::detail
