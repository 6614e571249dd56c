// A scan with an operator of your own. The balance of a loan follows x -> a x + b each month, and
// composing such maps is associative, so all months are worked out at once.
#include <cstdio>
#include <foxgrid/foxgrid.hpp>
#include <vector>

namespace {

struct Affine {
  double a = 1;
  double b = 0;
};

void repay(const foxgrid::Context& context) {
  constexpr int months = 360;
  const int first = months * context.rank() / context.ranks();
  const int last = months * (context.rank() + 1) / context.ranks();
  std::vector<Affine> steps(last - first, {1.004, -1000});

  const auto then = [](Affine f, Affine g) { return Affine{g.a * f.a, g.a * f.b + g.b}; };
  const Affine loan{0, 200'000};
  const Affine end = foxgrid::scan(context, steps, steps, loan, then);

  // steps[i].b is now the balance after month first + i.
  if (context.rank() == 0) std::printf("balance %.17g\n", end.b);
}

}  // namespace

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  repay(foxgrid::Context(MPI_COMM_WORLD));
  MPI_Finalize();
}
