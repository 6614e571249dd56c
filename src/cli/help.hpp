// The parts of --help that belong to no one option.
#pragma once

namespace foxgrid::cli {

inline constexpr const char* matrices_help = R"(
Inputs are Matrix Market, Harwell-Boeing, PETSc, HDF5 (FILE.h5:/path), .mat, .npy, .npz, CSV and
other tables, and the exports of Octave, hypre, AMGX, Abaqus and CalculiX; compressed or in a
.tar.gz too; - for standard input; or generators:
  gen:poisson2d:N   gen:poisson3d:N or NXxNYxNZ   gen:elasticity3d:NXxNYxNZ
  gen:random:MxN[:SEED]   gen:iota:N[:TYPE]
Outputs end in .h5, .mtx, .mtx.gz, .npy, .npz, .petsc or .csv; FILE.h5:/path adds a dataset;
- is standard output.
)";

inline constexpr const char* arrays_help = R"(
Inputs are text (compressed too), .npy, HDF5 (FILE.h5:/path), one row or column in any matrix
format, - for standard input, or the generators gen:iota:N[:TYPE] and gen:random:Nx1[:SEED].
Outputs end in .txt, .csv, .mtx (each with .gz too), .npy, .petsc or .h5; FILE.h5:/path adds a
dataset; - is standard output.
)";

inline constexpr const char* exit_help =
    "Exit codes: 0 done, 1 not converged or wrong, 2 bad usage or input, 3 the machine,\n"
    "75 interrupted with a checkpoint.";

inline constexpr const char* solve_examples = R"(
  mpirun -n 4 foxgrid solve K.mtx --rhs f.mtx -o u.h5
  foxgrid solve gen:elasticity3d:40x4x4 --rtol 1e-10 --history residuals.csv
  foxgrid solve A.mtx --method jacobi --json)";

inline constexpr const char* gemm_examples = R"(
  mpirun -n 6 foxgrid gemm A.mtx B.mtx -o C.h5 --verify
  foxgrid gemm gen:random:2000x2000:1 gen:random:2000x2000:2 --precision f32
  mpirun -n 4 foxgrid gemm A.mtx B.mtx --transpose-a --beta 1 --c C.mtx --grid 2x2 -o D.mtx)";

inline constexpr const char* scan_examples = R"(
  foxgrid scan gen:iota:10
  mpirun -n 4 foxgrid scan counts.txt --exclusive -o offsets.npy)";

inline constexpr const char* select_examples = R"(
  foxgrid select counts.txt --if gt:0 -o positive.txt
  foxgrid select counts.txt --unique)";

inline constexpr const char* partition_examples = R"(
  foxgrid partition counts.txt --flags mask.txt -o sorted.h5
  foxgrid partition gen:random:1000x1 --if lt:-0.5 --if lt:0.5 -o low.npy -o mid.npy -o high.npy)";

inline constexpr const char* convert_examples = R"(
  mpirun -n 4 foxgrid convert K.mtx K.h5
  foxgrid convert A.npy A.npz --layout csr)";

inline constexpr const char* info_examples = R"(
  foxgrid info K.mtx --plot K.png)";

inline constexpr const char* devices_examples = R"(
  mpirun -n 4 foxgrid devices)";

inline constexpr const char* bench_examples = R"(
  foxgrid bench solve gen:poisson3d:100
  foxgrid bench select --type u8 --count 1000000)";

}  // namespace foxgrid::cli
