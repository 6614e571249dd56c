// Steps, scan and select on one rank's lists in a device's memory, for set-up code.
#pragma once

#include <span>
#include <type_traits>
#include <vector>

#include "kernels/setup/setup_kernels.hpp"
#include "kernels/setup/shared_list.hpp"

namespace foxgrid::detail {

// Each call waits for its result.
class DeviceLists {
 public:
  // Borrows the device and one of its streams.
  DeviceLists(Device& device, Stream& on, bool is_host)
      : device_(device), on_(on), is_host_(is_host) {}

  // Runs the step on items that take a few words each, or `bytes` together.
  void each(std::int64_t items, const SetupStep& step, std::int64_t bytes = 0) const;

  // Replaces each count by the sum of those before it. The list has one more place, for the total,
  // which this returns.
  std::int64_t counts_to_starts(const SharedList<std::int64_t>& counts) const;

  // Moves the flagged items to the front, in order, and returns those. T has 4 or 8 bytes.
  template <class T>
  [[nodiscard]] SharedList<T> keep_flagged(const SharedList<T>& items,
                                           const std::uint8_t* flags) const {
    return items.part(0, select(items.data(), sizeof(T) == 4 ? ItemType::u32 : ItemType::u64,
                                items.size(), flags));
  }

  // Uninitialised.
  template <class T>
  [[nodiscard]] SharedList<T> make(std::int64_t size) const {
    return {device_, size};
  }
  template <class T>
  [[nodiscard]] SharedList<T> zeros(std::int64_t size) const {
    SharedList<T> list(device_, size);
    device_.zero(list.data(), list.span().bytes(), on_);
    on_.synchronize();
    return list;
  }
  // 0, 1, 2 and so on.
  [[nodiscard]] SharedList<std::int32_t> counted_up(std::int64_t size) const;
  // `factor` times the items, rounded to T.
  template <class T, class From>
  [[nodiscard]] SharedList<T> scaled(const SharedList<const From>& items, double factor) const {
    SharedList<T> list(device_, items.size());
    each(items.size(), ScaleList<From, T>{items.data(), factor, list.data()});
    return list;
  }

  template <class T>
  void copy(const SharedList<T>& from, std::remove_const_t<T>* to) const {
    device_.copy_within(from.data(), to, from.span().bytes(), on_);
    on_.synchronize();
  }
  template <class T>
  void upload(std::type_identity_t<std::span<const T>> from, T* to) const {
    detail::upload(device_, from, DeviceSpan<T>(to, std::ssize(from)), on_);
  }
  template <class Items, class T = typename Items::value_type>
  [[nodiscard]] SharedList<T> uploaded(const Items& items) const {
    SharedList<T> list(device_, std::ssize(items));
    upload(items, list.data());
    return list;
  }
  // The same, but a CPU borrows them.
  template <class T>
  [[nodiscard]] SharedList<const T> borrowed(const std::vector<T>& items) const {
    if (!is_host_) return uploaded(items);
    return SharedList<const T>({items.data(), std::ssize(items)});
  }
  template <class T>
  [[nodiscard]] std::vector<std::remove_const_t<T>> downloaded(const SharedList<T>& list) const {
    return detail::downloaded(device_, list.span(), on_);
  }
  // The first item.
  template <class T>
  [[nodiscard]] T read(const SharedList<T>& list) const {
    return downloaded(list.part(0, 1))[0];
  }

  void list_columns(const ProductColumns& product) const;
  void multiply(const TripleProduct& product) const;
  [[nodiscard]] bool multiplies_unplanned() const;
  [[nodiscard]] std::optional<std::int64_t> try_multiply(const UnplannedProduct& product) const;

 private:
  static constexpr std::int64_t chunk = std::int64_t{1} << 30;

  std::int64_t select(void* items, ItemType type, std::int64_t count,
                      const std::uint8_t* flags) const;

  Device& device_;
  Stream& on_;
  bool is_host_;
};

}  // namespace foxgrid::detail
