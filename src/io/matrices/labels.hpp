// Numbers by which a file names its nodes or rows, with gaps and in any order. Each label is looked
// after by the rank that its hash chooses, so no rank holds them all. All calls are collective.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "mpi/communicator.hpp"

namespace foxgrid::detail {

// Not collective.
void sort_without_repeats(std::vector<std::int64_t>& labels);

// Some of the different labels that the ranks have, so that between them they get each once.
std::vector<std::int64_t> distinct_labels(const Communicator& comm,
                                          std::vector<std::int64_t> labels);

// This rank's even share of all the ranks' labels in rising order. No two may be equal.
std::vector<std::int64_t> sorted_labels(const Communicator& comm,
                                        const std::vector<std::int64_t>& labels);

// The index of each wanted label in the list that the ranks' `labels` make in turn, or -1 if it is
// not there. Refuses a label that is listed twice.
std::vector<std::int64_t> indices_of_labels(const Communicator& comm,
                                            std::span<const std::int64_t> labels,
                                            std::span<const std::int64_t> wanted);

}  // namespace foxgrid::detail
