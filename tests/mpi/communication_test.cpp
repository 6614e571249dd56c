#include <array>

#include "kernels/buffer.hpp"
#include "mpi/delivery.hpp"
#include "mpi/nodes.hpp"
#include "mpi/runtime.hpp"
#include "mpi/sum_window.hpp"
#include "support/helpers.hpp"

namespace foxgrid::detail {
namespace {

using test::HasSubstr;
using test::message_of;
using Numbers = std::vector<std::int64_t>;

// The chunks are so small that every message here takes several.
class Communication : public testing::Test {
 protected:
  Buffer<std::int64_t> on_device(const Numbers& values) {
    return uploaded(runtime.device(), values, on);
  }
  Numbers on_host(const Buffer<std::int64_t>& buffer) {
    return downloaded(runtime.device(), buffer.span(), on);
  }

  Runtime runtime{MPI_COMM_WORLD, {.threads = 1, .chunk_bytes = 20}};
  const Communicator& comm = runtime.comm();
  Stream& on = runtime.compute();
  int rank = comm.rank();
  int ranks = comm.size();
};

TEST_F(Communication, AllRanksThrowTheLowestRanksError) {
  const auto fail_on_upper_half = [&] {
    if (rank >= ranks / 2) throw bad_input("rank {} is unhappy", rank);
  };
  EXPECT_EQ(message_of<AgreedFailure>([&] { agree(comm, fail_on_upper_half); }),
            fmt::format("rank {} is unhappy", ranks / 2));
}

TEST_F(Communication, RunningOutOfMemoryIsTheMachinesFault) {
  try {
    agree(comm, [&] {
      if (rank == ranks - 1) throw std::bad_alloc();
    });
    FAIL() << "nothing was thrown";
  } catch (const AgreedFailure& failure) {
    EXPECT_EQ(failure.blame(), Blame::machine);
    EXPECT_THAT(failure.what(), HasSubstr("out of memory"));
  }
}

TEST_F(Communication, ArgumentsThatDifferAreRefused) {
  const auto compare = [&] { require_same(comm, "the size", rank == 1 ? "12" : "21"); };
  EXPECT_EQ(message_of<AgreedFailure>(compare),
            ranks == 1 ? "nothing was thrown" : "the size must be the same on all ranks");
}

TEST_F(Communication, DeliveryKeepsTheOrderOfSendersAndItems) {
  for (int round = 0; round < 10; ++round) {
    const auto owner = [&](std::int64_t item) {
      return static_cast<int>(hash_pair(round, item) % ranks);
    };
    Numbers own;
    Numbers expected;
    for (int sender = 0; sender < ranks; ++sender) {
      for (int i = 0; i < (sender + round) % 3 * round; ++i) {
        if (sender == rank) own.push_back(1000 * sender + i);
        if (owner(1000 * sender + i) == rank) expected.push_back(1000 * sender + i);
      }
    }
    EXPECT_EQ(deliver(comm, own, owner).items, expected);
  }
}

TEST_F(Communication, BroadcastReachesAllAndIsCounted) {
  const Numbers sent{1, 2, 3, 4, 5, 6, 7};
  const bool is_root = rank == ranks - 1;
  auto values = on_device(is_root ? sent : Numbers(7));
  const Meter before = comm.meter();
  runtime.transport().broadcast(writable_bytes(values.span()), ranks - 1, on);
  EXPECT_EQ(on_host(values), sent);
  EXPECT_EQ(comm.meter().bytes_sent - before.bytes_sent, is_root && ranks > 1 ? 56 : 0);
  EXPECT_EQ(comm.meter().bytes_received - before.bytes_received, is_root ? 0 : 56);
}

// Every rank is a root, and the second group is under way before the first is waited for. The long
// messages have several chunks of several segments, and the short ones are left to MPI.
TEST_F(Communication, BroadcastsAcrossNodesAreRelayed) {
  const Communicator across(MPI_COMM_WORLD, comm.meter(), 1'200'000);
  assume_ranks_per_node(across, 1);
  const auto transport = runtime.network().connect(across);
  const auto message_from = [](int root, std::int64_t count) {
    Numbers numbers(count);
    std::iota(numbers.begin(), numbers.end(), 1'000'000 * root);
    return numbers;
  };
  const std::array<std::int64_t, 3> counts{170'001, 5, 40'000};
  const std::array streams{&runtime.transfer(), &on, &runtime.transfer()};
  std::vector<Buffer<std::int64_t>> buffers;
  for (const std::int64_t count : counts) {
    for (int root = 0; root < ranks; ++root)
      buffers.push_back(on_device(root == rank ? message_from(root, count) : Numbers(count)));
  }
  for (int group = 0; group < 3; ++group) {
    Stream& stream = *streams[group];
    runtime.network().together(stream, [&] {
      for (int root = 0; root < ranks; ++root)
        transport->broadcast(writable_bytes(buffers[group * ranks + root].span()), root, stream);
    });
  }
  runtime.transfer().synchronize();
  for (int i = 0; i < 3 * ranks; ++i)
    EXPECT_TRUE(on_host(buffers[i]) == message_from(i % ranks, counts[i / ranks])) << i;
}

TEST_F(Communication, AllRanksOfOneHostShareANode) { EXPECT_EQ(ranks_per_node(comm), ranks); }

TEST_F(Communication, AShiftOnAnotherStreamArrivesByItsEvent) {
  if (ranks == 1) GTEST_SKIP() << "no rank is its own peer";
  const auto out = on_device(Numbers(9, rank));
  auto in = on_device(Numbers(9, -1));
  const int next = (rank + 1) % ranks;
  const std::array sends{Send{(rank + ranks - 1) % ranks, readable_bytes(out.span())}};
  const std::array receives{Receive{next, writable_bytes(in.span())}};
  const auto arrived = runtime.device().make_event();
  runtime.transport().exchange(sends, receives, runtime.transfer());
  runtime.transfer().record(*arrived);
  on.wait(*arrived);
  EXPECT_EQ(on_host(in), Numbers(9, next));
}

TEST_F(Communication, AllreduceIsExact) {
  std::vector<ExactSum> sums(2, ExactSum{});
  sums[1].add(0.25);
  if (rank == 0) sums[1].add(1e200);
  if (rank == ranks - 1) sums[1].add(-1e200);
  auto buffer = uploaded(runtime.device(), sums, on);
  runtime.transport().allreduce(buffer.span(), on);
  sums = downloaded(runtime.device(), buffer.span(), on);
  EXPECT_EQ(sums[0].value(), 0);
  EXPECT_EQ(sums[1].value(), 0.25 * ranks);
}

// Its messages hold only the words that recent sums had, so the sizes drift, jump and break down.
TEST_F(Communication, AllreduceFollowsSumsOfAnySize) {
  const double infinity = std::numeric_limits<double>::infinity();
  for (const double last : {1.0, 3.0, 1e-9, 1e-20, 0.0, 1e290, 5e-324, infinity, -7.0, -7.5}) {
    std::vector<ExactSum> sums(2, ExactSum{});
    sums[0].add(rank);
    if (rank == ranks - 1) sums[1].add(last);
    auto buffer = uploaded(runtime.device(), sums, on);
    runtime.transport().allreduce(buffer.span(), on);
    sums = downloaded(runtime.device(), buffer.span(), on);
    EXPECT_EQ(2 * sums[0].value(), ranks * (ranks - 1));
    EXPECT_TRUE(last == infinity ? std::isnan(sums[1].value()) : sums[1].value() == last) << last;
  }
}

TEST(SumWindow, SendsAFewWordsOnceItKnowsThem) {
  SumWindow window;
  const auto words_sent = [&](double term) {
    ExactSum sum{};
    sum.add(term);
    std::size_t sent = 0;
    window.allreduce(sum.words, [&](std::span<std::int64_t> words) { sent += words.size(); });
    EXPECT_EQ(sum.value(), term);
    return sent;
  };
  EXPECT_GT(words_sent(1e-100), ExactSum::word_count);
  words_sent(1e-101);
  EXPECT_LE(words_sent(1e-102), 7);
}

TEST_F(Communication, AllgatherWorksInPlace) {
  Numbers own(ranks, -1);
  Numbers expected(ranks);
  std::iota(expected.begin(), expected.end(), 10);
  own[rank] = expected[rank];
  auto all = on_device(own);
  runtime.transport().allgather(writable_bytes(all.span()), on);
  EXPECT_EQ(on_host(all), expected);
}

TEST(DefaultThreads, NeverOutnumberTheCores) {
  const Runtime alone(MPI_COMM_SELF, {});
  const Runtime together(MPI_COMM_WORLD, {});
  const int ranks = together.comm().size();
  EXPECT_LE(together.comm().reduced(together.threads(), MPI_SUM), std::max(ranks, alone.cores()));
}

}  // namespace
}  // namespace foxgrid::detail
