#include "graph/metis.hpp"

#include <metis.h>

#include <array>
#include <cstdlib>
#include <mutex>
#include <numeric>

namespace foxgrid::detail {
namespace {

// METIS seeds and draws from the C library's one generator, so it is lent another state.
class OwnGenerator {
 public:
  OwnGenerator() : callers_(initstate(1, state_.data(), state_.size())) {}
  OwnGenerator(const OwnGenerator&) = delete;
  OwnGenerator& operator=(const OwnGenerator&) = delete;
  ~OwnGenerator() { setstate(callers_); }

 private:
  static std::mutex& one_at_a_time() {
    static std::mutex mutex;
    return mutex;
  }

  std::lock_guard<std::mutex> lock_{one_at_a_time()};
  alignas(std::int32_t) std::array<char, 128> state_{};
  char* callers_;
};

// METIS aborts if it is refused memory, so that much is asked for here first.
void require_room_for(const Graph& graph) {
  ::operator delete(::operator new(
      static_cast<std::size_t>(metis_bytes(graph.size(), std::ssize(graph.neighbours)))));
}

// `call` gets the graph, the options and room for a number for each vertex.
template <class Call>
std::vector<std::int32_t> call_metis(const Graph& graph, const Call& call) {
  const auto copy = [](const std::vector<std::int32_t>& list) {
    return std::vector<idx_t>(list.begin(), list.end());
  };
  std::array<idx_t, METIS_NOPTIONS> options{};
  METIS_SetDefaultOptions(options.data());
  options[METIS_OPTION_SEED] = 1;
  // The nodes are merged already. Halves within a tenth of each other are found sooner than with
  // the default of a fifth, and share out better.
  options[METIS_OPTION_COMPRESS] = 0;
  options[METIS_OPTION_UFACTOR] = 100;
  idx_t size = graph.size();
  std::vector<idx_t> result(size);
  require_room_for(graph);
  const OwnGenerator generator;
  const int status = call(&size, copy(graph.starts).data(), copy(graph.neighbours).data(),
                          copy(graph.weights).data(), options.data(), result.data());
  if (status != METIS_OK) throw machine_failure("METIS could not order a graph of {} nodes", size);
  return {result.begin(), result.end()};
}

}  // namespace

std::vector<std::int32_t> metis_separator(const Graph& graph) {
  return call_metis(graph, [](idx_t* size, idx_t* starts, idx_t* neighbours, idx_t* weights,
                              idx_t* options, idx_t* parts) {
    idx_t separator_weight = 0;
    return METIS_ComputeVertexSeparator(size, starts, neighbours, weights, options,
                                        &separator_weight, parts);
  });
}

std::vector<std::int32_t> metis_order(const Graph& graph) {
  if (graph.neighbours.empty()) {
    std::vector<std::int32_t> places(graph.size());
    std::iota(places.begin(), places.end(), 0);
    return places;
  }
  return call_metis(graph, [](idx_t* size, idx_t* starts, idx_t* neighbours, idx_t* weights,
                              idx_t* options, idx_t* places) {
    std::vector<idx_t> order(*size);
    idx_t top_separator = 0;
    // METIS_NodeND does the same, but meanwhile takes SIGTERM for an error of its own.
    return METIS_NodeNDP(*size, starts, neighbours, weights, 1, options, order.data(), places,
                         &top_separator);
  });
}

}  // namespace foxgrid::detail
