#include "setup/caller_vectors.hpp"

#include "setup/entry_checks.hpp"

namespace foxgrid::detail {

template <class T>
CallerLayout<T>::CallerLayout(Runtime& runtime, const RowOrder& order, RowPartition partition,
                              const OwnedRows* owned)
    : runtime_(runtime),
      partition_(std::move(partition)),
      owned_(owned),
      scatter_(runtime,
               owned != nullptr ? order.plan_to(owned->numbers()) : order.plan_to(partition_)) {}

template <class T>
ScatterPlan CallerLayout<T>::plan_from(const RowPartition& rows) const {
  if (owned_ != nullptr) return {runtime_.comm(), rows, owned_->numbers()};
  return {runtime_.comm(), rows, partition_};
}

template <class T>
DeviceSpan<T> CallerLayout<T>::prepare(std::int64_t columns, bool on_gpu) {
  const std::int64_t staged = on_gpu || runtime_.device_is_host() ? 0 : local_rows() * columns;
  agree(runtime_.comm(), [&] {
    scatter_.reserve(columns);
    if (staged_.size() < staged) staged_ = Buffer<T>(runtime_.device(), staged);
  });
  return staged_.span().subspan(0, staged);
}

template <class T>
void CallerLayout<T>::take(CallerArray<const T> from, Vector<T>& to) {
  const DeviceSpan<T> staged = prepare(to.columns(), from.on_gpu);
  if (!staged.empty()) upload(runtime_.device(), from.values, staged, runtime_.compute());
  const T* values = staged.empty() ? from.values.data() : staged.data();
  scatter_.backward({values, local_rows(), to.columns(), local_rows()}, to.view(),
                    runtime_.compute());
}

template <class T>
void CallerLayout<T>::hand_back(const Vector<T>& from, CallerArray<T> to) {
  const DeviceSpan<T> staged = prepare(from.columns(), to.on_gpu);
  T* values = staged.empty() ? to.values.data() : staged.data();
  scatter_.forward(from.view(), {values, local_rows(), from.columns(), local_rows()},
                   runtime_.compute());
  if (!staged.empty()) download(runtime_.device(), staged, to.values, runtime_.compute());
  runtime_.compute().synchronize();
}

template <class T>
void CallerLayout<T>::require_finite(CallerArray<const T> given, std::string_view what) const {
  const std::int64_t first = partition_.of(runtime_.comm().rank()).first;
  agree(runtime_.comm(), [&] {
    std::vector<T> copy;
    if (given.on_gpu) {
      copy = downloaded<const T>(runtime_.device(), {given.values.data(), std::ssize(given.values)},
                                 runtime_.compute());
      given.values = copy;
    }
    for (std::int64_t e = 0; e < std::ssize(given.values); ++e) {
      const std::int64_t i = e % local_rows();
      detail::require_finite(given.values[e], what,
                             owned_ != nullptr ? owned_->numbers()[i] : first + i,
                             e / local_rows());
    }
  });
}

template <class T>
std::shared_ptr<CallerLayout<T>> CallerLayouts<T>::find(std::size_t length, std::int64_t columns,
                                                        std::string_view what) {
  const Communicator& comm = runtime_.comm();
  const auto count = static_cast<std::int64_t>(length);
  require_same(comm, "the number of columns", std::to_string(columns));
  agree(comm, [&] {
    if (columns < 1) throw bad_input("{} needs at least one column, but has {}", what, columns);
    if (count % columns != 0) {
      throw bad_input("size mismatch: {} values of {} do not make {} columns", count, what,
                      columns);
    }
    if (owned_ && count / columns != std::ssize(owned_->numbers())) {
      throw bad_input("size mismatch: rank {} listed {} rows of the matrix, but has {} of {}",
                      comm.rank(), owned_->numbers().size(), count / columns, what);
    }
  });
  RowPartition partition = RowPartition::gather(comm, count / columns);
  if (partition.total() != order_.rows().total()) {
    throw refusal("size mismatch: the matrix has {} rows, but {} has {} values",
                  order_.rows().total(), what, partition.total());
  }
  for (const auto& known : {input_, output_}) {
    if (known && known->partition() == partition) return known;
  }
  return std::make_shared<CallerLayout<T>>(runtime_, order_, std::move(partition), owned_.get());
}

template class CallerLayout<float>;
template class CallerLayout<double>;
template class CallerLayouts<float>;
template class CallerLayouts<double>;

}  // namespace foxgrid::detail
