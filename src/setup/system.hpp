// A matrix that has been checked, scaled, reordered and put on the device, with its preconditioner.
#pragma once

#include <memory>
#include <optional>

#include "krylov/verdict.hpp"
#include "setup/caller_vectors.hpp"
#include "setup/callers_function.hpp"
#include "setup/ladder.hpp"
#include "setup/new_values.hpp"
#include "setup/nodes.hpp"
#include "setup/reuse_policy.hpp"

namespace foxgrid::detail {

// Where the preconditioner comes from, if not from the system's matrix. At most one may be given.
template <class T>
struct PreconditionerSource {
  const SystemMatrix<T>* matrix = nullptr;
  CallersFunction<T> function = {};
};

// The calls that change it are collective, and leave it as it was if they throw.
template <class T>
class System {
 public:
  // Collective. Refuses bad options, and a matrix that the method cannot work on. The structure is
  // in the order of the global numbers.
  System(Runtime& runtime, const SystemMatrix<T>& given, const SolverOptions& options,
         const Structure& structure, const PreconditionerSource<T>& source = {});
  System(const System&) = delete;
  System& operator=(const System&) = delete;
  ~System() = default;

  // New values on the same pattern: of the system's matrix, or of the preconditioner's own.
  void update(const GivenMatrix<T>& a, Reuse reuse);
  void update_preconditioner(const GivenMatrix<T>& p, Reuse reuse);
  void set_tolerances(double rtol, std::optional<double> atol,
                      std::optional<std::int64_t> max_iterations);
  void set_support_values(std::span<const double> values);

  // After an automatic update that has left room for a better preconditioner, the iterations that
  // a solve should give the present one.
  [[nodiscard]] std::optional<std::int64_t> patience() const;
  // Makes up for what an automatic update has put off, if anything.
  void renew_preconditioner(Reuse how);
  // Whether an automatic choice may still give way to a stronger one, and whether it should, if a
  // solve needs so many more iterations.
  [[nodiscard]] bool may_change_over() const;
  [[nodiscard]] bool should_change_over(double iterations);
  // Goes on to another automatic choice after a solve that has failed or given up. Returns false if
  // there is none.
  bool change_after(const ColumnResult& failure);
  // Makes the automatic choices that an earlier solve had come to, if it can.
  void catch_up(Method method, PreconditionerKind preconditioner);
  // A checkpoint of version 1 may hold x in an order that only the matrix can tell, so that is kept
  // until the first solve calls this.
  void settle_order_of_version_1(bool is_needed);
  // Of the system whose matrix the preconditioner is made from.
  [[nodiscard]] ReusePolicy& reuse_policy() { return other_ ? other_->policy_ : policy_; }

  [[nodiscard]] Runtime& runtime() const { return runtime_; }
  [[nodiscard]] const SolverSetup& setup() const { return setup_; }
  [[nodiscard]] const RowOrder& order() const { return order_; }
  // Empty unless it was needed, and could be made.
  [[nodiscard]] const std::optional<std::vector<std::int64_t>>& order_of_version_1() const {
    return order_of_version_1_;
  }
  // Null without any.
  [[nodiscard]] const Supports<T>* supports() const { return supports_.get(); }
  [[nodiscard]] CallerLayouts<T>& layouts() { return layouts_; }

  // Its `a` is the matrix times 2^exponent(), and its `m` is near that times
  // 2^preconditioner_exponent().
  [[nodiscard]] LinearSystem<T> equations() const;
  [[nodiscard]] int exponent() const { return exponent_; }
  [[nodiscard]] int preconditioner_exponent() const {
    return other_ ? other_->preconditioner_exponent_ : preconditioner_exponent_;
  }
  // Whether they are negated too.
  [[nodiscard]] bool is_negated() const { return is_negated_; }
  [[nodiscard]] bool is_preconditioner_negated() const {
    return other_ ? other_->is_preconditioner_negated_ : is_preconditioner_negated_;
  }
  // Changes whenever some memory of the equations has moved.
  [[nodiscard]] std::int64_t generation() const {
    return generation_ + (other_ ? other_->generation_ : 0);
  }
  [[nodiscard]] Criteria criteria(const IterativeMethod<T>& method) const;
  [[nodiscard]] bool is_triangular() const { return is_triangular_; }
  [[nodiscard]] Method requested_method() const { return requested_.method; }
  // Of the values, without the supports' rows and columns. No order or scaling changes it.
  [[nodiscard]] std::uint64_t checksum() const { return checksum_; }

