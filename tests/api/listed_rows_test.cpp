// Rows as a partitioner deals them out, and an assembler that is used again.
#include <numeric>

#include "support/meshes.hpp"

namespace foxgrid::test {
namespace {

class ListedRows : public OnAnyRanks {
 protected:
  // Whole nodes of `block` rows, scattered over the ranks and shuffled. Rank 1 of 3 or more has
  // none.
  [[nodiscard]] std::vector<std::int64_t> scattered(std::int64_t n, int block = 1) const {
    std::vector<std::int64_t> nodes(n / block);
    std::iota(nodes.begin(), nodes.end(), 0);
    std::sort(nodes.begin(), nodes.end(),
              [](auto a, auto b) { return detail::scramble(a) < detail::scramble(b); });
    std::vector<std::int64_t> rows;
    const detail::Range own = own_rows(context, n / block);
    for (std::int64_t e = own.first * block; e < own.last * block; ++e)
      rows.push_back(nodes[e / block] * block + e % block);
    return rows;
  }

  SparseMatrix<double> listed_matrix(const Problem& p, const std::vector<std::int64_t>& rows) {
    std::vector<std::int64_t> starts{0};
    std::vector<std::int64_t> columns;
    values.clear();
    for (const std::int64_t row : rows) {
      for (const auto& [column, value] : p.rows[row % p.n()]) {
        columns.push_back(column);
        values.push_back(value);
      }
      starts.push_back(std::ssize(columns));
    }
    return {context, rows, starts, columns, values};
  }

  static std::vector<double> picked(const std::vector<double>& all,
                                    const std::vector<std::int64_t>& rows) {
    std::vector<double> part;
    part.reserve(rows.size());
    for (const std::int64_t row : rows) part.push_back(all[row]);
    return part;
  }

  static std::vector<double> solution(Solver<double>& solver, const std::vector<double>& b) {
    std::vector<double> x(b.size());
    EXPECT_EQ(solver.solve(b, x).status, Status::converged);
    return x;
  }

  std::vector<double> values;  // of the latest listed matrix
};

TEST_F(ListedRows, TakeTheirDofsAlongAndMayThenSplitANode) {
  const Mesh mesh = beam({20, 2, 2});
  const SolverOptions options{.preconditioner = Preconditioner::amg};
  const std::vector<std::int64_t> rows = scattered(mesh.n());
  std::vector<Dof> dofs(rows.size());
  for (std::size_t i = 0; i < rows.size(); ++i)
    dofs[i] = {rows[i] / 3, static_cast<int>(rows[i] % 3)};
  Structure structure = structure_of(context, mesh);
  structure.dofs = dofs;
  Solver<double> solver(listed_matrix(mesh, rows), options, structure);
  EXPECT_TRUE(solution(solver, picked(mesh.b, rows)) == picked(run(mesh, options).x, rows));
}

TEST_F(ListedRows, GiveTheBitsOfConsecutiveRowsAlsoWithNewValues) {
  const Mesh first{springs(500, 0.1)};
  const Mesh second{springs(500, 2)};
  const std::vector<std::int64_t> rows = scattered(500);
  SparseMatrix<double> a = listed_matrix(first, rows);
  Solver<double> solver(a);
  EXPECT_TRUE(solution(solver, picked(first.b, rows)) == picked(run(first, {}).x, rows));
  listed_matrix(second, rows);
  a.set_values(values);
  solver.update(a);
  EXPECT_TRUE(solution(solver, picked(second.b, rows)) == picked(run(second, {}).x, rows));

  solver.update(listed_matrix(first, rows));
  EXPECT_THAT(message_of([&] {
                solver.update(listed_matrix(first, {rows.rbegin(), rows.rend()}));
              }),
              HasSubstr("list of rows"));
  EXPECT_THAT(message_of([&] { solver.update(sparse_matrix<double>(context, first)); }),
              HasSubstr("list of rows"));
}

TEST_F(ListedRows, CoordinatesFollowTheList) {
  const Mesh mesh = beam({16, 2, 2});
  const std::vector<std::int64_t> rows = scattered(mesh.n(), 3);
  std::vector<double> coordinates;
  for (int axis = 0; axis < 3; ++axis) {
    for (std::size_t e = 0; e < rows.size(); e += 3)
      coordinates.push_back(mesh.coordinates[(axis * mesh.n() + rows[e]) / 3]);
  }
  const SolverOptions options{.preconditioner = Preconditioner::amg};
  Solver<double> solver(listed_matrix(mesh, rows), options, {coordinates, 3});
  EXPECT_TRUE(solution(solver, picked(mesh.b, rows)) == picked(run(mesh, options).x, rows));
}

TEST_F(ListedRows, MustNameEachRowOnce) {
  const Problem p = springs(50, 1);
  for (const auto& [wrong, cause] : {std::pair{8, "row 8 is listed twice"}, {57, "row 57"}}) {
    std::vector<std::int64_t> rows = scattered(50);
    std::replace(rows.begin(), rows.end(), 7, wrong);
    EXPECT_THAT(message_of([&] { listed_matrix(p, rows); }), HasSubstr(cause));
    EXPECT_THAT(message_of([&] { Assembler<double>(context, rows); }), HasSubstr(cause));
  }
}

TEST_F(ListedRows, AnAssemblerThatIsClearedGivesTheSumsOfANewOne) {
  constexpr std::int64_t n = 300;
  const std::vector<std::int64_t> rows = scattered(n);
  // A ring of springs, each to the `reach`th unknown after its own.
  const auto add_ring = [&](Assembler<double>& to, int seed, std::int64_t reach, std::int64_t count,
                            bool shares) {
    for (std::int64_t i = 0; i < count; ++i) {
      if (shares && i % context.ranks() != context.rank()) continue;
      const double k = 2 + random_at(seed, i);
      to.add(std::array{i % n, (i + reach) % n}, std::array{k + 1, -k, -k, k + 0.5},
             std::array{k, random_at(seed, i, 1)});
    }
  };
  Assembler<double> kept(context, rows);
  int seed = 0;
  // The same elements twice, then others, more and fewer.
  for (const auto& [reach, count] : {std::pair{1, n}, {1, n}, {5, n}, {5, n + 9}, {5, n}}) {
    kept.clear();
    add_ring(kept, ++seed, reach, count, true);
    Solver<double> solver(kept.matrix());
    Assembler<double> fresh(alone, n);
    add_ring(fresh, seed, reach, count, false);
    Solver<double> reference(fresh.matrix());
    EXPECT_TRUE(solution(solver, kept.load(std::ssize(rows))) ==
                picked(solution(reference, fresh.load(n)), rows))
        << seed;
  }
  kept.add(std::array{n}, std::array{1.0});
  EXPECT_THAT(message_of([&] { return kept.matrix(); }), HasSubstr("element"));
  kept.clear();
  add_ring(kept, 1, 1, n, true);
  EXPECT_EQ(kept.matrix().rows(), n);
}

}  // namespace
}  // namespace foxgrid::test
