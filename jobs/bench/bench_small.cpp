// An iteration of CG on small real systems, beside PETSc's. Each side takes the better of one rank
// and all, and PETSc its best format. Usage: bench_small MATRIX...
#include <cmath>
#include <filesystem>

#include "cg_race.hpp"

namespace foxgrid::bench {
namespace {

constexpr int rounds = 11;

// The contenders on one communicator. Those of a single rank leave the others idle.
class Side {
 public:
  Side(const Context& context, MPI_Comm comm, const std::string& path, std::int64_t iterations,
       int repeats, int block)
      : system_(read_system(context, comm, path, block)),
        cg_(context, system_, iterations, repeats),
        takes_part_(context.ranks() > 1 || world_rank() == 0) {}

  void enter(std::vector<Contender>& ours, std::vector<Contender>& theirs,
             const std::string& ranks) {
    const auto if_taking_part = [&](std::function<void()> run) -> std::function<void()> {
      if (takes_part_) return run;
      return [] {};
    };
    ours.push_back({ranks, if_taking_part([this] { cg_.run_ours(); })});
    std::vector<PetscFormat> formats{{"AIJ", MATAIJ}, {"SELL", MATSELL}, {"SBAIJ", MATSBAIJ}};
    if (const int block = system_.block; block > 1)
      formats.insert(formats.end(), {{"BAIJ", MATBAIJ, block}, {"SBAIJ", MATSBAIJ, block}});
    for (const PetscFormat& format : formats)
      theirs.push_back({"PETSc " + format.name + ranks, if_taking_part(cg_.add_peer(format))});
  }

  void require_agreement() const {
    if (takes_part_) cg_.require_agreement();
  }

 private:
  LocalSystem system_;
  CgRace cg_;
  bool takes_part_;
};

struct Speedups {
  std::vector<double> at_best;
  std::vector<double> on_all_ranks;
};

Speedups compare(const Context& all, const Context& alone, const std::string& path) {
  const LocalSystem system = read_system(alone, MPI_COMM_SELF, path, 1);
  Solver<double> solver(system.matrix(alone),
                        {.preconditioner = Preconditioner::jacobi, .rtol = 1e-6});
  std::vector<double> x(system.b.size());
  const std::int64_t iterations = solver.solve(system.b, x).iterations;
  const std::int64_t work = iterations * (std::ssize(system.rows.values) + 5000);
  const auto repeats = static_cast<int>(detail::ceil_div(10'000'000, work));
  const int block = solver.setup().options.block_size;

  std::vector<Contender> race_of;
  std::vector<Contender> theirs;
  Side on_all(all, MPI_COMM_WORLD, path, iterations, repeats, block);
  Side on_one(alone, MPI_COMM_SELF, path, iterations, repeats, block);
  on_all.enter(race_of, theirs, fmt::format(" on {}", all.ranks()));
  on_one.enter(race_of, theirs, " on 1");
  race_of.insert(race_of.end(), theirs.begin(), theirs.end());
  race(race_of, iterations * repeats * std::ssize(system.rows.values) > 1'000'000'000 ? 5 : rounds);
  on_all.require_agreement();
  on_one.require_agreement();

  const std::span<const Contender> peers = std::span(race_of).subspan(2);
  const Contender& ours = fastest(std::span(race_of).first(2));
  const std::string name = std::filesystem::path(path).filename();
  Row row = speedup(
      fmt::format("CG iteration, {}, {} rows", name.substr(0, name.find('.')), system.own.size()),
      ours, fastest(peers), 0, static_cast<double>(iterations * repeats));
  row.ours += ours.name;
  report(row);
  return {row.ratios, fastest(peers.first(peers.size() / 2)).ratios_to(race_of[0])};
}

// Of the systems' medians, and of their quartiles.
std::vector<double> geometric_means(const std::vector<std::vector<double>>& systems) {
  std::vector<double> means(3, 1);
  for (const std::vector<double>& ratios : systems) {
    const auto [least, most] = middle_half(ratios);
    const std::array ends{least, median_of(ratios), most};
    for (int i = 0; i < 3; ++i)
      means[i] *= std::pow(ends[i], 1 / static_cast<double>(systems.size()));
  }
  return means;
}

}  // namespace
}  // namespace foxgrid::bench

int main(int argc, char** argv) {  // NOLINT(bugprone-exception-escape)
  using namespace foxgrid::bench;
  return with_petsc(argc, argv, [&](const foxgrid::Context& all, const std::string& /*first*/) {
    const foxgrid::Context alone(MPI_COMM_SELF, {.device = "cpu", .threads = 1});
    std::vector<std::vector<double>> at_best;
    std::vector<std::vector<double>> on_all_ranks;
    for (const char* path : std::span(argv + 1, argc - 1)) {
      Speedups found = compare(all, alone, path);
      at_best.push_back(std::move(found.at_best));
      on_all_ranks.push_back(std::move(found.on_all_ranks));
    }
    const std::string task = fmt::format("CG iteration, geometric mean of those {}", argc - 1);
    report({task, "", "PETSc, as above", Measure::speedup, geometric_means(at_best), 2});
    report({task + fmt::format(", both on {} ranks", all.ranks()), "", "PETSc's best format",
            Measure::speedup, geometric_means(on_all_ranks), 2});
  });
}