 private:
  using Examined = detail::Examined<T>;

  [[nodiscard]] Examined examine(const SystemMatrix<T>& matrix,
                                 std::int64_t removed_nonzeros) const;
  [[nodiscard]] Examined examine_new_values(const RowMatrix<T>& a) const;
  // Only the lists that install() reads.
  void move_to_solver_order(Examined& examined) const;
  void pad(Scaling<T>& scaling) const;
  // Prepares the automatic choice. If that will probably be a factorization, a new order of the
  // rows would not repay its cost.
  bool expects_factor(const RowMatrix<T>& a, const Nodes& nodes, bool is_scattered);
  [[nodiscard]] bool may_coarsen() const;
  [[nodiscard]] bool may_choose_factor() const;
  [[nodiscard]] bool may_factor_dense(const MatrixProperties<T>& found) const;
  void prepare_choices(const SystemMatrix<T>& matrix, const Examined& examined, const Nodes& nodes);
  void choose_method(const SystemMatrix<T>& matrix, const Examined& examined, SolverSetup& setup);
  void change_over();
  void adopt_source(const SystemMatrix<T>& given, const Structure& structure,
                    const PreconditionerSource<T>& source);
  [[nodiscard]] Reuse decide(Reuse wanted, const Examined& examined) const;
  [[nodiscard]] SparseOperator<T>* operator_to_overwrite(const Examined& examined,
                                                         Reuse what) const;
  [[nodiscard]] SparseSystem<T> latest_matrix() const;
  [[nodiscard]] Breakdown by_user_rows(Breakdown found) const;
  void install(const SystemMatrix<T>& given, const Examined& examined, Reuse what);
  void install_as(const SystemMatrix<T>& matrix, const Examined& examined, Reuse what,
                  SolverSetup setup);
  void reinstall();

  Runtime& runtime_;
  SolverOptions requested_;  // complete, but for the automatic choices
  SolverSetup setup_;

  // What depends on the pattern alone.
  std::optional<std::uint64_t> pattern_hash_;
  MatrixKind kind_;
  std::unique_ptr<Supports<T>> supports_;
  RowOrder order_;
  std::optional<EvenNodes> nodes_of_version_1_;  // until its order is settled
  std::optional<std::vector<std::int64_t>> order_of_version_1_;
  CallerLayouts<T> layouts_;
  int block_ = 1;
  HostColumns modes_;
  std::unique_ptr<NewValues<T>> new_values_;  // from the first update on

  // What depends on the values.
  int exponent_ = 0;
  bool is_negated_ = false;
  bool may_be_definite_ = false;
  bool is_triangular_ = false;
  bool is_unevenly_scaled_ = false;
  // The user's first with a negative diagonal, if that keeps the method from starting.
  std::optional<std::int64_t> negative_row_;
  double least_diagonal_ = 0;
  std::uint64_t checksum_ = 0;
  std::shared_ptr<Operator<T>> a_;  // which multigrid may share
  std::unique_ptr<VendorOperator<T>> vendor_;
  Buffer<T> weights_;
  Buffer<T> equilibration_;
  // If a_ lacks the columns of the identity rows: the matrix with them, and those rows' diagonal.
  std::unique_ptr<Operator<T>> with_identity_columns_;
  Buffer<T> identity_diagonal_;
  std::int64_t generation_ = 0;

  std::unique_ptr<System> other_;  // of the preconditioner's own matrix, if it has one
  std::unique_ptr<MatrixPreconditioner<T>> m_;
  std::unique_ptr<MatrixPreconditioner<T>> jacobi_;  // weighs r.z, unless m_ is diagonal itself
  bool is_supplied_ = false;                         // whether m_ is the caller's or other_'s
  bool is_placeholder_ = false;  // whether a negative diagonal kept the wanted one from being made
  bool is_preconditioner_negated_ = false;
  bool has_put_off_renewal_ = false;
  int preconditioner_exponent_ = 0;
  ReusePolicy policy_;
  ChoiceHistory<T> history_;
  Ladder<T> ladder_{requested_, setup_, may_be_definite_, history_};
  Breakdown breakdown_;  // by the user's rows
  // Of the present values, if a solve may make another m_ from them.
  std::optional<Examined> latest_;
  std::optional<RowMatrix<T>> first_values_;  // in the solver's order, until there are new ones
  std::unique_ptr<SystemMatrix<T>> dense_values_;  // which become those if they are needed
};

}  // namespace foxgrid::detail
