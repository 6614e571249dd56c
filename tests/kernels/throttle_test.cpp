// The throttle's decisions, on a made-up clock.
#include "kernels/cpu/throttle.hpp"

#include <gtest/gtest.h>

namespace foxgrid::detail::cpu {
namespace {

// Work in pieces of 4 ms, each of which is all stall if it has more threads than there are cores.
struct SharedNode {
  ThrottlePolicy policy{16};
  double now = 0;
  bool shows_its_load = false;

  // Returns the share of the time that was lost.
  double work(double seconds, int free_cores) {
    constexpr double piece = 0.004;
    double lost = 0;
    for (const double end = now + seconds; now < end;) {
      if (policy.wants_more(now))
        policy.try_more(now, (shows_its_load ? free_cores : 16) - policy.allowed());
      const int threads = policy.allowed();
      const double waited = threads > free_cores ? piece : 0;
      now += piece;
      lost += waited;
      if (threads > 1) policy.observe(now, piece, waited, threads);
    }
    return lost / seconds;
  }
};

TEST(Throttle, GivesWayAndComesBack) {
  for (const int free_cores : {1, 5, 15}) {
    SharedNode node;
    node.work(1, 16);
    EXPECT_EQ(node.policy.allowed(), 16);
    EXPECT_LT(node.work(1, free_cores), 0.1);
    EXPECT_LT(node.work(30, free_cores), 0.02);
    node.work(3, 16);
    EXPECT_EQ(node.policy.allowed(), 16);
  }
}

TEST(Throttle, StartsWithoutAStallWhereTheLoadShows) {
  SharedNode node{.shows_its_load = true};
  EXPECT_EQ(node.work(0.2, 5), 0);
  EXPECT_EQ(node.policy.allowed(), 4);
}

TEST(Throttle, TakesCoresThatOnlySeemBusy) {
  ThrottlePolicy policy(16);
  policy.try_more(1, 0);
  EXPECT_EQ(policy.allowed(), 1);
  policy.try_more(2, 0);
  EXPECT_EQ(policy.allowed(), 16);
}

TEST(Throttle, BearsARareStall) {
  SharedNode node;
  for (int i = 0; i < 10; ++i) {
    node.work(0.1, 16);
    node.work(0.001, 1);
    EXPECT_EQ(node.policy.allowed(), 16);
  }
}

}  // namespace
}  // namespace foxgrid::detail::cpu
