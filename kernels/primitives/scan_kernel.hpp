// The seam for scans and reductions. It deals in bytes, so that streaming and ranks are written
// once, and a back end adds only a template for the types and the operator.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <type_traits>

#include "kernels/device.hpp"
#include "kernels/primitives/scan_carry.hpp"

namespace foxgrid::detail {

// The next items of a stream. All pointers are to the device's memory. Items need only their
// type's alignment; the carry and the scratch are aligned to 64 bytes.
//
// The carry's position is a multiple of the least power of two that is at least `count`. If
// `count` is that power, the kernel pushes the piece's total. Otherwise this is the stream's last
// piece, and the kernel only brings the carry's `prefix`, `position` and `first_overflow` up to
// date.
struct ScanPiece {
  const void* input = nullptr;
  void* output = nullptr;   // may be `input`, if items and values have one size
  std::int32_t count = 0;   // from 1 to 2^30
  void* carry = nullptr;    // a ScanCarry
  void* scratch = nullptr;  // holds anything at the call
  bool exclusive = false;
  // A reduce sweep with doubling stride and then a broadcast sweep with halving stride, in place
  // of the single pass. The bits are the same.
  bool two_sweeps = false;
};

struct ScanSizes {
  std::int64_t item = 0;
  std::int64_t value = 0;
  std::int64_t carry = 0;
};

class ScanKernel {
 public:
  virtual ~ScanKernel() = default;

  // Enough for any piece of up to `count` items.
  [[nodiscard]] virtual std::int64_t scratch_bytes(std::int32_t count) const = 0;
  // Only pushes the total, and looks for no overflow. `count` is a power of two.
  virtual void reduce(const ScanPiece& piece, Stream& on) = 0;
  // The carry began at 0.
  virtual void scan(const ScanPiece& piece, Stream& on) = 0;

  // The rest works on carries in host memory, at any alignment.
  [[nodiscard]] virtual ScanSizes sizes() const = 0;
  virtual void start(std::byte* carry, std::int64_t first) const = 0;
  virtual void append(std::byte* carry, const std::byte* next) const = 0;
  virtual void read_prefix(const std::byte* carry, void* value) const = 0;
};

// The part that all back ends share. An Item is converted to a Value before it is combined.
template <class Item, class Value, class Op>
class TypedScanKernel : public ScanKernel {
 public:
  using Carry = ScanCarry<Value>;
  static_assert(std::is_trivially_copyable_v<Item> && std::is_trivially_copyable_v<Value>);

  TypedScanKernel(const Value& initial, const Op& op) : initial_(initial), op_(op) {}

  [[nodiscard]] ScanSizes sizes() const final {
    return {sizeof(Item), sizeof(Value), sizeof(Carry)};
  }

  void start(std::byte* carry, std::int64_t first) const final {
    Carry fresh{};
    fresh.first = fresh.position = first;
    fresh.initial = fresh.prefix = initial_;
    std::memcpy(carry, &fresh, sizeof fresh);
  }

  void append(std::byte* carry, const std::byte* next) const final {
    Carry joined = load(carry);
    joined.append(load(next), op_);
    std::memcpy(carry, &joined, sizeof joined);
  }

  void read_prefix(const std::byte* carry, void* value) const final {
    *static_cast<Value*>(value) = load(carry).prefix;
  }

 protected:
  [[nodiscard]] const Op& op() const { return op_; }

 private:
  static Carry load(const std::byte* bytes) {
    Carry carry;
    std::memcpy(&carry, bytes, sizeof carry);
    return carry;
  }

  Value initial_;
  Op op_;
};

}  // namespace foxgrid::detail
