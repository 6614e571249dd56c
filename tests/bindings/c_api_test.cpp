// The C API, on a bar of unit springs whose first end is held.
#include <array>
#include <numeric>

#include "foxgrid/foxgrid.h"
#include "support/problems.hpp"

namespace foxgrid::test {
namespace {

class CApi : public testing::Test {
 protected:
  static constexpr std::int64_t length = 120;

  void SetUp() override {
    const std::string options = "threads=1 device=" + under_test().device;
    ASSERT_EQ(foxgrid_context_create(MPI_COMM_WORLD, options.c_str(), &context), FOXGRID_OK);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    own = detail::even_share(length, rank, ranks);
    x.resize(own.size());
    b.resize(own.size());
    if (own.last == length) b.back() = 1;
  }

  // The context goes first, which must do no harm.
  void TearDown() override {
    foxgrid_context_destroy(context);
    foxgrid_matrix_destroy(matrix);
    foxgrid_solver_destroy(solver);
  }

  template <class Index>
  int make_matrix(int type, Index base, double stiffness = 1) {
    std::vector<Index> starts{base};
    std::vector<Index> columns;
    std::vector<double> values;
    for (std::int64_t i = own.first; i < own.last; ++i) {
      for (auto j = std::max<std::int64_t>(0, i - 1); j < std::min(length, i + 2); ++j) {
        columns.push_back(static_cast<Index>(j + base));
        values.push_back(stiffness * (i != j ? -1 : i == length - 1 ? 1 : 2));
      }
      starts.push_back(static_cast<Index>(columns.size()) + base);
    }
    foxgrid_matrix_destroy(matrix);
    return foxgrid_matrix_from_csr(context, own.size(), starts.data(), columns.data(), type,
                                   values.data(), &matrix);
  }

  int make_solver(const char* options) {
    foxgrid_solver_destroy(solver);
    return foxgrid_solver_create(matrix, options, &solver);
  }

  int solve() {
    std::fill(x.begin(), x.end(), 0);
    return foxgrid_solve(solver, own.size(), 1, b.data(), x.data(), &result);
  }

  void expect_line(double first, double slope) {
    ASSERT_EQ(solve(), FOXGRID_OK) << message();
    for (std::int64_t i = own.first; i < own.last; ++i) {
      EXPECT_NEAR(x[i - own.first], first + slope * static_cast<double>(i), 1e-6);
    }
  }

  [[nodiscard]] std::string message() const { return foxgrid_message(context); }

