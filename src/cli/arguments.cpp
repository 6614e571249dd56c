#include "cli/arguments.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <vector>

#include "api/option_table.hpp"
#include "cli/options.hpp"

namespace foxgrid::cli {
namespace {

void add_format(Options& options, CommonArguments& common) {
  options.text("--format", "NAME", common.format, "Of the matrix (found from its content)");
}

void add_matrix_files(Options& options, CommonArguments& common) {
  options.text("-o,--output", "FILE", common.output,
               "Where the result goes; without it, a small one is printed");
  options.choice("--precision", common.precision, {"f64", "f32"}, "Of all values (f64)");
  options.text("--grid", "PxQ", common.grid,
               "The process grid of dense matrices (the one with the least traffic)");
  add_format(options, common);
}

void add_common(Options& options, CommonArguments& common) {
  options.flag("--json", common.json, "Print one JSON object instead of the summary");
  options.flag("--quiet", common.quiet, "Print no summary and no progress");
  NamedOptions named{options};
  detail::declare_options(named, common.context);
}

void add_solve(Options& options, SolveArguments& solve) {
  options.text("MATRIX", "FILE", solve.matrix, "The matrix A")->required();
  options.text("--rhs", "FILE", solve.rhs, "b; each column is a load case (A times ones)");
  options.text("--guess", "FILE", solve.guess, "Where x starts (zero)");
  NamedOptions named{options};
  detail::declare_options(named, solve.solver);
  options.text("--coords", "FILE", solve.coords,
               "A row for each node, for amg (those in A's file)");
  options.text("--dofs", "FILE", solve.dofs,
               "A line for each row: its node and its component, from 1 (those in A's file)");
  options.text("--near-null-space", "FILE", solve.near_null_space,
               "A column for each mode, for amg (the rigid-body modes)");
  options.text("--fixed", "FILE", solve.fixed,
               "Supports, a line each: the unknown (from 1) and its value");
  options.text("--reactions", "FILE", solve.reactions,
               "Write each support's unknown and its force");
  options.text("--history", "FILE", solve.history, "Write each iteration's residual, as CSV");
  options
      .text("--checkpoint", "FILE", solve.checkpoints.path,
            "Save the state there on SIGUSR1 or SIGTERM, and exit with 75")
      ->check(
          [](const std::string& name) { return std::string(name.empty() ? "needs a file" : ""); });
  options.number<std::int64_t>("--checkpoint-every", solve.checkpoints.every,
                               "Save it after so many iterations too", 1);
  options.flag("--resume", solve.checkpoints.resume, "Go on from the checkpoint, if there is one");
  options.flag("--symmetric", solve.symmetric, "Mirror a matrix file that holds one triangle");
  options.choice("--layout", solve.layout, {"auto", "sparse", "dense"},
                 "How to hold A (as its file does)");
}

// These options were CG's before there was a choice of method, and still ask for it.
Method default_method(const Options& given, Preconditioner preconditioner) {
  const bool is_of_cg =
      preconditioner >= Preconditioner::none && preconditioner <= Preconditioner::amg;
  return is_of_cg || given.has("--kernel") || given.has("--iterations") ? Method::cg
                                                                        : Method::automatic;
}

void add_gemm(Options& options, GemmArguments& gemm) {
  options.text("A", "FILE", gemm.a, "The left factor")->required();
  options.text("B", "FILE", gemm.b, "The right factor (what follows A in its file)");
  options.number<double>("--alpha", gemm.alpha, "The factor of AB (1)");
  options.number<double>("--beta", gemm.beta, "The factor of C; 0 ignores its values");
  options.text("--c", "FILE", gemm.c, "The matrix C to add");
  options.flag("--transpose-a", gemm.options.transpose_a, "Use the transpose of A");
  options.flag("--transpose-b", gemm.options.transpose_b, "Use the transpose of B");
  options.flag("--verify", gemm.options.verify, "Check the product on random vectors");
  options.flag("--same-bits", gemm.options.same_bits,
               "Give C the same bits on any ranks, grid, threads and device");
  options.text("--layers", "auto|C", gemm.layers, "Copies of the grid that share k (auto)");
  options.flag("--symmetric", gemm.symmetric, "Mirror a file A that holds one triangle");
}

std::vector<std::string> item_types() {
  return {"i8", "i16", "i32", "i64", "u8", "u16", "u32", "u64", "f32", "f64"};
}

void add_array_files(Options& options, ArrayFiles& files, ArrayFileOptions& file, bool has_groups) {
  options.text("FILE", "FILE", files.input, "The items")->required();
  options.list("-o,--output", "FILE", files.outputs,
               has_groups ? "One for each group, or one for the groups in turn"
                          : "Where the result goes; without it, a small one is printed");
  options.text("--format", "NAME", file.format, "Of FILE (found from its content)");
  options.choice("--type", file.type, item_types(),
                 "Of a text's numbers (i64, u64 or f64, as they need)");
  options.number<std::int64_t>("--batch", file.batch,
                               "Items that a rank holds at once (what suits the caches)", 1);
}

void add_scan(Options& options, ScanArguments& scan) {
  add_array_files(options, scan.files, scan.options.file, false);
  options.choice("--op", scan.options.op, {"sum", "prod", "min", "max"}, "The operator (sum)");
  options.flag("--exclusive", scan.options.exclusive, "Leave each item out of its own value");
  options.choice("--algorithm", scan.options.algorithm, {"auto", "tree"},
                 "One pass, or two sweeps of a tree; the bits are the same (auto)");
}

void add_select(Options& options, SelectArguments& select) {
  add_array_files(options, select.files, select.options.file, select.keeps_rest);
  options.list("--if", "TEST", select.options.tests,
               fmt::format("gt:V, ge:V, lt:V, le:V, eq:V, ne:V or finite{}",
                           select.keeps_rest ? "; a second splits the rest" : ""));
  options.text("--flags", "FILE", select.options.flags, "One for each item; any but 0 selects");
  if (select.keeps_rest) return;
  options.flag("--unique", select.options.unique, "Drop an item that equals the one before it");
}

void add_convert(Options& options, ConvertArguments& convert, CommonArguments& common) {
  options.text("IN", "FILE", convert.input, "The matrix")->required();
  options.text("OUT", "FILE", common.output, "Its extension names the format")->required();
  options.choice("--layout", convert.layout, {"auto", "dense", "coo", "csr"},
                 "Of OUT (dense or sparse as IN is, if the format allows)");
  options.flag("--symmetric", convert.symmetric, "Mirror a file that holds one triangle");
  add_format(options, common);
}

void add_info(Options& options, InfoArguments& info, CommonArguments& common) {
  options.text("FILE", "FILE", info.input, "The matrix")->required();
  options.text("--plot", "FILE", info.plot, "Draw the sparsity pattern, as a .png");
  options.flag("--symmetric", info.symmetric, "Mirror a file that holds one triangle");
  add_format(options, common);
}

void check_plot_name(const std::string& name) {
  if (lower_case(name).ends_with(".png")) return;
  refuse(fmt::format("--plot draws a PNG, so its name must end in .png, unlike '{}'", name));
}

void add_bench(Options& options, BenchArguments& bench, CommonArguments& common) {
  options
      .choice("KERNEL", bench.kernel,
              {"solve", "gemm", "scan", "select", "partition", "load", "network"},
              "What to time; load is the plain copy that limits scan, select and partition")
      ->required();
  options.text("MATRIX", "FILE", bench.input,
               "For solve (gen:poisson3d:100); for network, to predict its best rank count");
  options.number<std::int64_t>(
      "--count", bench.count,
      "Items over all ranks (2^26); gemm's n (4096); the network's longest message (2^24 bytes)",
      1);
  options.number<std::int64_t>("--iterations", bench.iterations, "In each run of solve (128)", 1);
  options.choice("--layout", bench.layout, {"auto", "sparse", "dense"},
                 "How solve holds A: CG is timed if sparse, Jacobi if dense (as its file does)");
  options.choice("--type", bench.type, item_types(), "Of the items (i32)");
  options.choice("--precision", common.precision, {"f64", "f32"}, "Of solve and gemm (f64)");
  options.number<int>("--repeats", bench.repeats, "Timed runs, after one to warm up (7)", 1);
}

}  // namespace

std::string lower_case(std::string text) {
  std::transform(text.begin(), text.end(), text.begin(),
                 [](unsigned char c) { return std::tolower(c); });
  return text;
}

void refuse(const std::string& message) { throw Error(Error::Kind::input, message); }

Arguments parse_arguments(int argc, const char* const* argv) {
  CLI::App app("Multiplies matrices, solves linear systems and scans arrays over MPI ranks.",
               "foxgrid");
  app.set_version_flag("--version", "foxgrid " + version());
  app.require_subcommand(0, 1);
  app.get_formatter()->column_width(34);
  app.footer(
      fmt::format("Examples:{}{}{}{}{}{}{}{}{}\n\nfoxgrid SUBCOMMAND --help lists the options.",
                  solve_examples, gemm_examples, scan_examples, select_examples, partition_examples,
                  convert_examples, info_examples, devices_examples, bench_examples));
  CommonArguments common;
  SolveArguments solve;
  Options solve_options(app, "solve", "Solve A x = b", solve_examples, matrices_help);
  add_solve(solve_options, solve);
  add_matrix_files(solve_options, common);
  GemmArguments gemm;
  Options gemm_options(app, "gemm", "Compute alpha A B + beta C by Fox's algorithm", gemm_examples,
                       matrices_help);
  add_gemm(gemm_options, gemm);
  add_matrix_files(gemm_options, common);
  ScanArguments scan;
  Options scan_options(app, "scan", "Compute running sums, products, minima or maxima",
                       scan_examples, arrays_help);
  add_scan(scan_options, scan);
  SelectArguments select;
  Options select_options(app, "select", "Keep some items, in their order", select_examples,
                         arrays_help);
  add_select(select_options, select);
  SelectArguments partition{.keeps_rest = true};
  Options partition_options(app, "partition",
                            "Split items into two or three groups, each in its order",
                            partition_examples, arrays_help);
  add_select(partition_options, partition);
  ConvertArguments convert;
  Options convert_options(app, "convert", "Write a matrix in another format or layout",
                          convert_examples, matrices_help);
  add_convert(convert_options, convert, common);
  InfoArguments info;
  Options info_options(app, "info", "Describe a matrix, and recommend a method", info_examples,
                       matrices_help);
  add_info(info_options, info, common);
  Options devices_options(app, "devices", "List and test what each rank runs on", devices_examples,
                          "\n");
  BenchArguments bench;
  Options bench_options(app, "bench", "Time a kernel, or the network", bench_examples, "\n");
  add_bench(bench_options, bench, common);
  for (Options* options :
       {&solve_options, &gemm_options, &scan_options, &select_options, &partition_options,
        &convert_options, &info_options, &devices_options, &bench_options}) {
    add_common(*options, common);
  }

  try {
    app.parse(argc, argv);
  } catch (const CLI::CallForHelp&) {
    return {{}, Text{app.help()}};
  } catch (const CLI::CallForVersion& request) {
    return {{}, Text{request.what() + std::string("\n")}};
  } catch (const CLI::ParseError& error) {
    refuse(fmt::format("{}; see foxgrid --help", error.what()));
  }
  common.output_is_taken = common.output == "-" || solve.history == "-" || solve.reactions == "-";
  if (info.plot) check_plot_name(*info.plot);
  for (const ArrayFiles* files : {&scan.files, &select.files, &partition.files}) {
    common.output_is_taken |= std::count(files->outputs.begin(), files->outputs.end(), "-") > 0;
  }
  if (common.json && common.output_is_taken) {
    refuse("--json and a file named - would both go to standard output; name a file");
  }
  if (!solve_options.has("--method"))
    solve.solver.method = default_method(solve_options, solve.solver.preconditioner);
  if (solve_options.chosen()) return {common, solve};
  if (gemm_options.chosen()) return {common, gemm};
  if (scan_options.chosen()) return {common, scan};
  if (select_options.chosen()) return {common, select};
  if (partition_options.chosen()) return {common, partition};
  if (convert_options.chosen()) return {common, convert};
  if (info_options.chosen()) return {common, info};
  if (devices_options.chosen()) return {common, DevicesArguments{}};
  if (bench_options.chosen()) return {common, bench};
  refuse(
      "name a command: solve, gemm, scan, select, partition, convert, info, devices or bench; see "
      "foxgrid --help");
}

int requested_layers(const GemmArguments& gemm) {
  if (gemm.layers == "auto") return 0;
  const int layers = to_number<int>(gemm.layers).value_or(0);
  if (layers < 1)
    refuse(fmt::format("--layers needs auto or a positive number, not '{}'", gemm.layers));
  return layers;
}

std::optional<Grid> requested_grid(const CommonArguments& common, int ranks, int layers) {
  if (!common.grid) return std::nullopt;
  const std::string_view text = *common.grid;
  const std::size_t times = std::min(text.find_first_of("xX"), text.size());
  const Grid grid{to_number<int>(text.substr(0, times)).value_or(0),
                  to_number<int>(text.substr(std::min(times + 1, text.size()))).value_or(0)};
  if (grid.rows < 1 || grid.cols < 1) {
    refuse(fmt::format("--grid needs two positive numbers, as in 2x3, not '{}'", text));
  }
  if (layers > 1) {
    if (ranks % layers == 0 && std::int64_t{grid.rows} * grid.cols == ranks / layers) return grid;
    refuse(
        fmt::format("--grid {} with --layers {} needs {:.0f} ranks, but this job has {}; --grid is "
                    "that of one layer, and may be omitted",
                    text, layers, static_cast<double>(grid.rows) * grid.cols * layers, ranks));
  }
  if (std::int64_t{grid.rows} * grid.cols != ranks) {
    const Grid fitting = choose_grid(ranks, 1, 1);
    refuse(fmt::format(
        "--grid {} needs {} ranks, but this job has {}; use --grid {}x{} or omit --grid", text,
        std::int64_t{grid.rows} * grid.cols, ranks, fitting.rows, fitting.cols));
  }
  return grid;
}

}  // namespace foxgrid::cli
