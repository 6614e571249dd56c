// A warp's turn lasts until none of its lanes can go on, and a lane runs alone from one switch
// point to the next. So threads drift as far apart as their barriers let them.
#include "gpu/standin/emulator.hpp"

#include <fmt/core.h>

#include <array>
#include <cstdio>
#include <cstdlib>
#include <deque>
#include <numeric>
#include <vector>

#include "gpu/standin/fiber.hpp"
#include "gpu/standin/language.hpp"
#include "gpu/standin/margins.hpp"
#include "kernels/base/integers.hpp"

namespace foxgrid::standin {
namespace {

constexpr int warp_size = 32;

class Random {
 public:
  explicit Random(std::uint64_t seed) : state_(detail::scramble(seed)) {}
  int below(std::size_t limit) {
    return static_cast<int>((detail::scramble(++state_) >> 32U) * limit >> 32U);
  }

 private:
  std::uint64_t state_;
};

Random& dice() {
  static Random random = [] {
    const char* seed = std::getenv("FOXGRID_STANDIN_SEED");
    return Random(seed == nullptr ? 1 : std::strtoull(seed, nullptr, 10));
  }();
  return random;
}

int lowest(unsigned lanes) { return std::countr_zero(lanes); }

struct Lane {
  Fiber* fiber = nullptr;
  // Its latest collective.
  Collective kind = Collective::sync;
  unsigned mask = 0;
  std::uint64_t value = 0;
  int source = 0;
  std::uint64_t result = 0;
};

struct Block;

// The masks are sets of lanes. A live lane that is in no other set is running or at the barrier.
struct Warp {
  Block* block = nullptr;
  int first_thread = 0;
  unsigned live = 0;
  unsigned ready = 0;    // to run in this turn
  unsigned paused = 0;   // until the next turn
  unsigned waiting = 0;  // in a collective
  std::array<Lane, warp_size> lanes;
};

struct SharedObject {
  struct alignas(256) Line {
    unsigned char bytes[256];
  };

  SharedObject(int declaration, std::size_t bytes)
      : key(declaration),
        lines(bytes / sizeof(Line) + 3),
        margins{{lines[0].bytes, lines.size() * sizeof(Line)}, {lines[1].bytes, bytes}} {
    margins.lay();
  }

  int key;
  std::vector<Line> lines;
  Margins margins;
};

struct Block {
  int index = 0;
  bool is_slow = false;
  int live = 0;
  int at_barrier = 0;
  int barrier_line = 0;
  std::vector<Warp> warps;
  std::vector<SharedObject> shared;
};

class Grid;
Grid* running = nullptr;

class Grid {
 public:
  Grid(int blocks, int threads, const std::function<void()>& body)
      : threads_(threads), body_(body), unstarted_(blocks), resident_(choose_resident(blocks)) {
    std::iota(unstarted_.begin(), unstarted_.end(), 0);
    std::size_t fibers = 0;
    for (Block& block : resident_) {
      block.warps.resize(detail::ceil_div(threads, warp_size));
      for (int thread = 0; thread < threads; ++thread) {
        block.warps[thread / warp_size].lanes[thread % warp_size].fiber = &pooled_fiber(fibers++);
      }
      start(block);
    }
  }

  void run() {
    while (!runnable_.empty()) {
      Warp*& choice = runnable_[random_.below(runnable_.size())];
      if (choice->block->is_slow && random_.below(8) != 0) continue;
      warp_ = std::exchange(choice, runnable_.back());
      runnable_.pop_back();
      take_turn();
    }
    for (const Block& block : resident_) {
      if (block.live > 0) report_deadlock(block);
    }
  }

  void block_barrier(int line) {
    Block& block = *warp_->block;
    if (block.at_barrier++ > 0 && block.barrier_line != line) {
      fail(fmt::format("a divergent barrier: threads are at lines {} and {}", block.barrier_line,
                       line));
    }
    block.barrier_line = line;
    switch_away();
  }

