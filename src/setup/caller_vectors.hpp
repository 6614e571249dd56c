// A caller's vectors on their way to the solver's rows and back. Those in a GPU's memory stay
// there.
#pragma once

#include <memory>
#include <span>
#include <string_view>

#include "linalg/vector.hpp"
#include "sparse/owned_rows.hpp"
#include "sparse/row_order.hpp"

namespace foxgrid::detail {

// This rank's rows of some columns, one column after another.
template <class T>
struct CallerArray {
  std::span<T> values;
  bool on_gpu = false;
};

// Which rows the caller has on each rank. All calls but the accessors are collective.
template <class T>
class CallerLayout {
 public:
  // Without `owned`, the rows are consecutive.
  CallerLayout(Runtime& runtime, const RowOrder& order, RowPartition partition,
               const OwnedRows* owned);

  [[nodiscard]] const RowPartition& partition() const { return partition_; }
  [[nodiscard]] std::int64_t local_rows() const {
    return partition_.of(runtime_.comm().rank()).size();
  }
  // From the solver's rows to the caller's.
  [[nodiscard]] Scatter<T>& scatter() { return scatter_; }
  // For lists on the host, from the user's order in this split to the caller's rows.
  [[nodiscard]] ScatterPlan plan_from(const RowPartition& rows) const;

  void take(CallerArray<const T> from, Vector<T>& to);
  void hand_back(const Vector<T>& from, CallerArray<T> to);
  // Refuses the first NaN or Inf, by its row. This copies a GPU's values to the host.
  void require_finite(CallerArray<const T> given, std::string_view what) const;

 private:
  // Makes room, and returns the copy on the device if the values need one.
  DeviceSpan<T> prepare(std::int64_t columns, bool on_gpu);

  Runtime& runtime_;
  RowPartition partition_;
  const OwnedRows* owned_;
  Scatter<T> scatter_;
  Buffer<T> staged_;
};

// The layouts of a solver's latest input and output, which are planned when they are first met.
template <class T>
class CallerLayouts {
 public:
  // Borrows the order.
  CallerLayouts(Runtime& runtime, const RowOrder& order, std::shared_ptr<const OwnedRows> owned)
      : runtime_(runtime), order_(order), owned_(std::move(owned)) {}

  // Collective. For `length` values on this rank. `what` names them in errors.
  const std::shared_ptr<CallerLayout<T>>& input(std::size_t length, std::int64_t columns,
                                                std::string_view what) {
    return input_ = find(length, columns, what);
  }
  const std::shared_ptr<CallerLayout<T>>& output(std::size_t length, std::int64_t columns,
                                                 std::string_view what) {
    return output_ = find(length, columns, what);
  }
  // Collective. Whether vectors in the order of this list, which may be null, have these layouts.
  [[nodiscard]] bool follow(const OwnedRows* list) const {
    const bool is_same =
        list == owned_.get() || (list != nullptr && owned_ && list->numbers() == owned_->numbers());
    return !runtime_.comm().any(!is_same);
  }
  [[nodiscard]] const std::shared_ptr<CallerLayout<T>>& latest_input() const { return input_; }

 private:
  std::shared_ptr<CallerLayout<T>> find(std::size_t length, std::int64_t columns,
                                        std::string_view what);

  Runtime& runtime_;
  const RowOrder& order_;
  std::shared_ptr<const OwnedRows> owned_;
  std::shared_ptr<CallerLayout<T>> input_;
  std::shared_ptr<CallerLayout<T>> output_;
};

}  // namespace foxgrid::detail
