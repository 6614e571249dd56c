#include "cli/system_input.hpp"

#include <fmt/core.h>

namespace foxgrid::cli {

template <class T>
SystemInput<T>::SystemInput(const Context& context, const CommonArguments& common,
                            const SolveArguments& arguments, Report& report)
    : context_(context),
      arguments_(arguments),
      report_(report),
      matrix_(reading("the matrix", report,
                      [&] {
                        return Input(context, arguments.matrix,
                                     {.format = common.format,
                                      .symmetric = arguments.symmetric,
                                      .finite = true,
                                      .system = true});
                      })),
      rhs_(arguments.rhs) {
  if (rows() != matrix_.cols()) {
    refuse(fmt::format("the matrix must be square, but {} is {} x {}", arguments.matrix, rows(),
                       matrix_.cols()));
  }
  if (rhs_) loads_ = read_vectors("the right-hand side", *rhs_);
  if (arguments.guess) guess_ = read_vectors("the guess", *arguments.guess);
  if (rhs_) check_guess();
}

template <class T>
bool SystemInput<T>::is_sparse() const {
  return arguments_.layout == "auto" ? matrix_.is_sparse() : arguments_.layout == "sparse";
}

template <class T>
SparseMatrix<T> SystemInput<T>::read_sparse() {
  auto a = reading("the matrix", report_, [&] { return matrix_.read_sparse<T>(); });
  complete();
  return a;
}

template <class T>
DenseMatrix<T> SystemInput<T>::read_dense(Grid grid) {
  auto a = reading("the matrix", report_, [&] { return matrix_.read_dense<T>({.grid = grid}); });
  complete();
  return a;
}

template <class T>
void SystemInput<T>::describe() const {
  for (const std::string& note : matrix_.notes()) report_.note("assumed", note);
  for (const std::string& note : notes_) report_.note("assumed", note);
  const std::string cases = counted(load_cases(), "load case");
  if (arguments_.rhs) return report_.line("b", fmt::format("{}: {}", *rhs_, cases));
  report_.note("b", rhs_ ? "no --rhs was given, so b is the one in the matrix's file: " + cases
                         : "no --rhs was given, so b = A*1, and all ones is a solution");
}

template <class T>
auto SystemInput<T>::read_vectors(const std::string& role, const std::string& name) -> Vectors {
  Input input = reading(role, report_, [&] {
    return Input(context_, name, {.finite = true, .vector_length = rows()});
  });
  for (const std::string& note : input.notes()) notes_.push_back(note);
  return read_vectors(role, name, input);
}

// One row of the right length is a column.
template <class T>
auto SystemInput<T>::read_vectors(const std::string& role, const std::string& name, Input& input)
    -> Vectors {
  const bool is_row = input.rows() == 1 && rows() != 1;
  const std::int64_t length = is_row ? input.cols() : input.rows();
  if (length != rows()) {
    refuse(fmt::format("size mismatch: the matrix has {} rows, but {} {} has {} values{}", rows(),
                       role, name, length, is_row || input.cols() == 1 ? "" : " in a column"));
  }
  if (input.cols() == 0 && !is_row) refuse(fmt::format("{} {} has no columns", role, name));
  const Grid grid = is_row ? Grid{1, context_.ranks()} : Grid{context_.ranks(), 1};
  const auto read = [&] { return input.read_dense<T>({.grid = grid}).local_values(); };
  return {reading(role, report_, read), is_row ? 1 : input.cols()};
}

template <class T>
void SystemInput<T>::complete() {
  if (!rhs_) {
    const std::string role = "the right-hand side";
    auto own = reading(role, report_, [&] { return matrix_.companion(Input::Part::rhs); });
    if (own) {
      rhs_ = arguments_.matrix;
      loads_ = read_vectors(role, "in " + *rhs_, *own);
    }
    check_guess();
  }
  if (!arguments_.guess) {
    const Layout layout{.grid = {context_.ranks(), 1}};
    guess_.values = DenseMatrix<T>(context_, rows(), load_cases(), layout).local_values();
  }
  if (!rhs_) loads_.values.assign(guess_.values.size(), 1);
}

template <class T>
void SystemInput<T>::check_guess() const {
  if (!arguments_.guess || guess_.columns == loads_.columns) return;
  refuse(fmt::format("size mismatch: the guess has {}, the right-hand side {}",
                     counted(guess_.columns, "column"), loads_.columns));
}

template class SystemInput<float>;
template class SystemInput<double>;

}  // namespace foxgrid::cli
