#include "graph/colouring.hpp"

#include "api/session.hpp"
#include "support/meshes.hpp"

namespace foxgrid::test {
namespace {

// Of all nodes.
std::vector<int> colours_on(const Context& context, const Problem& p) {
  const SparseMatrix<double> matrix = sparse_matrix<double>(context, p);
  const detail::Runtime& runtime = *detail::Access::session(context);
  const detail::BlockMatrix a =
      detail::to_blocks(runtime, detail::Access::state(matrix).matrix.rows(), 1, 1);
  const std::vector<std::int32_t> own =
      detail::colour_nodes(runtime, a, {runtime, a.cols, a.numbering});
  std::vector<int> all(p.n());
  std::copy(own.begin(), own.end(), all.begin() + a.rows.of(context.rank()).first);
  runtime.comm().reduce(std::span(all), MPI_SUM);
  return all;
}

TEST(Colouring, IsProperWithFewColoursOnAnyRanks) {
  const Context alone(MPI_COMM_SELF, {.device = "cpu", .threads = 1});
  const Context context(MPI_COMM_WORLD, {.device = "cpu", .threads = 1});
  Problem one_way = springs(26'000, 1);
  for (std::int64_t i = 0; i < one_way.n(); i += 3)
    one_way.rows[i][(i * 37 + 101) % one_way.n()] = 1;
  for (const auto& [p, most] : {std::pair<Problem, int>{poisson({31, 30, 20}), 2}, {one_way, 5}}) {
    const std::vector<int> colours = colours_on(context, p);
    EXPECT_TRUE(colours == colours_on(alone, p));
    EXPECT_LT(*std::max_element(colours.begin(), colours.end()), most);
    for (std::int64_t i = 0; i < p.n(); ++i) {
      for (const auto& entry : p.rows[i])
        ASSERT_TRUE(entry.first == i || colours[entry.first] != colours[i]) << i;
    }
  }
}

}  // namespace
}  // namespace foxgrid::test
