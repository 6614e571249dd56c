// The sparse kernels beside plain loops over memory, and beside themselves with plain sums.
// Usage: bench_kernels FOLDER [SMALL MATRIX]
#include <array>
#include <filesystem>
#include <numeric>

#include "api/session.hpp"
#include "foxgrid/foxgrid.hpp"
#include "kernels/cpu/cpu_kernels.hpp"
#include "krylov/cg.hpp"
#include "results.hpp"
#include "setup/system.hpp"

namespace foxgrid::bench {
namespace {

using namespace detail;

// Makes the device's kernels call their inner loops through a table of its own, in which each
// leaf's dot products can be added up as doubles.
class PlainSums {
 public:
  explicit PlainSums(Device& device) {
    table_ = usual = cpu::simd_kernels(device.simd()).f64;
    auto& kernels = const_cast<Kernels<double>&>(device.kernels<double>());
    kernels.method = cpu::make_method_kernels(team_, table_);
    kernels.sparse = cpu::make_sparse_kernels(device, team_, table_);
  }

  // Cg::advance, but no kernel gets an ExactSum to add to, and MPI adds doubles.
  void iterate(Runtime& runtime, Operator<double>& a, const CgView<double>& cg) {
    table_.dot = [](auto... arguments) { return count(usual.dot(arguments...)); };
    table_.update_residual = [](auto... arguments) {
      return count(usual.update_residual(arguments...));
    };
    MethodKernels<double>& fused = method_kernels<double>(runtime);
    const std::unique_ptr<DeferredStep> update_x_and_p = fused.cg_update_direction(cg);
    Stream& on = runtime.compute();
    const SystemView<double>& s = cg.system;
    CgView<double> without_norms = cg;
    without_norms.system.norms = {};
    const Product<double> ap{.leaves = s.leaves, .y = s.q, .other = cg.p, .active = s.iterations};
    a.apply(cg.p, ap, on);
    for (int i = 1; i <= batch_length; ++i) {
      reduce_into(cg.pq);
      fused.cg_update_residual(without_norms, on);
      reduce_into(s.norms);
      i < batch_length ? a.apply_after(*update_x_and_p, cg.p, ap, on) : update_x_and_p->run(on);
    }
    table_ = usual;
  }

 private:
  static cpu::LeafSums count(const cpu::LeafSums& terms) {
    totals = {totals[0] + terms[0], totals[1] + terms[1]};
    return terms;
  }

  // The next kernel reads each total as an exact sum of one term.
  static void reduce_into(DeviceSpan<ExactSum> sums) {
    MPI_Allreduce(MPI_IN_PLACE, totals.data(), static_cast<int>(sums.size()), MPI_DOUBLE, MPI_SUM,
                  MPI_COMM_WORLD);
    for (std::int64_t s = 0; s < sums.size(); ++s) sums.data()[s].add(totals.at(s));
    totals = {};
  }

  static inline cpu::LeafKernels<double> usual{};
  static inline std::array<double, 2> totals{};
  cpu::Team team_{1};
  cpu::LeafKernels<double> table_{};
};

// The limits: all ranks at once go through eight streams from well past the caches. They read
// them all, or also write half of them. The difference is the time that writing takes.
class Memory {
 public:
  explicit Memory(Runtime& runtime)
      : words_(zeroed<std::uint64_t>(runtime.device(), 8 * length + ahead, runtime.compute())),
        bytes_(64.0 * length * runtime.comm().size()) {}

  [[nodiscard]] double bytes_read() const { return bytes_; }

  // Some processors are faster if they are asked for a line ahead, and some are not.
  template <bool Writes, bool Prefetches>
  void pass() {
    std::uint64_t* const words = words_.span().data();
    std::array<std::uint64_t, 8> sums{};
    for (std::int64_t line = 0; line < length; line += 8) {
      for (std::int64_t s = 0; s < 4; ++s) {
        std::uint64_t* __restrict first = words + s * length + line;
        const std::uint64_t* __restrict second = first + 4 * length;
        if constexpr (Prefetches) cpu::prefetch_lines(first + ahead, 64);
        if constexpr (Prefetches) cpu::prefetch_lines(second + ahead, 64);
#pragma omp simd
        for (int i = 0; i < 8; ++i)
          (Writes ? first[i] : sums[i]) += Writes ? second[i] : first[i] + second[i];
      }
    }
    require(sums == decltype(sums){}, "the sum over the memory");
  }

 private:
  static constexpr std::int64_t length = (4 << 20) + 72;  // so that streams differ in cache sets
  static constexpr std::int64_t ahead = 128;
  Buffer<std::uint64_t> words_;
  double bytes_;
};

class TimedCg {
 public:
  TimedCg(const Context& context, const std::string& path)
      : runtime_(*Access::session(context)),
        system_(runtime_,
                SparseSystem<double>(
                    runtime_, Access::state(Input(context, path).read_sparse<double>()).matrix),
                {.preconditioner = PreconditionerKind::jacobi}, {}),
        a_(system_.equations().a),
        state_(system_.equations(), 1),
        method_(state_),
        pq_(zeroed<ExactSum>(runtime_.device(), 1, runtime_.compute())),
        cg_{state_.view(), method_.saved_vectors()[0]->view(), state_.q.view(), pq_.span()} {
    std::vector<double> b(a_.own_rows().size());
    for (std::int64_t row = 0; row < std::ssize(b); ++row) b[row] = random_at(row, context.rank());
    state_.b.set(0, b);
  }

