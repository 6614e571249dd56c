#include <algorithm>

#include "bindings/handles.hpp"

using namespace foxgrid;
using namespace foxgrid::detail;

int foxgrid_matrix_from_csr(foxgrid_context* context, int64_t local_rows, const void* row_starts,
                            const void* columns, int index_type, const double* values,
                            foxgrid_matrix** matrix) {
  if (matrix != nullptr) *matrix = nullptr;
  if (context == nullptr) return FOXGRID_BAD_INPUT;
  IndexSpan starts;
  IndexSpan indices;
  std::span<const double> entries;
  return context->home->collective(
      [&] {
        require_pointer(matrix, "matrix");
        if (local_rows < 0) throw bad_input("a rank cannot have {} rows", local_rows);
        if (local_rows == 0) return;
        starts = checked_indices(row_starts, local_rows + 1, index_type, "row_starts");
        const std::int64_t count = std::max<std::int64_t>(starts[local_rows], starts.base());
        indices = checked_indices(columns, count - starts.base(), index_type, "columns");
        entries = checked_array(values, indices.size(), 1, "values");
      },
      [&] {
        SparseMatrix<double> made(*context->home->context, starts, indices, entries);
        *matrix = new foxgrid_matrix{context->home, std::move(made)};
      });
}

int foxgrid_matrix_from_operator(foxgrid_context* context, int64_t local_rows,
                                 void (*multiply)(const double*, double*, void*), void* data,
                                 const double* diagonal, foxgrid_matrix** matrix) {
  if (matrix != nullptr) *matrix = nullptr;
  if (context == nullptr) return FOXGRID_BAD_INPUT;
  std::unique_ptr<foxgrid_matrix> made;
  return context->home->collective(
      [&] {
        require_pointer(matrix, "matrix");
        if (multiply == nullptr) throw bad_input("multiply is NULL");
        if (local_rows < 0) throw bad_input("a rank cannot have {} rows", local_rows);
        made = std::make_unique<foxgrid_matrix>(foxgrid_matrix{context->home});
        if (diagonal != nullptr) made->diagonal.assign(diagonal, diagonal + local_rows);
        made->product = {.local_rows = local_rows,
                         .multiply = [=](auto x, auto y) { multiply(x.data(), y.data(), data); },
                         .diagonal = made->diagonal};
      },
      [&] { *matrix = made.release(); });
}

void foxgrid_matrix_destroy(foxgrid_matrix* matrix) { delete matrix; }

namespace {

int set_columns(Home& home, std::int64_t rows, int columns, const double* values,
                std::string_view name, std::vector<double>& kept, int& kept_columns) {
  std::vector<double> copy;
  return home.collective(
      [&] {
        const std::span<const double> given = checked_array(values, rows, columns, name);
        copy.assign(given.begin(), given.end());
      },
      [&] {
        kept = std::move(copy);
        kept_columns = columns;
      });
}

}  // namespace

int foxgrid_set_coordinates(foxgrid_matrix* matrix, int64_t local_nodes, int dimensions,
                            const double* coordinates) {
  if (matrix == nullptr) return FOXGRID_BAD_INPUT;
  return set_columns(*matrix->home, local_nodes, dimensions, coordinates, "coordinates",
                     matrix->coordinates, matrix->dimensions);
}

int foxgrid_set_near_null_space(foxgrid_matrix* matrix, int64_t local_rows, int modes,
                                const double* vectors) {
  if (matrix == nullptr) return FOXGRID_BAD_INPUT;
  return set_columns(*matrix->home, local_rows, modes, vectors, "vectors", matrix->near_null_space,
                     matrix->modes);
}

int foxgrid_set_supports(foxgrid_matrix* matrix, int64_t count, const void* unknowns,
                         int index_type, const double* values) {
  if (matrix == nullptr) return FOXGRID_BAD_INPUT;
  std::vector<Support> supports;
  return matrix->home->collective(
      [&] {
        const IndexSpan held = checked_indices(unknowns, count, index_type, "unknowns");
        for (const double value : checked_array(values, count, 1, "values")) {
          supports.push_back({held[std::ssize(supports)] - held.base(), value});
        }
      },
      [&] { matrix->supports = std::move(supports); });
}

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
