// Scan, reduce, select and partition over a distributed array.
//
// Rank 0 has the array's first items, rank 1 the next, and any may have none. All calls are
// collective, and their results are complete on return. Items may be of any trivially copyable
// type with a default constructor, and any number.
//
// An array is any contiguous range in host memory, which the rank's CPU threads work on, or a
// GpuSpan, which needs <foxgrid/primitives.cuh>. Functors are copied, and are called from many
// threads, in any order, and perhaps more than once for an item.
#pragma once

#include <cstdint>
#include <tuple>

#include "foxgrid/context.hpp"
#include "foxgrid/primitives_detail.hpp"

namespace foxgrid {

enum class ScanAlgorithm {
  automatic,  // a single pass
  tree,       // a reduce sweep and then a broadcast sweep; the bits are the same
};

struct ScanOptions {
  bool exclusive = false;
  ScanAlgorithm algorithm = ScanAlgorithm::automatic;
};

// Writes the running totals, and returns the last: initial op x0 op x1 ... over all ranks. Items
// are converted to the output's type first, so that may be wider. The output may be the input.
//
// `op` must be associative, but need not commute. Where it rounds, the order of its calls is fixed
// by the items' global positions, so the bits do not depend on ranks, threads or the device.
template <class Input, class Output, class Op = detail::Plus>
detail::ItemOf<Output> scan(const Context& context, const Input& input, Output&& output,
                            const detail::ItemOf<Output>& initial = {}, const Op& op = {},
                            const ScanOptions& options = {}) {
  return detail::scan_with(context, input, detail::writable(output), initial, op,
                           {true, options.exclusive, options.algorithm == ScanAlgorithm::tree});
}

// What scan() would return.
template <class Input, class Value, class Op = detail::Plus>
Value reduce(const Context& context, const Input& input, const Value& initial, const Op& op = {}) {
  return detail::scan_with(context, input, {}, initial, op, {});
}

struct GroupOptions {
  // Deals each output out evenly over the ranks, instead of leaving items where they were.
  bool rebalance = false;
};

// The items of one group, in their original order.
struct GroupCount {
  std::int64_t local = 0;  // that this rank got
  std::int64_t total = 0;
};

// The select functions write the items that they keep to the start of the output, which may be
// the input. An output that turns out to be too short is an Error, and is left as it was.

template <class Input, class Output, class Test>
GroupCount select_if(const Context& context, const Input& input, Output&& output, const Test& test,
                     const GroupOptions& options = {}) {
  const detail::IfRule<1, std::decay_t<Test>> rule{{}, test};
  return detail::group_with<GroupCount>(context, input, {}, output, rule, options.rebalance)[0];
}

// Flags are one byte each, and any but 0 selects.
template <class Input, class Flags, class Output>
GroupCount select_flagged(const Context& context, const Input& input, const Flags& flags,
                          Output&& output, const GroupOptions& options = {}) {
  return detail::group_with<GroupCount>(context, input, detail::flag_bytes(flags), output,
                                        detail::FlagRule<1>{}, options.rebalance)[0];
}

// Drops each item that equals the one before it, on whichever rank that is.
template <class Input, class Output, class Equal = detail::Equal>
GroupCount select_unique(const Context& context, const Input& input, Output&& output,
                         const Equal& equal = {}, const GroupOptions& options = {}) {
  const detail::UniqueRule<std::decay_t<Equal>> rule{{}, equal};
  return detail::group_with<GroupCount>(context, input, {}, output, rule, options.rebalance)[0];
}

// The partition functions take either std::tie() of an output for each group, or one output. That
// gets the groups one after another across all ranks, and each rank as many items as it gave. No
// output may overlap the input.

template <class Input, class Outputs, class Test>
std::array<GroupCount, 2> partition_if(const Context& context, const Input& input,
                                       Outputs&& outputs, const Test& test,
                                       const GroupOptions& options = {}) {
  const detail::IfRule<2, std::decay_t<Test>> rule{{}, test};
  return detail::group_with<GroupCount>(context, input, {}, outputs, rule, options.rebalance);
}

template <class Input, class Flags, class Outputs>
std::array<GroupCount, 2> partition_flagged(const Context& context, const Input& input,
                                            const Flags& flags, Outputs&& outputs,
                                            const GroupOptions& options = {}) {
  return detail::group_with<GroupCount>(context, input, detail::flag_bytes(flags), outputs,
                                        detail::FlagRule<2>{}, options.rebalance);
}

// The items that pass `first`; those of the others that pass `second`; and the rest.
template <class Input, class Outputs, class First, class Second>
std::array<GroupCount, 3> partition_three_way(const Context& context, const Input& input,
                                              Outputs&& outputs, const First& first,
                                              const Second& second,
                                              const GroupOptions& options = {}) {
  const detail::ThreeWayRule<std::decay_t<First>, std::decay_t<Second>> rule{{}, first, second};
  return detail::group_with<GroupCount>(context, input, {}, outputs, rule, options.rebalance);
}

}  // namespace foxgrid
