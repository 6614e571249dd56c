#include "cli/system_input.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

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
  report.assume(matrix_.notes());
  if (rows() != matrix_.cols()) {
    refuse(fmt::format("the matrix must be square, but {} is {} x {}", arguments.matrix, rows(),
                       matrix_.cols()));
  }
  if (arguments.fixed) read_supports(*arguments.fixed);
  // A fixed unknown needs no equation.
  reading("the matrix", report, [&] { matrix_.require_enough_entries(support_count_); });
  if (rhs_) {
    Input loads = open_vectors("the right-hand side", *rhs_);
    loads_ = read_vectors("the right-hand side", loads);
    const auto has_own_loads = [&] { return loads.companion(Input::Part::rhs).has_value(); };
    if (loads_.columns > 1 && reading("the right-hand side", report, has_own_loads)) {
      report.assume({fmt::format("the loads are the {} columns of the matrix in {}, not its b",
                                 loads_.columns, *rhs_)});
    }
  }
  if (arguments.guess) guess_input_ = open_vectors("the guess", *arguments.guess);
  if (rhs_) read_guess();
  if (arguments.coords) {
    read_coordinates(reading("the coordinates", report, [&] {
      return Input(
          context, *arguments.coords,
          {.finite = true, .if_in_doubt = "table", .most_values = has_labels() ? 0 : 3 * rows()});
    }));
  }
  if (arguments.dofs) read_dofs(*arguments.dofs);
  if (arguments.near_null_space) read_near_null_space(*arguments.near_null_space);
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
  report_.assume(matrix_.notes());
  const std::string cases = counted(load_cases(), "load case");
  if (arguments_.rhs) return report_.line("b", fmt::format("{}: {}", *rhs_, cases));
  report_.note("b", rhs_ ? "no --rhs was given, so b is the one in the matrix's file: " + cases
                    : arguments_.fixed
                        ? "no --rhs was given, so b = A*1"
                        : "no --rhs was given, so b = A*1, and all ones is a solution");
}

template <class T>
Input SystemInput<T>::open_vectors(const std::string& role, const std::string& name) {
  Input input = reading(role, report_, [&] {
    return Input(context_, name, {.finite = true, .vector_length = rows()});
  });
  report_.assume(input.notes());
  check_length(role, name, input);
  return input;
}

template <class T>
void SystemInput<T>::check_length(const std::string& role, const std::string& name,
                                  const Input& input) const {
  const std::int64_t length = is_row(input) ? input.cols() : input.rows();
  if (length != rows()) {
    refuse(fmt::format("size mismatch: the matrix has {} rows, but {} {} has {} values{}", rows(),
                       role, name, length, columns_of(input) == 1 ? "" : " in a column"));
  }
  if (columns_of(input) == 0) refuse(fmt::format("{} {} has no columns", role, name));
}

template <class T>
template <class Value>
auto SystemInput<T>::read_vectors(const std::string& role, Input& input) -> Vectors<Value> {
  const Grid grid = is_row(input) ? Grid{1, context_.ranks()} : Grid{context_.ranks(), 1};
  const auto read = [&] { return input.read_dense<Value>({.grid = grid}).local_values(); };
  return {reading(role, report_, read), columns_of(input)};
}

// For when the loads are known, since it must have as many columns.
template <class T>
void SystemInput<T>::read_guess() {
  if (!guess_input_) return;
  if (columns_of(*guess_input_) != loads_.columns) {
    refuse(fmt::format("size mismatch: the guess has {}, the right-hand side {}",
                       counted(columns_of(*guess_input_), "column"), loads_.columns));
  }
  guess_ = read_vectors("the guess", *guess_input_);
  guess_input_.reset();
}

// A row for each node, or a column. Where the rows have labels, a node's number may come first.
template <class T>
void SystemInput<T>::read_coordinates(Input input) {
  if (arguments_.coords) report_.assume(input.notes());
  const bool starts_with_numbers = has_labels() && input.cols() == 4 && input.rows() > 3;
  const bool by_columns = input.cols() > 3 && !starts_with_numbers;
  if (by_columns && input.rows() > 3) {
    refuse(fmt::format("the coordinates need 1 to 3 columns, but they are {} x {}", input.rows(),
                       input.cols()));
  }
  const std::int64_t nodes = by_columns ? input.cols() : input.rows();
  if (nodes > rows() && rows() > 0 && !has_labels()) {
    refuse(fmt::format("size mismatch: the matrix has {} rows, but the coordinates are of {} nodes",
                       rows(), nodes));
  }
  dimensions_ =
      starts_with_numbers ? 3 : static_cast<int>(by_columns ? input.rows() : input.cols());
  const Grid grid = by_columns ? Grid{1, context_.ranks()} : Grid{context_.ranks(), 1};
  reading("the coordinates", report_, [&] {
    const DenseMatrix<double> table = input.read_dense<double>({.grid = grid});
    coordinates_ = table.local_values();
    nodes_ = {nodes};
    if (starts_with_numbers) {
      nodes_->numbers = whole_numbers(std::span(coordinates_).first(table.local_rows()), table,
                                      "the node's number");
      coordinates_.erase(coordinates_.begin(), coordinates_.begin() + table.local_rows());
    } else if (std::optional<Input> numbers = input.companion(Input::Part::labels)) {
      const std::vector<double> values = numbers->read_dense<double>({.grid = grid}).local_values();
      nodes_->numbers.emplace(values.begin(), values.end());
    }
  });
  if (!by_columns) return;
  const std::vector<double> by_nodes = coordinates_;
  for (std::size_t e = 0; e < by_nodes.size(); ++e) {
    coordinates_[e % dimensions_ * (by_nodes.size() / dimensions_) + e / dimensions_] = by_nodes[e];
  }
}