  foxgrid_context* context = nullptr;
  foxgrid_matrix* matrix = nullptr;
  foxgrid_solver* solver = nullptr;
  foxgrid_result result{};
  int rank = 0;
  int ranks = 0;
  detail::Range own;
  std::vector<double> b;
  std::vector<double> x;
};

TEST_F(CApi, EveryTypeOfIndexGivesTheSolution) {
  for (const int base : {0, 1}) {
    ASSERT_EQ(make_matrix<std::int32_t>(FOXGRID_INT32_FROM_0 + base, base), FOXGRID_OK);
    ASSERT_EQ(make_solver("precond=amg rtol=1e-10"), FOXGRID_OK);
    expect_line(1, 1);
    ASSERT_EQ(make_matrix<std::int64_t>(FOXGRID_INT64_FROM_0 + base, base, 4), FOXGRID_OK);
    ASSERT_EQ(foxgrid_solver_update(solver, matrix), FOXGRID_OK);
    expect_line(0.25, 0.25);
  }
}

TEST_F(CApi, ElementsAndSupportsGiveTheReaction) {
  foxgrid_assembler* assembler = nullptr;
  ASSERT_EQ(foxgrid_assembler_create(context, length, &assembler), FOXGRID_OK);
  for (int e = rank + 1; e < length; e += ranks) {
    const std::array unknowns{e, e + 1};
    const std::array<double, 4> spring{1, -1, -1, 1};
    const std::array<double, 2> load{0, e + 1 == length ? 2.0 : 0.0};
    foxgrid_add_element(assembler, 2, unknowns.data(), FOXGRID_INT32_FROM_1, spring.data(),
                        load.data());
  }
  ASSERT_EQ(foxgrid_assemble(assembler, &matrix, own.size(), b.data()), FOXGRID_OK);
  foxgrid_assembler_destroy(assembler);
  const int held = 1;
  const double value = 5;
  const int count = rank == ranks - 1 ? 1 : 0;
  ASSERT_EQ(foxgrid_set_supports(matrix, count, &held, FOXGRID_INT32_FROM_1, &value), FOXGRID_OK);
  ASSERT_EQ(foxgrid_set_coordinates(matrix, own.size(), 1, x.data()), FOXGRID_OK);
  std::vector<int> nodes(own.size(), length + 2);
  const std::vector<int> along_x(own.size(), 1);
  const auto set_dofs = [&] {
    return foxgrid_set_dofs(matrix, own.size(), nodes.data(), along_x.data(), FOXGRID_INT32_FROM_1);
  };
  ASSERT_EQ(set_dofs(), FOXGRID_OK);
  ASSERT_EQ(make_solver("precond=amg"), FOXGRID_BAD_INPUT);
  std::iota(nodes.begin(), nodes.end(), own.first + 1);
  ASSERT_EQ(set_dofs(), FOXGRID_OK);
  ASSERT_EQ(make_solver("precond=amg"), FOXGRID_OK);
  expect_line(5, 2);
  double force = 0;
  ASSERT_EQ(foxgrid_reactions(solver, own.size(), 1, b.data(), x.data(), count, &force),
            FOXGRID_OK);
  EXPECT_NEAR(force, -2 * count, 1e-6);
}

TEST_F(CApi, AnOperatorGetsItsData) {
  const auto halve = [](const double* from, double* to, void* rows) {
    for (int i = 0; i < static_cast<detail::Range*>(rows)->size(); ++i) to[i] = from[i] / 2;
  };
  ASSERT_EQ(foxgrid_matrix_from_operator(context, own.size(), halve, &own, nullptr, &matrix),
            FOXGRID_OK);
  ASSERT_EQ(make_solver(nullptr), FOXGRID_OK);
  std::fill(b.begin(), b.end(), 3);
  expect_line(6, 0);
}

TEST_F(CApi, AnUnfinishedSolveHasItsCodeAndMessage) {
  make_matrix<int>(FOXGRID_INT32_FROM_0, 0);
  make_solver("precond=jacobi max-iterations=40");
  EXPECT_EQ(solve(), FOXGRID_NOT_CONVERGED);
  EXPECT_EQ(result.status, FOXGRID_MAX_ITERATIONS);
  EXPECT_THAT(message(), HasSubstr("limit of 40"));
  const auto stop = [](std::int64_t iteration, double, void*) { return iteration > 3 ? 1 : 0; };
  if (rank == ranks - 1) foxgrid_set_monitor(solver, stop, nullptr);
  EXPECT_EQ(solve(), FOXGRID_NOT_CONVERGED);
  EXPECT_EQ(result.status, FOXGRID_INTERRUPTED);
}

TEST_F(CApi, ABadArgumentOnOneRankFailsOnAll) {
  const bool errs = rank == ranks - 1;
  EXPECT_EQ(make_matrix<int>(errs ? 7 : FOXGRID_INT32_FROM_0, 0), FOXGRID_BAD_INPUT);
  EXPECT_THAT(message(), HasSubstr("7 is not a type of index"));
  EXPECT_EQ(matrix, nullptr);
  EXPECT_EQ(make_matrix<int>(FOXGRID_INT32_FROM_1, errs ? 0 : 1), FOXGRID_BAD_INPUT);
  EXPECT_THAT(message(), HasSubstr("must run from 1"));
  make_matrix<int>(FOXGRID_INT32_FROM_0, 0);
  for (const auto& [options, cause] : {std::pair{"precond=ilut", "choices are auto|none|"},
                                       {"rtol=1e-8x", "needs a number"},
                                       {"tolerance=1", "is not an option"}}) {
    EXPECT_EQ(make_solver(errs ? options : ""), FOXGRID_BAD_INPUT);
    EXPECT_THAT(message(), HasSubstr(cause));
  }
  make_solver("");
  EXPECT_EQ(foxgrid_solve(solver, own.size(), 1, errs ? nullptr : b.data(), x.data(), nullptr),
            FOXGRID_BAD_INPUT);
  EXPECT_EQ(message(), "b is NULL");
  expect_line(1, 1);

  foxgrid_context* other = nullptr;
  EXPECT_EQ(foxgrid_context_create(MPI_COMM_WORLD, errs ? "threads=two" : "device=cpu", &other),
            FOXGRID_BAD_INPUT);
  EXPECT_THAT(foxgrid_message(other), HasSubstr("whole number"));
  foxgrid_context_destroy(other);
}

}  // namespace
}  // namespace foxgrid::test
