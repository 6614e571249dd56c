#include <fmt/core.h>

#include <cmath>
#include <limits>

#include "cli/commands.hpp"
#include "cli/inputs.hpp"
#include "cli/progress.hpp"
#include "cli/result.hpp"

namespace foxgrid::cli {
namespace {

struct Sizes {
  std::int64_t m;
  std::int64_t n;
  std::int64_t k;
};

// From the headers, so that a mismatch shows before the values are read.
Sizes product_sizes(const Input& a, const Input& b, const std::optional<Input>& c,
                    const GemmOptions& options) {
  const Sizes sizes{options.transpose_a ? a.cols() : a.rows(),
                    options.transpose_b ? b.rows() : b.cols(),
                    options.transpose_a ? a.rows() : a.cols()};
  const std::int64_t depth = options.transpose_b ? b.cols() : b.rows();
  if (sizes.k != depth) {
    refuse(fmt::format("size mismatch: A{} has {} columns, B{} has {} rows",
                       options.transpose_a ? " transposed" : "", sizes.k,
                       options.transpose_b ? " transposed" : "", depth));
  }
  if (c && (c->rows() != sizes.m || c->cols() != sizes.n)) {
    refuse(fmt::format("size mismatch: C is {} x {}, the product {} x {}", c->rows(), c->cols(),
                       sizes.m, sizes.n));
  }
  return sizes;
}

template <class T>
T scalar(const std::string& flag, double value) {
  const bool fits = std::abs(value) <= std::numeric_limits<T>::max() &&
                    (value == 0 || static_cast<T>(value) != 0);
  if (!fits) refuse(fmt::format("{} {} is beyond the range of f32", flag, value));
  return static_cast<T>(value);
}

[[noreturn]] void refuse_lone(const std::string& name) {
  refuse(fmt::format("gemm needs two inputs, A and B, or a file with both; {} holds one matrix",
                     name == "-" ? "standard input" : name));
}

void check_usage(const GemmArguments& arguments) {
  if (arguments.c && !arguments.beta) refuse("--c needs --beta, the factor of C");
  if (!arguments.c && arguments.beta.value_or(0) != 0)
    refuse("--beta needs --c, the matrix to add");
  require_one_standard_input({arguments.a, arguments.b, arguments.c});
}

// Such as "a 2x3 grid", or "2 layers of a 2x3 grid, with 1 rank idle".
std::string arrangement_text(const std::string& grid, int layers, int idle_ranks) {
  return fmt::format(
      "{}a {} grid{}", layers > 1 ? fmt::format("{} layers of ", layers) : "", grid,
      idle_ranks > 0 ? fmt::format(", with {} idle", counted(idle_ranks, "rank")) : "");
}

template <class T>
Outcome multiply(const Context& context, const CommonArguments& common,
                 const GemmArguments& arguments, Report& report) {
  check_usage(arguments);
  const T alpha = scalar<T>("--alpha", arguments.alpha);
  const T beta = scalar<T>("--beta", arguments.beta.value_or(0));
  GemmOptions options = arguments.options;
  options.layers = requested_layers(arguments);
  std::optional<Grid> wanted = requested_grid(common, context.ranks(), options.layers);
  if (wanted) {  // the matrices lie on the layers' grids, one above another
    options.layers = std::max(options.layers, 1);
    wanted->rows *= options.layers;
  }
  ResultSink sink(context, common, "c", Output::Content::matrix, report);

  // --format is A's. It also settles what the others are, if they could be two things.
  const auto open = [&](const std::string& role, const std::string& name, const InputOptions& how) {
    Input input = reading(role, report, [&] { return Input(context, name, how); });
    report.assume(input.notes());
    return input;
  };
  Input a_input = open("A", arguments.a,
                       {.format = common.format,
                        .symmetric = arguments.symmetric,
                        .if_in_doubt = arguments.b ? "" : "sized"});
  std::optional<Input> b_input;
  std::optional<Input> c_input;
  if (arguments.b) b_input = open("B", *arguments.b, {.if_in_doubt = common.format});
  if (arguments.c) c_input = open("C", *arguments.c, {.if_in_doubt = common.format});
  if (!b_input && (a_input.format() == "mtx" || a_input.format() == "generator"))
    refuse_lone(arguments.a);

  // A B that follows A has no size yet, and is taken to be square.
  Sizes sizes{a_input.rows(), a_input.cols(), 0};
  if (arguments.options.transpose_a) std::swap(sizes.m, sizes.n);
  sizes.k = sizes.n;
  if (b_input) sizes = product_sizes(a_input, *b_input, c_input, arguments.options);
  const Layout layout{
      .grid = wanted ? *wanted : choose_gemm_grid<T>(context, sizes.m, sizes.n, sizes.k, options)};
  const auto read = [&](const std::string& role, Input& input) {
    return reading(role, report, [&] { return input.read_dense<T>(layout); });
  };
  const DenseMatrix<T> a = read("A", a_input);
  if (!b_input) {
    b_input = reading("B", report, [&] { return a_input.companion(Input::Part::second); });
    if (!b_input) refuse_lone(arguments.a);
    sizes = product_sizes(a_input, *b_input, c_input, arguments.options);
  }
  const DenseMatrix<T> b = read("B", *b_input);
  DenseMatrix<T> c = beta != 0 ? read("C", *c_input) : report.timed(Phase::setup, [&] {
    return DenseMatrix<T>(context, sizes.m, sizes.n, layout);
  });

  const GemmResult result = report.timed(Phase::setup, [&] {
    ProgressDisplay display(report.shows_progress());
    options.monitor = [&](double share) {
      if (display.is_due()) display.show(share, "of the product");
    };
    return gemm(alpha, a, b, beta, c, options);
  });
  report.recount({result.seconds, result.traffic}, Phase::setup, Phase::compute);

  const double flops =
      alpha == 0 ? 0 : 2.0 * static_cast<double>(sizes.m * sizes.n) * static_cast<double>(sizes.k);
  const double gflops = flops > 0 ? flops / result.seconds * 1e-9 : 0;
  const std::string grid = fmt::format("{}x{}", result.grid.rows, result.grid.cols);
  const int idle_ranks = context.ranks() - result.grid.rows * result.grid.cols * result.layers;
  const std::string blas = options.same_bits ? "foxgrid" : context.resources().blas;
  report.set("m", sizes.m);
  report.set("n", sizes.n);
  report.set("k", sizes.k);
  report.set("grid", grid);
  report.set("layers", std::int64_t{result.layers});
  report.set("idle_ranks", std::int64_t{idle_ranks});
  report.set("gflops", gflops);
  report.set("precision", common.precision);
  report.set("blas", blas);
  report.line("product",
              fmt::format("{} x {} times {} x {}, in {}, on {}", sizes.m, sizes.k, sizes.k, sizes.n,
                          common.precision, arrangement_text(grid, result.layers, idle_ranks)));
  report.line("speed", fmt::format("{:.3g} GFLOP/s, with {}", gflops,
                                   options.same_bits ? "sums in ascending k" : blas));
  if (options.same_bits) {
    const std::string checksum =
        fmt::format("{:016x}", report.timed(Phase::setup, [&] { return c.checksum(); }));
    report.set("checksum", checksum);
    report.line("checksum", checksum);
  }
  if (result.unchecked_rows > 0 && !result.wrong()) {
    report.set("verified", false);
    report.note("verified", fmt::format("no: NaN or Inf in the inputs kept {} from being checked",
                                        counted(result.unchecked_rows, "row")));
  } else if (arguments.options.verify) {
    report.set("verified", !result.wrong());
    report.line("verified",
                fmt::format("{}: the largest error is {:.2g} times what rounding allows",
                            result.wrong() ? "no" : "yes", result.error_ratio));
  }
  if (result.wrong()) {
    sink.withhold();
    return {
        Exit::not_converged, "wrong",
        fmt::format("the product is wrong: it is off by {:.2g} times what rounding allows; look "
                    "for overflow, or try another BLAS",
                    result.error_ratio)};
  }
  sink.put(c, {{"a", arguments.a},
               {"b", arguments.b.value_or(arguments.a)},
               {"alpha", double{alpha}},
               {"beta", double{beta}},
               {"transpose_a", std::int64_t{arguments.options.transpose_a}},
               {"transpose_b", std::int64_t{arguments.options.transpose_b}},
               {"grid", grid}});
  return {};
}

}  // namespace

Outcome run(const Context& context, const CommonArguments& common, const GemmArguments& arguments,
            Report& report) {
  if (common.precision == "f32") return multiply<float>(context, common, arguments, report);
  return multiply<double>(context, common, arguments, report);
}

}  // namespace foxgrid::cli
