// The C API's calls for a simulation, on a bar of springs whose rows are dealt out in turn.
#include <array>

#include "foxgrid/foxgrid.h"
#include "support/helpers.hpp"

namespace foxgrid::test {
namespace {

class CReuse : public testing::Test {
 protected:
  static constexpr int length = 120;

  void SetUp() override {
    const std::string options = "threads=1 device=" + under_test().device;
    ASSERT_EQ(foxgrid_context_create(MPI_COMM_WORLD, options.c_str(), &context), FOXGRID_OK);
    int ranks = 0;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    for (int row = length - rank; row >= 1; row -= ranks) {
      rows.push_back(row);
      b.push_back(row == length ? 1 : 0);
      for (int column = std::max(1, row - 1); column <= std::min(length, row + 1); ++column) {
        columns.push_back(column);
        values.push_back(column != row ? -1 : row == length ? 1 : 2);
      }
      starts.push_back(static_cast<int>(columns.size()) + 1);
    }
    local = std::ssize(rows);
    ASSERT_EQ(
        foxgrid_matrix_from_listed_rows(context, local, rows.data(), starts.data(), columns.data(),
                                        FOXGRID_INT32_FROM_1, values.data(), &matrix),
        FOXGRID_OK);
  }

  void TearDown() override {
    foxgrid_solver_destroy(solver);
    foxgrid_matrix_destroy(matrix);
    foxgrid_context_destroy(context);
  }

  int solve() {
    x.assign(local, 0);
    return foxgrid_solve(solver, local, 1, b.data(), x.data(), &result);
  }

  void expect_line(double first, double slope) {
    ASSERT_EQ(solve(), FOXGRID_OK) << foxgrid_message(context);
    for (std::int64_t i = 0; i < local; ++i) EXPECT_NEAR(x[i], first + slope * (rows[i] - 1), 1e-6);
  }

  void stiffen(double factor) {
    for (double& value : values) value *= factor;
    ASSERT_EQ(foxgrid_matrix_set_values(matrix, std::ssize(values), values.data()), FOXGRID_OK);
  }

