#include "solvers/host_vectors.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "solvers/entry_checks.hpp"

namespace foxgrid::detail {

template <class T>
HostVectors<T>::HostVectors(const System<T>& system, std::size_t length, std::int64_t columns,
                            std::string_view what)
    : system_(system),
      what_(what),
      rows_(system.rows.of(system.runtime.comm().rank()).size()),
      columns_(columns) {
  const Communicator& comm = system.runtime.comm();
  const auto count = static_cast<std::int64_t>(length);
  require_same(comm, "the number of columns", std::to_string(columns));
  agree(comm, [&] {
    if (columns < 1) throw bad_input("{} needs at least one column, but has {}", what, columns);
    if (count % columns != 0) {
      throw bad_input("size mismatch: {} values of {} do not make {} columns", count, what,
                      columns);
    }
  });
  given_ = Split::gather(comm, count / columns);
  if (given_.total() != system.rows.total()) {
    throw refusal("size mismatch: the matrix has {} rows, but {} has {} values",
                  system.rows.total(), what, given_.total());
  }
  agree(comm, [&] { values_.resize(rows_ * columns); });
}

template <class T>
std::span<T> HostVectors<T>::in_given_order(std::int64_t c, std::vector<T>& room) {
  if (!system_.plan->permutation) return column(c);
  room = system_.plan->permutation->template backward<T>(column(c));
  return room;
}

template <class T>
void HostVectors<T>::take(std::span<const T> values, const Visitor& visit) {
  const Communicator& comm = system_.runtime.comm();
  const Range own = given_.of(comm.rank());
  for (std::int64_t c = 0; c < columns_; ++c) {
    const std::span<const T> given = values.subspan(c * own.size(), own.size());
    agree(comm, [&] {
      for (std::int64_t i = 0; i < own.size(); ++i)
        require_finite(given[i], what_, own.first + i, c);
    });
    const std::optional<Permutation>& permutation = system_.plan->permutation;
    std::vector<T> room;
    if (permutation) agree(comm, [&] { room.resize(system_.given_rows.of(comm.rank()).size()); });
    const std::span<T> ordered = permutation ? std::span(room) : column(c);
    resplit(comm, given_, given, system_.given_rows, ordered);
    if (visit) visit(c, ordered);
    if (!permutation) continue;
    room = permutation->forward<T>(ordered);
    std::copy(room.begin(), room.end(), column(c).begin());
  }
}

template <class T>
void HostVectors<T>::hand_back(std::span<T> values, const Visitor& visit) {
  const Communicator& comm = system_.runtime.comm();
  const std::int64_t count = given_.of(comm.rank()).size();
  for (std::int64_t c = 0; c < columns_; ++c) {
    std::vector<T> room;
    const std::span<T> ordered = in_given_order(c, room);
    if (visit) visit(c, ordered);
    resplit<T>(comm, system_.given_rows, ordered, given_, values.subspan(c * count, count));
  }
}

template <class T>
T HostVectors<T>::largest(std::int64_t c, std::span<const T> weights) {
  const std::span<const T> values = column(c);
  T most = 0;
  for (std::int64_t i = 0; i < rows_; ++i) {
    // A weight must not make a value vanish, or b could pass for zero.
    const T floor = values[i] != 0 ? std::numeric_limits<T>::denorm_min() : 0;
    most = std::max({most, floor, std::abs(values[i]) * (weights.empty() ? 1 : weights[i])});
  }
  return system_.runtime.comm().reduced(most, MPI_MAX);
}

template <class T>
void HostVectors<T>::scale(std::int64_t c, int exponent) {
  constexpr int longest_step = std::numeric_limits<T>::max_exponent - 2;
  while (exponent != 0) {
    const int step = std::clamp(exponent, -longest_step, longest_step);
    const T factor = std::ldexp(T{1}, step);
    for (T& value : column(c)) value *= factor;
    exponent -= step;
  }
}

template class HostVectors<float>;
template class HostVectors<double>;

}  // namespace foxgrid::detail
