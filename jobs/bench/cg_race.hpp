// CG with a Jacobi preconditioner on both sides, for a fixed number of iterations.
#pragma once

#include <list>

#include "petsc.hpp"

namespace foxgrid::bench {

struct PetscFormat {
  std::string name;
  MatType type;
  int block = 1;
};

class CgRace {
 public:
  // A run is `repeats` solves.
  CgRace(const Context& context, const LocalSystem& system, std::int64_t iterations, int repeats)
      : system_(system),
        iterations_(iterations),
        repeats_(repeats),
        solver_(system.matrix(context),
                {.preconditioner = Preconditioner::jacobi, .iterations = iterations}),
        b_(wrap(system.comm, system.b)) {}

  void run_ours() {
    for (int i = 0; i < repeats_; ++i) {
      x_.assign(system_.b.size(), 0);
      require(solver_.solve(system_.b, x_).status == Status::ok, "foxgrid's solve");
    }
  }

  // The natural norm costs PETSc's CG no extra pass or reduction.
  std::function<void()> add_peer(const PetscFormat& format) {
    Peer& peer = peers_.emplace_back(Peer{petsc_matrix(system_, format.type, format.block),
                                          std::vector<double>(system_.b.size())});
    peer.x = wrap(system_.comm, peer.values);
    peer.ksp = make_krylov(peer.a.get(),
                           fmt::format("-ksp_type cg -pc_type jacobi -ksp_norm_type natural "
                                       "-ksp_rtol 0 -ksp_atol 0 -ksp_divtol 1e300 -ksp_max_it {}",
                                       iterations_));
    return [this, &peer] {
      for (int i = 0; i < repeats_; ++i) check(KSPSolve(peer.ksp.get(), b_.get(), peer.x.get()));
    };
  }

  // Rounding leads CG's iterates apart, PETSc's in its several formats too, so those set the scale.
  void require_agreement() const {
    double tolerance = 1e-9;
    for (const Peer& peer : peers_)
      tolerance =
          std::max(tolerance, 100 * distance(system_.comm, peer.values, peers_.front().values));
    for (const Peer& peer : peers_) {
      PetscInt done = 0;
      check(KSPGetIterationNumber(peer.ksp.get(), &done));
      require(done == iterations_, "all of PETSc's iterations");
      const double apart = distance(system_.comm, x_, peer.values);
      require(apart < std::min(tolerance, 1e-2),
              fmt::format("agreement with PETSc's x, at {:.1e}", apart));
    }
  }

 private:
  struct Peer {
    Matrix a;
    std::vector<double> values;
    Vector x = {};
    Krylov ksp = {};
  };

  const LocalSystem& system_;
  std::int64_t iterations_;
  int repeats_;
  Solver<double> solver_;
  std::vector<double> x_;
  Vector b_;
  std::list<Peer> peers_;
};

}  // namespace foxgrid::bench
