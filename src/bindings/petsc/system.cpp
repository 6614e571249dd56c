#include "bindings/petsc/system.hpp"

#include <cmath>

namespace foxgrid::petsc {
namespace {

constexpr int largest_block = 32;  // that a solver takes

ContextOptions options_for(MPI_Comm comm, ContextOptions options) {
  int ranks = 0;
  int all_ranks = 0;
  MPI_Comm_size(comm, &ranks);
  MPI_Comm_size(PETSC_COMM_WORLD, &all_ranks);
  // The solvers of a job's parts, such as block Jacobi's, would each take all of a node's cores.
  if (options.threads == 0 && ranks < all_ranks) options.threads = 1;
  return options;
}

bool is_finite(Mat matrix) {
  PetscBool has_norm = PETSC_FALSE;
  check(MatHasOperation(matrix, MATOP_NORM, &has_norm));
  double norm = 0;
  if (has_norm == PETSC_TRUE) check(MatNorm(matrix, NORM_FROBENIUS, &norm));
  return std::isfinite(norm);
}

PetscInt local_rows(Mat matrix) {
  PetscInt rows = 0;
  check(MatGetLocalSize(matrix, &rows, nullptr));
  return rows;
}

struct Modes {
  std::vector<double> values;  // one after another
  int count = 0;
};

Modes near_null_space(Mat a, Mat p) {
  MatNullSpace space = nullptr;
  check(MatGetNearNullSpace(p, &space));
  if (space == nullptr) check(MatGetNearNullSpace(a, &space));
  if (space == nullptr) return {};
  PetscBool has_constant = PETSC_FALSE;
  PetscInt count = 0;
  const Vec* vectors = nullptr;
  check(MatNullSpaceGetVecs(space, &has_constant, &count, &vectors));
  Modes modes;
  if (has_constant == PETSC_TRUE) modes = {std::vector<double>(local_rows(p), 1), 1};
  for (Vec vector : std::span(vectors, count)) {
    const Entries<const double> entries(vector);
    modes.values.insert(modes.values.end(), entries.span().begin(), entries.span().end());
    ++modes.count;
  }
  return modes;
}

// It borrows the Mat.
MatrixFree<double> product_with(Mat matrix) {
  Vec right = nullptr;
  Vec left = nullptr;
  check(MatCreateVecs(matrix, &right, &left));
  const std::shared_ptr<_p_Vec> in = Owned<Vec>(right);
  const std::shared_ptr<_p_Vec> out = Owned<Vec>(left);
  return {local_rows(matrix), [matrix, in, out](std::span<const double> x, std::span<double> y) {
            std::ranges::copy(x, Entries<double>(in.get()).span().begin());
            check(MatMult(matrix, in.get(), out.get()));
            std::ranges::copy(Entries<const double>(out.get()).span(), y.begin());
          }};
}

}  // namespace

// Some programs read the options again before each solve.
void System::configure(const Settings& settings) {
  if (settings.given == settings_.given) return;
  settings_ = settings;
  solver_.reset();
  a_.forget();
  p_.forget();
  context_.reset();
}

void System::set_coordinates(int dimensions, std::span<const double> points) {
  dimensions_ = dimensions;
  points_.assign(points.begin(), points.end());
  solver_.reset();
}

void System::reset() {
  set_coordinates(0, {});
  a_.forget();
  p_.forget();
}

void System::follow(Mat a, Mat p, bool keeps_preconditioner) {
  if (!context_) context_.emplace(comm_of(a), options_for(comm_of(a), settings_.context));
  try {
    const Change of_a = a_.follow(*context_, a);
    const bool keeps = keeps_preconditioner && solver_ && of_a != Change::pattern;
    const Change of_p = p == a || !has_entries(p) ? p_.forget()
                        : keeps                   ? Change::none
                                                  : p_.follow(*context_, p);
    if (try_update(of_a, of_p, keeps ? Reuse::keep : settings_.reuse)) return;
    solver_.reset();
    make_solver(a, p);
  } catch (const Error&) {
    solver_.reset();
    if (is_finite(a) && is_finite(p)) throw;
  }
}

bool System::try_update(Change of_a, Change of_p, Reuse reuse) {
  if (!solver_ || of_a == Change::pattern || of_p == Change::pattern) return false;
  try {
    if (of_a == Change::values) solver_->update(*a_.get(), reuse);
    if (of_p == Change::values) solver_->update_preconditioner(*p_.get(), reuse);
    return true;
  } catch (const Error&) {
    return false;  // the values may suit another method, and else a new solver refuses them too
  }
}

void System::make_solver(Mat a, Mat p) {
  SolverOptions options = settings_.solver;
  PetscInt block = 1;
  check(MatGetBlockSize(p, &block));
  if (options.block_size == 0 && block > 1 && block <= largest_block)
    options.block_size = static_cast<int>(block);
  const std::vector<double> coordinates = node_coordinates(p, options.block_size);
  const Modes modes = near_null_space(a, p);
  const Structure structure{.coordinates = coordinates,
                            .dimensions = dimensions_,
                            .near_null_space = modes.values,
                            .modes = modes.count};
  const Preconditioning<double> source{.matrix = p_.get()};
  if (a_.get() == nullptr) {
    solver_.emplace(*context_, product_with(a), options, structure, source);
    return;
  }
  try {
    solver_.emplace(*a_.get(), options, structure, source);
  } catch (const Error& error) {
    // `auto` takes a triangular matrix for half of a symmetric one, but a Mat is what it says.
    if (options.method != Method::automatic || error.kind() != Error::Kind::input) throw;
    options.method = Method::gmres;
    solver_.emplace(*a_.get(), options, structure, source);
  }
}

// Axis after axis, with one point for each node.
std::vector<double> System::node_coordinates(Mat matrix, int block) const {
  if (dimensions_ == 0) return {};
  const std::int64_t points = std::ssize(points_) / dimensions_;
  int is_by_unknown = points == local_rows(matrix) ? 1 : 0;
  MPI_Allreduce(MPI_IN_PLACE, &is_by_unknown, 1, MPI_INT, MPI_MIN, comm_of(matrix));
  const std::int64_t step = is_by_unknown != 0 ? std::max(block, 1) : 1;
  std::vector<double> coordinates;
  for (int axis = 0; axis < dimensions_; ++axis) {
    for (std::int64_t point = 0; point < points; point += step)
      coordinates.push_back(points_[point * dimensions_ + axis]);
  }
  return coordinates;
}

// The solver's own verdict is on the matrix without its rows of the identity.
bool System::is_known_symmetric() const {
  return a_.get() != nullptr && solver_->setup().symmetric && solver_->setup().identity_rows == 0;
}

void System::require_symmetry() const {
  if (is_known_symmetric()) return;
  refuse(
      "the matrix is not known to be symmetric, so its transpose needs a set-up of its own; add "
      "-ksp_use_explicittranspose");
}

void System::view(PetscViewer viewer) const {
  if (!solver_) return check(PetscViewerASCIIPrintf(viewer, "  not set up\n"));
  const SolverSetup& setup = solver_->setup();
  const Resources resources = context_->resources();
  check(PetscViewerASCIIPrintf(viewer, "  foxgrid %s on %s, threads in a rank: %d\n",
                               version().c_str(), resources.device.c_str(), resources.threads));
  view_choice(viewer, "preconditioner", to_string(setup.options.preconditioner), setup.reason);
  if (setup.levels > 0) {
    check(PetscViewerASCIIPrintf(viewer, "  levels: %d, complexity: %.2f\n", setup.levels,
                                 setup.complexity));
  }
  check(PetscViewerASCIIPrintf(viewer, "  block size: %d, near-null modes: %d, last set-up: %s\n",
                               setup.options.block_size, setup.modes,
                               to_string(setup.reuse).c_str()));
}

}  // namespace foxgrid::petsc