  void compare_with_memory(const std::string& name, Memory& memory) {
    constexpr int products = 8;
    const auto multiply = [&] {
      for (int i = 0; i < products; ++i) {
        a_.apply(cg_.p, {.leaves = a_.leaves(), .y = cg_.system.q, .other = cg_.p, .sums = cg_.pq},
                 runtime_.compute());
      }
      cg_.pq.data()->clear();
    };
    std::vector<Contender> all{{"Product", multiply, [&] { restart(); }},
                               {"CG iteration", [&] { iterate(); }, [&] { restart(); }},
                               {"", [&] { memory.pass<false, false>(); }},
                               {"", [&] { memory.pass<false, true>(); }},
                               {"", [&] { memory.pass<true, false>(); }},
                               {"", [&] { memory.pass<true, true>(); }}};
    race(all, 9);
    const Contender& reading = fastest(std::span(all).subspan(2, 2));
    const Contender& updating = fastest(std::span(all).subspan(4));
    // Each row's values are counted once, however often the cache supplies them.
    const auto share = [&](const Contender& ours, int repeats, int reads, int writes) {
      const double vector = 8.0 * repeats * static_cast<double>(system_.setup().rows);
      const double read =
          static_cast<double>(repeats * system_.setup().matrix_bytes) + reads * vector;
      Contender limit;
      for (std::size_t round = 0; round < ours.seconds.size(); ++round) {
        const double writing = 2 * std::max(0.0, updating.seconds[round] - reading.seconds[round]);
        limit.seconds.push_back((read * reading.seconds[round] + writes * vector * writing) /
                                memory.bytes_read());
      }
      const auto rate = [&](const Contender& one) {
        return fmt::format("{:.0f} GB/s", (read + writes * vector) / one.median() * 1e-9);
      };
      report({fmt::format("{}'s bandwidth, {}", ours.name, name), rate(ours),
              "Plain loops, " + rate(limit), Measure::share, limit.ratios_to(ours), 0.85});
    };
    share(all[0], products, 1, 1);
    share(all[1], batch_length, 6, 5);
  }

  void compare_with_plain_sums(const std::string& name, PlainSums& plain, int rounds) {
    std::array<double, 2> rz{};
    const Iteration& it = *cg_.system.iterations.data();
    std::vector<Contender> all{
        {"exact", [&] { iterate(), rz[0] = it.rz; }, [&] { restart(); }},
        {"plain", [&] { plain.iterate(runtime_, a_, cg_), rz[1] = it.rz; }, [&] { restart(); }}};
    race(all, rounds);
    require(it.count == batch_length && std::abs(rz[0] - rz[1]) < 1e-6 * rz[0],
            "agreement of the two kinds of sum");
    Row row{"Price of the same bits, CG iteration, " + name,
            duration(all[0].median() / batch_length),
            "Plain sums, " + duration(all[1].median() / batch_length),
            Measure::cost,
            all[0].ratios_to(all[1]),
            0.03};
    for (double& ratio : row.ratios) ratio -= 1;
    report(row);
  }

 private:
  void restart() {
    state_.x.clear(0);
    *cg_.system.iterations.data() = Iteration{.phase = Phase::running,
                                              .rz = state_.residual_of_zero()[0].rz,
                                              .count_limit = INT64_MAX,
                                              .rz_ceiling = 1e300};
    method_.start(runtime_.compute());
  }

  void iterate() { method_.advance(batch_length, runtime_.compute()); }

  Runtime& runtime_;
  System<double> system_;
  Operator<double>& a_;
  State<double> state_;
  Cg<double> method_;
  Buffer<ExactSum> pq_;
  CgView<double> cg_;
};

void run(const std::string& folder, const char* small) {
  const Context context(MPI_COMM_WORLD, {.device = "cpu", .threads = 1});
  PlainSums plain(Access::session(context)->device());
  Memory memory(*Access::session(context));
  TimedCg(context, folder + "/diffusion200.petsc").compare_with_memory("7-point, 8 M rows", memory);
  TimedCg beam(context, folder + "/beam163.petsc");
  beam.compare_with_memory("elasticity, 0.5 M rows", memory);
  TimedCg(context, folder + "/diffusion100.petsc")
      .compare_with_plain_sums("7-point, 1 M rows", plain, 61);
  beam.compare_with_plain_sums("elasticity, 0.5 M rows", plain, 41);
  if (small == nullptr) return;
  const std::string name = std::filesystem::path(small).filename();
  TimedCg(context, small).compare_with_plain_sums(name.substr(0, name.find('.')), plain, 501);
}

}  // namespace
}  // namespace foxgrid::bench

int main(int argc, char** argv) {  // NOLINT(bugprone-exception-escape)
  MPI_Init(&argc, &argv);
  foxgrid::bench::require(argc > 1, "a folder of inputs, as the first argument");
  foxgrid::bench::run(argv[1], argv[2]);
  MPI_Finalize();
}
