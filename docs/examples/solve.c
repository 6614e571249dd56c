/* A string under a uniform load, -u'' = 8 with both ends held, from each rank's rows in CSR. */
#include <foxgrid/foxgrid.h>
#include <stdio.h>

enum { n = 199 };

int main(int argc, char** argv) {
  int rank = 0;
  int ranks = 0;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);

  const int first = n * rank / ranks;
  const int rows = n * (rank + 1) / ranks - first;
  int32_t starts[n + 1] = {0};
  int32_t columns[3 * n];
  double values[3 * n];
  double b[n];
  double u[n] = {0};
  for (int i = 0, entries = 0; i < rows; ++i) {
    for (int column = first + i - 1; column <= first + i + 1; ++column) {
      if (column < 0 || column >= n) continue;
      columns[entries] = column;
      values[entries++] = column == first + i ? 2 : -1;
    }
    starts[i + 1] = entries;
    b[i] = 8.0 / (n + 1) / (n + 1);
  }

  foxgrid_context* context = NULL;
  foxgrid_matrix* a = NULL;
  foxgrid_solver* solver = NULL;
  int code = foxgrid_context_create(MPI_COMM_WORLD, NULL, &context);
  if (code == FOXGRID_OK) {
    code =
        foxgrid_matrix_from_csr(context, rows, starts, columns, FOXGRID_INT32_FROM_0, values, &a);
  }
  if (code == FOXGRID_OK) code = foxgrid_solver_create(a, "rtol=1e-10", &solver);
  if (code == FOXGRID_OK) code = foxgrid_solve(solver, rows, 1, b, u, NULL);

  if (code != FOXGRID_OK) {
    if (rank == 0) fprintf(stderr, "%s\n", foxgrid_message(context));
  } else if (first <= n / 2 && n / 2 < first + rows) {
    printf("sag %.6f\n", u[n / 2 - first]);
  }
  foxgrid_solver_destroy(solver);
  foxgrid_matrix_destroy(a);
  foxgrid_context_destroy(context);
  MPI_Finalize();
  return code;
}