template <class T>
void SystemInput<T>::read_dofs(const std::string& name) {
  reading("the dofs", report_, [&] {
    Input input(context_, name,
                {.finite = true, .if_in_doubt = "table", .most_values = 2 * rows()});
    report_.assume(input.notes());
    dofs_ = labels_.emplace(context_, std::move(input), name, rows()).dofs(nodes_);
  });
}

// Nobody asked for these labels, so a solve goes on without what they cannot give.
template <class T>
void SystemInput<T>::use_own_labels() {
  auto own = reading("the labels", report_, [&] { return matrix_.companion(Input::Part::labels); });
  if (!own || own->cols() != 2) return;
  try {
    dofs_ = labels_.emplace(context_, std::move(*own), arguments_.matrix, rows()).dofs(nodes_);
  } catch (const Error& error) {
    if (error.kind() != Error::Kind::input) throw;
    report_.assume({fmt::format("{}, so the preconditioner is made without the labels{}",
                                error.what(), nodes_ ? " and the coordinates" : "")});
    coordinates_.clear();
    dimensions_ = 0;
  }
}

template <class T>
void SystemInput<T>::read_near_null_space(const std::string& name) {
  const std::string role = "the near-null space";
  Input input = open_vectors(role, name);
  constexpr std::int64_t most_modes = 32;
  if (columns_of(input) > most_modes) {
    refuse(fmt::format("{} {} has {} columns, but may have at most {}", role, name,
                       columns_of(input), most_modes));
  }
  modes_ = read_vectors<double>(role, input);
}

template <class T>
void SystemInput<T>::read_supports(const std::string& name) {
  constexpr std::int64_t most_lines_per_unknown = 16;  // it is listed for each face that it is on
  Input input = reading("the supports", report_, [&] {
    return Input(context_, name,
                 {.finite = true,
                  .if_in_doubt = "table",
                  .most_values = 2 * most_lines_per_unknown * rows()});
  });
  report_.assume(input.notes());
  if (input.cols() != 2) {
    refuse(fmt::format("a line of {} needs an unknown and its value, but has {}", name,
                       counted(input.cols(), "number")));
  }
  const DenseMatrix<double> table = reading("the supports", report_, [&] {
    return input.read_dense<double>({.grid = {context_.ranks(), 1}});
  });
  support_count_ = table.rows();
  const std::vector<double> values = table.local_values();
  std::int64_t first_bad = table.rows();
  for (std::int64_t i = 0; i < table.local_rows(); ++i) {
    if (values[i] != std::floor(values[i]) || values[i] < 1 ||
        values[i] > static_cast<double>(rows())) {
      first_bad = std::min(first_bad, table.global_row(i));
    } else {
      supports_.push_back(
          {static_cast<std::int64_t>(values[i]) - 1, values[table.local_rows() + i]});
    }
  }
  MPI_Allreduce(MPI_IN_PLACE, &first_bad, 1, MPI_INT64_T, MPI_MIN, MPI_COMM_WORLD);
  if (first_bad < table.rows()) {
    refuse(fmt::format("support {} of {} names no unknown: they are the whole numbers from 1 to {}",
                       first_bad + 1, name, rows()));
  }
}

template <class T>
void SystemInput<T>::complete() {
  if (!rhs_) {
    const std::string role = "the right-hand side";
    auto own = reading(role, report_, [&] { return matrix_.companion(Input::Part::rhs); });
    if (own) {
      rhs_ = arguments_.matrix;
      check_length(role, "in " + *rhs_, *own);
      loads_ = read_vectors(role, *own);
    }
    read_guess();
  }
  if (!arguments_.coords) {
    auto own = reading("the coordinates", report_,
                       [&] { return matrix_.companion(Input::Part::coordinates); });
    const auto follows_rows = [&](std::int64_t nodes) {
      const int block = arguments_.solver.block_size;
      return rows() % nodes == 0 && (block == 0 || block * nodes == rows());
    };
    if (own && own->cols() <= 3 && own->rows() > 0 && (labels_ || follows_rows(own->rows()))) {
      read_coordinates(std::move(*own));
      if (labels_) dofs_ = reading("the dofs", report_, [&] { return labels_->dofs(nodes_); });
    }
  }
  if (!labels_) use_own_labels();
  if (!arguments_.guess) {
    const Layout layout{.grid = {context_.ranks(), 1}};
    guess_.values = DenseMatrix<T>(context_, rows(), load_cases(), layout).local_values();
  }
  if (!rhs_) loads_.values.assign(guess_.values.size(), 1);
}

template class SystemInput<float>;
template class SystemInput<double>;

}  // namespace foxgrid::cli
