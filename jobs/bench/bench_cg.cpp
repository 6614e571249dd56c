// An iteration of CG on large systems, beside PETSc's. Usage: bench_cg FOLDER [ROUNDS [meshes]]
// With `meshes`, the folder has the systems that meshes.py names.
#include "cg_race.hpp"

namespace foxgrid::bench {
namespace {

struct Problem {
  std::string name;
  std::string file;
  std::int64_t iterations;
  int block;
};

// The best of PETSc's formats that hold the whole matrix, and its one that holds a triangle.
void compare(const Context& context, const Problem& problem, int rounds) {
  const LocalSystem system = read_system(context, MPI_COMM_WORLD, problem.file, problem.block);
  CgRace cg(context, system, problem.iterations, 1);
  std::vector<PetscFormat> formats{{"SBAIJ", MATSBAIJ, problem.block}};
  if (problem.block > 1) {
    formats.push_back({"BAIJ", MATBAIJ, problem.block});
  } else {
    formats.insert(formats.end(), {{"AIJ", MATAIJ}, {"SELL", MATSELL}});
  }
  std::vector<Contender> all{{"foxgrid", [&] { cg.run_ours(); }}};
  for (const PetscFormat& format : formats)
    all.push_back({"PETSc " + format.name, cg.add_peer(format)});
  race(all, rounds);
  cg.require_agreement();

  const std::string task = "CG iteration, " + problem.name;
  const auto iterations = static_cast<double>(problem.iterations);
  report(speedup(task, all[0], fastest(std::span(all).subspan(2)), problem.block > 1 ? 1.7 : 2,
                 iterations));
  report(speedup(task, all[0], all[1], problem.block > 1 ? 1 : 0, iterations));
}

}  // namespace
}  // namespace foxgrid::bench

int main(int argc, char** argv) {  // NOLINT(bugprone-exception-escape)
  using namespace foxgrid::bench;
  const auto rounds = static_cast<int>(size_argument(argc, argv, 2, 11));
  return with_petsc(argc, argv, [&](const foxgrid::Context& context, const std::string& folder) {
    say("{} ranks, {}, PETSc {}.{}", context.ranks(), context.resources().simd, PETSC_VERSION_MAJOR,
        PETSC_VERSION_MINOR);
    if (argc > 3) {
      for (const std::string name : {"heat_p1", "heat_p2", "solid_p1", "solid_p2"}) {
        const int block = name.starts_with("solid") ? 3 : 1;
        compare(context, {name, fmt::format("{}/{}.petsc", folder, name), 64, block}, rounds);
      }
      return;
    }
    compare(context, {"7-point, 1 M rows", folder + "/diffusion100.petsc", 200, 1}, rounds);
    compare(context, {"7-point, 8 M rows", folder + "/diffusion200.petsc", 64, 1}, rounds);
    compare(context, {"7-point with holes, 1 M rows", folder + "/porous.petsc", 128, 1}, rounds);
    compare(context, {"elasticity, 0.5 M rows", folder + "/beam163.petsc", 128, 3}, rounds);
  });
}
