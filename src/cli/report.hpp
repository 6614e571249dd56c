// What a run tells its user: a summary or one JSON object, and messages on standard error.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "cli/arguments.hpp"
#include "cli/placement.hpp"

namespace foxgrid::cli {

enum class Phase { read, setup, compute, write };

enum class Exit { done = 0, not_converged = 1, bad_input = 2, machine = 3, interrupted = 75 };

// Lives on every rank of MPI_COMM_WORLD, and only rank 0 prints.
class Report {
 public:
  using Cell = std::variant<std::int64_t, double, std::string>;
  using Row = std::vector<std::pair<std::string, Cell>>;
  using Value = std::variant<std::int64_t, std::uint64_t, double, bool, std::string,
                             std::vector<std::int64_t>, std::nullptr_t, Row>;

  Report();

  void configure(bool json, bool quiet, bool output_is_taken);
  // Collective.
  void describe(const Context& context);
  [[nodiscard]] bool shows_progress() const { return rank_ == 0 && !quiet_; }
  [[nodiscard]] bool is_json() const { return json_; }
  [[nodiscard]] int nodes() const { return placement_ ? placement_->nodes : 0; }

  // Runs `work`, and counts its time and traffic towards the phase.
  template <class Work>
  auto timed(Phase phase, const Work& work) {
    const Timer timer(*this, phase);
    return work();
  }
  // Moves a cost that was counted for `from`.
  void recount(Cost cost, Phase from, Phase to);

  // A key of the JSON object.
  void set(const std::string& key, const Value& value);
  // Adds an object to the list that has this key.
  void append(const std::string& key, const Row& row);
  // A line of the summary.
  void line(const std::string& label, const std::string& text);
  // A line of the summary that goes to standard error beside JSON.
  void note(const std::string& label, const std::string& text);
  // What was taken for granted about an input. It is never silent, even when quiet or on failure.
  void assume(const std::vector<std::string>& notes);
  // The result itself, which comes after the summary and is printed even when quiet.
  void show(std::string text) { result_ = std::move(text); }

  // Collective. Prints everything, and returns the exit code.
  int finish(Exit exit, const std::string& status, const std::string& message);

 private:
  class Timer {
   public:
    Timer(Report& report, Phase phase) : report_(report), phase_(phase) { report.mark(phase, -1); }
    Timer(const Timer&) = delete;
    Timer& operator=(const Timer&) = delete;
    ~Timer() { report_.mark(phase_, 1); }

   private:
    Report& report_;
    Phase phase_;
  };

  // Adds the clock and the counters, times `sign`, to the phase.
  void mark(Phase phase, int sign);

  struct Totals;
  [[nodiscard]] Totals gather_totals() const;
  [[nodiscard]] std::string as_json(const std::string& status, const std::string& message,
                                    const Totals& totals) const;
  [[nodiscard]] std::string as_summary(const Totals& totals);

  int rank_ = 0;
  int ranks_ = 0;
  double start_;
  bool json_ = false;
  bool quiet_ = false;
  bool output_is_taken_ = false;
  std::optional<Context> context_;
  std::optional<Placement> placement_;
  std::array<Cost, 4> costs_{};
  std::vector<std::pair<std::string, Value>> keys_;
  std::vector<std::pair<std::string, Row>> rows_;
  std::vector<std::string> assumed_;
  std::string summary_;
  std::string result_;
};

// Such as "1 rank" or "12,000 rows".
std::string counted(std::int64_t count, const std::string& noun);

}  // namespace foxgrid::cli