  int rank = 0;
  std::int64_t local = 0;
  std::vector<int> rows;
  std::vector<int> starts{1};
  std::vector<int> columns;
  std::vector<double> values;
  std::vector<double> b;
  std::vector<double> x;
  foxgrid_context* context = nullptr;
  foxgrid_matrix* matrix = nullptr;
  foxgrid_solver* solver = nullptr;
  foxgrid_result result{};
};

TEST_F(CReuse, ValuesSupportsAndTolerancesChangeBetweenSolves) {
  const int first_row = 1;
  const int count = rank == 0 ? 1 : 0;
  double held = 0;
  ASSERT_EQ(foxgrid_set_supports(matrix, count, &first_row, FOXGRID_INT32_FROM_1, &held), 0);
  ASSERT_EQ(foxgrid_solver_create(matrix, "precond=amg", &solver), FOXGRID_OK);
  expect_line(0, 1);
  held = 3;
  ASSERT_EQ(foxgrid_set_support_values(solver, count, &held), FOXGRID_OK);
  double slope = 1;
  for (const int reuse : {FOXGRID_REUSE_KEEP, FOXGRID_REUSE_REFRESH, FOXGRID_REUSE_REBUILD}) {
    stiffen(2);
    ASSERT_EQ(foxgrid_solver_update_reusing(solver, matrix, reuse), FOXGRID_OK);
    EXPECT_EQ(foxgrid_solver_last_reuse(solver), reuse);
    expect_line(3, slope /= 2);
  }
  EXPECT_EQ(foxgrid_solver_update_reusing(solver, matrix, 9), FOXGRID_BAD_INPUT);
  ASSERT_EQ(foxgrid_set_tolerances(solver, 1e-8, 0, 0), FOXGRID_OK);
  EXPECT_EQ(solve(), FOXGRID_NOT_CONVERGED);
  ASSERT_EQ(foxgrid_set_tolerances(solver, 0, 1e3, -1), FOXGRID_OK);
  EXPECT_EQ(solve(), FOXGRID_OK);
  EXPECT_EQ(foxgrid_set_tolerances(solver, -1, 0, -1), FOXGRID_BAD_INPUT);
}

TEST_F(CReuse, APreconditionerComesFromAMatrixOrAnOperator) {
  // So small a matrix is its own coarsest level, which is solved exactly.
  foxgrid_solver* exact = nullptr;
  ASSERT_EQ(foxgrid_solver_create_preconditioned(matrix, matrix, "precond=amg", &exact), 0);
  stiffen(4);
  ASSERT_EQ(foxgrid_solver_update_preconditioner(exact, matrix, FOXGRID_REUSE_REFRESH), 0);
  std::vector<double> z(local);
  ASSERT_EQ(foxgrid_precondition(exact, local, 1, b.data(), z.data()), FOXGRID_OK);
  for (std::int64_t i = 0; i < local; ++i) EXPECT_NEAR(z[i], rows[i] / 4.0, 1e-9);

  std::pair data{exact, local};
  const auto apply = [](const double* r, double* to, void* given) {
    const auto [inner, count] = *static_cast<decltype(data)*>(given);
    EXPECT_EQ(foxgrid_precondition(inner, count, 1, r, to), FOXGRID_OK);
  };
  foxgrid_matrix* inverse = nullptr;
  ASSERT_EQ(foxgrid_matrix_from_operator(context, local, apply, &data, nullptr, &inverse), 0);
  ASSERT_EQ(foxgrid_solver_create_preconditioned(matrix, inverse, nullptr, &solver), FOXGRID_OK);
  expect_line(0.25, 0.25);
  EXPECT_EQ(result.iterations, 1);
  EXPECT_EQ(foxgrid_solve(solver, local - 1, 1, b.data(), x.data(), nullptr), FOXGRID_BAD_INPUT);
  EXPECT_THAT(foxgrid_message(context), HasSubstr("operator has"));
  EXPECT_EQ(foxgrid_matrix_set_values(inverse, 0, nullptr), FOXGRID_BAD_INPUT);
  foxgrid_matrix_destroy(inverse);
  foxgrid_solver_destroy(exact);
  EXPECT_EQ(foxgrid_solver_create_preconditioned(matrix, nullptr, "", &exact), FOXGRID_BAD_INPUT);
}

TEST_F(CReuse, AnAssemblerForListedRowsIsClearedBetweenSteps) {
  foxgrid_assembler* assembler = nullptr;
  ASSERT_EQ(foxgrid_assembler_for_listed_rows(context, local, rows.data(), FOXGRID_INT32_FROM_1,
                                              &assembler),
            FOXGRID_OK);
  ASSERT_EQ(foxgrid_solver_create(matrix, nullptr, &solver), FOXGRID_OK);
  foxgrid_add_element(assembler, -1, nullptr, FOXGRID_INT32_FROM_1, nullptr, nullptr);
  for (const double k : {2.0, 5.0}) {
    foxgrid_assembler_clear(assembler);
    for (const int row : rows) {
      foxgrid_add_element(assembler, 2, std::array{row - 1, row}.data(), FOXGRID_INT32_FROM_1,
                          std::array{k, -k, -k, k}.data(),
                          std::array{0.0, row == length ? 3.0 : 0.0}.data());
    }
    foxgrid_matrix_destroy(matrix);
    ASSERT_EQ(foxgrid_assemble(assembler, &matrix, local, b.data()), FOXGRID_OK);
    ASSERT_EQ(foxgrid_solver_update(solver, matrix), FOXGRID_OK) << foxgrid_message(context);
    expect_line(3 / k, 3 / k);
  }
  foxgrid_assembler_destroy(assembler);
}

}  // namespace
}  // namespace foxgrid::test