  std::uint64_t warp_collective(Collective kind, unsigned mask, std::uint64_t value, int source) {
    if ((mask >> lane_ & 1U) == 0) fail(fmt::format("the lane is not in its mask {:#x}", mask));
    Lane& lane = warp_->lanes[lane_];
    lane = {lane.fiber, kind, mask, value, source};
    warp_->waiting |= 1U << lane_;
    complete_collective(lane);
    switch_away();
    return lane.result;
  }

  void yield() {
    // Far more than a slow block's neighbours spin while it does its longest step.
    if (++idle_yields_ > resident_.size() << 19U) {
      fail("a livelock: threads spin, and nothing that they could wait for changes");
    }
    warp_->paused |= 1U << lane_;
    switch_away();
  }

  void note_progress() { idle_yields_ = 0; }

  void* shared_object(int key, std::size_t bytes) {
    std::vector<SharedObject>& objects = warp_->block->shared;
    for (const SharedObject& object : objects) {
      if (object.key == key) return object.margins.object.data();
    }
    return objects.emplace_back(key, bytes).margins.object.data();
  }

  [[nodiscard]] bool in_turn() const { return warp_ != nullptr; }

 private:
  // A fiber serves one thread after another, in this grid and later ones.
  static Fiber& pooled_fiber(std::size_t number) {
    static auto& pool = *new std::deque<Fiber>;
    const auto serve = [] {
      while (true) running->run_thread();
    };
    return number < pool.size() ? pool[number] : pool.emplace_back(+serve, number);
  }

  // Mostly a few, which is fast. Now and then enough that a look-back spans two warps' worth.
  [[nodiscard]] int choose_resident(int blocks) const {
    constexpr int most_fibers = 1 << 14;
    const int wanted = random_.below(8) == 0 ? 64 : 1 + random_.below(8);
    return std::min({wanted, blocks, most_fibers / threads_});
  }

  void start(Block& block) {
    block.index = std::exchange(unstarted_[random_.below(unstarted_.size())], unstarted_.back());
    unstarted_.pop_back();
    block.is_slow = random_.below(8) == 0;
    block.live = threads_;
    int first = 0;
    for (Warp& warp : block.warps) {
      warp.block = &block;
      warp.first_thread = first;
      warp.live = warp.paused = ~0U >> std::max(0, first + warp_size - threads_);
      runnable_.push_back(&warp);
      first += warp_size;
    }
  }

  void finish(Block& block) {
    for (const SharedObject& object : block.shared) {
      if (!object.margins.lift()) fail("a write out of the bounds of shared memory");
    }
    block.shared.clear();
    if (!unstarted_.empty()) start(block);
  }

  void take_turn() {
    Warp& warp = *warp_;
    Block& block = *warp.block;
    blockIdx.x = block.index;
    first_lane_ = random_.below(warp_size);
    warp.ready = std::exchange(warp.paused, 0);
    host_.switch_to(next_lane());
    warp_ = nullptr;
    if (warp.paused != 0) runnable_.push_back(&warp);
    if (block.live == 0) {
      finish(block);
    } else if (block.at_barrier == block.live) {
      block.at_barrier = 0;
      for (Warp& released : block.warps) {
        released.paused = released.live;
        if (released.live != 0) runnable_.push_back(&released);
      }
    }
  }

  Fiber& next_lane() {
    lane_ = (lowest(std::rotr(warp_->ready, first_lane_)) + first_lane_) % warp_size;
    warp_->ready &= ~(1U << lane_);
    threadIdx.x = warp_->first_thread + lane_;
    return *warp_->lanes[lane_].fiber;
  }

  void switch_away() {
    Fiber& own = *warp_->lanes[lane_].fiber;
    Fiber& next = warp_->ready == 0 ? host_ : next_lane();
    if (&next != &own) own.switch_to(next);
  }

