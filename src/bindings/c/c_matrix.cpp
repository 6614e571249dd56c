#include <algorithm>
#include <climits>

#include "bindings/c/handles.hpp"

using namespace foxgrid;
using namespace foxgrid::detail;

namespace {

// `rows` is empty where the ranks' rows follow one another.
int make_from_csr(foxgrid_context* context, int64_t local_rows, std::optional<const void*> rows,
                  const void* row_starts, const void* columns, int index_type, const double* values,
                  foxgrid_matrix** matrix) {
  if (matrix != nullptr) *matrix = nullptr;
  if (context == nullptr) return FOXGRID_BAD_INPUT;
  IndexSpan listed;
  IndexSpan starts;
  IndexSpan indices;
  std::span<const double> entries;
  return context->home->collective(
      [&] {
        require_pointer(matrix, "matrix");
        if (local_rows < 0) throw bad_input("a rank cannot have {} rows", local_rows);
        if (local_rows == 0) return;
        if (rows) listed = checked_indices(*rows, local_rows, index_type, "rows");
        starts = checked_indices(row_starts, local_rows + 1, index_type, "row_starts");
        const std::int64_t count = std::max<std::int64_t>(starts[local_rows], starts.base());
        indices = checked_indices(columns, count - starts.base(), index_type, "columns");
        entries = checked_array(values, indices.size(), 1, "values");
      },
      [&] {
        const Context& on = *context->home->context;
        SparseMatrix<double> made = rows
                                        ? SparseMatrix<double>(on, listed, starts, indices, entries)
                                        : SparseMatrix<double>(on, starts, indices, entries);
        *matrix = new foxgrid_matrix{context->home, std::move(made)};
      });
}

}  // namespace

int foxgrid_matrix_from_csr(foxgrid_context* context, int64_t local_rows, const void* row_starts,
                            const void* columns, int index_type, const double* values,
                            foxgrid_matrix** matrix) {
  return make_from_csr(context, local_rows, std::nullopt, row_starts, columns, index_type, values,
                       matrix);
}

int foxgrid_matrix_from_listed_rows(foxgrid_context* context, int64_t local_rows, const void* rows,
                                    const void* row_starts, const void* columns, int index_type,
                                    const double* values, foxgrid_matrix** matrix) {
  return make_from_csr(context, local_rows, rows, row_starts, columns, index_type, values, matrix);
}

int foxgrid_matrix_set_values(foxgrid_matrix* matrix, int64_t count, const double* values) {
  if (matrix == nullptr) return FOXGRID_BAD_INPUT;
  std::span<const double> given;
  return matrix->home->collective(
      [&] {
        require_entries(matrix);
        given = checked_array(values, count, 1, "values");
      },
      [&] { matrix->entries->set_values(given); });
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

int foxgrid_set_dofs(foxgrid_matrix* matrix, int64_t local_rows, const void* nodes,
                     const void* components, int index_type) {
  if (matrix == nullptr) return FOXGRID_BAD_INPUT;
  std::vector<Dof> dofs;
  return matrix->home->collective(
      [&] {
        const IndexSpan numbers = checked_indices(nodes, local_rows, index_type, "nodes");
        const IndexSpan kinds = checked_indices(components, local_rows, index_type, "components");
        for (std::int64_t row = 0; row < local_rows; ++row) {
          // The solver refuses what is out of range.
          const std::int64_t kind = std::clamp<std::int64_t>(kinds[row], INT_MIN + 1, INT_MAX);
          dofs.push_back({numbers[row] - numbers.base(), static_cast<int>(kind - kinds.base())});
        }
      },
      [&] {
        matrix->dofs = std::move(dofs);
        matrix->has_dofs = true;
      });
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
