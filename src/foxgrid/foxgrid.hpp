// The whole public API.
#pragma once

#include "foxgrid/array_files.hpp"
#include "foxgrid/assembler.hpp"
#include "foxgrid/context.hpp"
#include "foxgrid/dense_matrix.hpp"
#include "foxgrid/error.hpp"
#include "foxgrid/gemm.hpp"
#include "foxgrid/io.hpp"
#include "foxgrid/job_files.hpp"
#include "foxgrid/matrix_files.hpp"
#include "foxgrid/output.hpp"
#include "foxgrid/primitives.hpp"
#include "foxgrid/solver.hpp"
#include "foxgrid/sparse_matrix.hpp"