  // A thread that has ended holds up no barrier and no collective.
  void run_thread() {
    body_();
    note_progress();
    --warp_->block->live;
    warp_->live &= ~(1U << lane_);
    for (unsigned rest = warp_->waiting; rest != 0; rest &= (rest - 1) & warp_->waiting) {
      complete_collective(warp_->lanes[lowest(rest)]);
    }
    switch_away();
  }

  // Does nothing until all the partners of `caller` have made the same call.
  void complete_collective(const Lane& caller) {
    Warp& warp = *warp_;
    const unsigned partners = caller.mask & warp.live;
    if ((partners & ~warp.waiting) != 0) return;
    unsigned votes = 0;
    for (unsigned rest = partners; rest != 0; rest &= rest - 1) {
      const Lane& lane = warp.lanes[lowest(rest)];
      if (lane.mask != caller.mask || lane.kind != caller.kind) return;
      votes |= (lane.value != 0 ? 1U : 0U) << lowest(rest);
    }
    for (unsigned rest = partners; rest != 0; rest &= rest - 1) {
      Lane& lane = warp.lanes[lowest(rest)];
      const bool has_source = (partners >> lane.source & 1U) != 0;
      const std::uint64_t fetched =
          has_source ? warp.lanes[lane.source].value : poison * 0x0101010101010101U;
      lane.result = lane.kind == Collective::ballot ? votes : fetched;
    }
    warp.waiting &= ~partners;
    warp.ready |= partners;
  }

  [[noreturn]] static void report_deadlock(const Block& block) {
    std::string waits = fmt::format("{} threads are at a barrier", block.at_barrier);
    for (const Warp& warp : block.warps) {
      if (warp.waiting == 0) continue;
      waits +=
          fmt::format("; lanes {:#x} of warp {} are in collectives that diverge or lack a lane",
                      warp.waiting, warp.first_thread / warp_size);
    }
    fail(fmt::format("a deadlock in block {}: {}", block.index, waits));
  }

  Random& random_ = dice();
  int threads_;
  const std::function<void()>& body_;
  std::vector<int> unstarted_;
  std::vector<Block> resident_;
  std::vector<Warp*> runnable_;  // those with paused lanes
  Fiber host_;
  Warp* warp_ = nullptr;
  int lane_ = 0;
  int first_lane_ = 0;
  std::size_t idle_yields_ = 0;
};

Grid& own_grid() {
  if (running == nullptr) fail("the host called a function that is only for kernels");
  return *running;
}

}  // namespace

KernelWork& kernel_work() {
  static KernelWork work;
  return work;
}

void run_grid(int blocks, int threads, const std::function<void()>& body) {
  ++kernel_work().grids;
  kernel_work().blocks += blocks;
  gridDim = dim3(blocks);
  blockDim = dim3(threads);
  Grid grid(blocks, threads, body);
  running = &grid;
  grid.run();
  running = nullptr;
}

bool in_kernel() { return running != nullptr && running->in_turn(); }

void block_barrier(int line) { own_grid().block_barrier(line); }

std::uint64_t warp_collective(Collective kind, unsigned mask, std::uint64_t value, int source) {
  return own_grid().warp_collective(kind, mask, value, source);
}

void yield() { own_grid().yield(); }

void note_progress() { own_grid().note_progress(); }

void note_atomic() { ++kernel_work().atomics; }

void* shared_object(int key, std::size_t bytes) { return own_grid().shared_object(key, bytes); }

void reseed(std::uint64_t seed) { dice() = Random(seed); }

void fail(const std::string& message) {
  fmt::print(stderr, "stand-in GPU: {}\n", message);
  if (in_kernel()) {
    fmt::print(stderr, "in thread {} of {}, block {} of {}\n", threadIdx.x, blockDim.x, blockIdx.x,
               gridDim.x);
  }
  std::fflush(stdout);
  std::abort();
}

}  // namespace foxgrid::standin
