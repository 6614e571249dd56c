#include <algorithm>

#include "bindings/c/handles.hpp"

using namespace foxgrid;
using namespace foxgrid::detail;

int foxgrid_assembler_create(foxgrid_context* context, int64_t rows,
                             foxgrid_assembler** assembler) {
  if (assembler != nullptr) *assembler = nullptr;
  if (context == nullptr) return FOXGRID_BAD_INPUT;
  return context->home->collective(
      [&] { require_pointer(assembler, "assembler"); },
      [&] {
        *assembler = new foxgrid_assembler{context->home, {*context->home->context, rows}};
      });
}

int foxgrid_assembler_for_listed_rows(foxgrid_context* context, int64_t local_rows,
                                      const void* rows, int index_type,
                                      foxgrid_assembler** assembler) {
  if (assembler != nullptr) *assembler = nullptr;
  if (context == nullptr) return FOXGRID_BAD_INPUT;
  IndexSpan listed;
  return context->home->collective(
      [&] {
        require_pointer(assembler, "assembler");
        listed = checked_indices(rows, local_rows, index_type, "rows");
      },
      [&] {
        *assembler = new foxgrid_assembler{context->home, {*context->home->context, listed}};
      });
}

void foxgrid_assembler_clear(foxgrid_assembler* assembler) {
  if (assembler == nullptr) return;
  assembler->assembler.clear();
  assembler->error = nullptr;
}

void foxgrid_add_element(foxgrid_assembler* assembler, int count, const void* unknowns,
                         int index_type, const double* matrix, const double* load) {
  if (assembler == nullptr || assembler->error) return;
  try {
    const IndexSpan rows = checked_indices(unknowns, count, index_type, "an element's unknowns");
    assembler->assembler.add(rows, checked_array(matrix, count, matrix != nullptr ? count : 0, ""),
                             checked_array(load, count, load != nullptr ? 1 : 0, ""));
  } catch (const Failure&) {
    assembler->error = std::current_exception();
  }
}

int foxgrid_assemble(foxgrid_assembler* assembler, foxgrid_matrix** matrix, int64_t local_rows,
                     double* load) {
  if (matrix != nullptr) *matrix = nullptr;
  if (assembler == nullptr) return FOXGRID_BAD_INPUT;
  Home& home = *assembler->home;
  return home.collective(
      [&] {
        require_pointer(matrix, "matrix");
        if (assembler->error) std::rethrow_exception(assembler->error);
      },
      [&] {
        SparseMatrix<double> made = assembler->assembler.matrix();
        if (Access::session(*home.context)->comm().any(load != nullptr)) {
          const std::vector<double> sums =
              assembler->assembler.load(load != nullptr ? local_rows : 0);
          std::copy(sums.begin(), sums.end(), load);
        }
        *matrix = new foxgrid_matrix{assembler->home, std::move(made)};
      });
}

void foxgrid_assembler_destroy(foxgrid_assembler* assembler) { delete assembler; }
